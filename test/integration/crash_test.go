package integration

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// feedUntilWriting keeps input flowing until address totals are being written,
// and returns straight after a last helping, while there is work in hand.
func (p *pipeline) feedUntilWriting(producer *witness.Producer, g *workload.Generator, running ...*binaries.Command) {
	p.t.Helper()
	topic := p.prefix + ".address-totals"
	// The first change may be no more than the abort of a predecessor's transaction.
	for range 2 {
		before := p.Ends(topic)
		p.await("results to be written", running, func() error {
			p.feed(producer, g, 200)
			if slices.Equal(p.Ends(topic), before) {
				return errors.New("nothing new in " + topic)
			}
			return nil
		})
	}
	p.feed(producer, g, 1000)
}

func TestKilledAggregatorEndsOnExactResults(t *testing.T) {
	t.Parallel()
	for name, keepState := range map[string]bool{"with its state": true, "without its state": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			p.createInputs(3)
			// With many ids, later versions seldom cover up a lost record; with strays, every hop is in use.
			g := workload.New(workload.Config{Seed: workload.Seed(t, 31), IDs: 10000})
			producer := p.Producer(witness.CRC32())

			for range 3 {
				a := p.aggregator("state", "--out", "out", "--commit-interval", "10ms")
				p.feedUntilWriting(producer, g, a)
				a.Crash()
				if !keepState {
					if err := os.RemoveAll(p.path("state")); err != nil {
						t.Fatal(err)
					}
				}
			}

			p.feed(producer, g, 1000)
			p.catchUp().Expect(exitDone)
			p.expectResults()
		})
	}
}

func TestOutdatedStateFolderIsBroughtUpToDate(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(3)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 32), IDs: 300})
	producer := p.Producer()
	for _, state := range []string{"state", "elsewhere", "state"} {
		p.feed(producer, g, 600)
		p.aggregator(state, "--until-caught-up", "--out", "out").Expect(exitDone)
		p.expectResults()
	}
}

func TestFrozenAggregatorCannotSpoilItsSuccessorsResults(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(4)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 33), IDs: 3000})
	producer := p.Producer(witness.CRC32())
	zombie, survivor := p.aggregator("zombie", "--commit-interval", "10ms"), p.aggregator("survivor")
	p.awaitMembers(zombie, survivor)

	p.feedUntilWriting(producer, g, zombie, survivor)
	zombie.Freeze()
	p.feed(producer, g, 1000)
	p.awaitMembers(survivor)
	p.awaitTopics(survivor)

	zombie.Thaw()
	p.feed(producer, g, 1000)
	p.awaitMembers(zombie, survivor)
	p.feed(producer, g, 1000)
	p.awaitTopics(zombie, survivor)
}

func TestSIGTERMFlushesTheFilesAndExitsCleanly(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(3)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 34), IDs: 3000})
	producer := p.Producer()
	// Were the member not to leave the group, this session would outlast the test's patience.
	args := []string{"--state", "state", "--out", "out", "--session-timeout", "4m"}

	busy := p.start("aggregator", args...)
	p.awaitMembers(busy)
	p.feedUntilWriting(producer, g, busy)
	busy.Terminate().Expect(exitDone)
	p.awaitMembers()

	idle := p.start("aggregator", args...)
	p.feed(producer, g, 500)
	p.awaitTopics(idle)
	idle.Terminate().Expect(exitDone)
	p.expectResults()
}
