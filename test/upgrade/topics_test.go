package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

func TestAPipelineWhoseInputHasExpiredKeepsAllItsOrders(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		p := releasedPipeline(t, release)
		p.expireInput()
		warned := strings.Contains(p.upgrade().Stderr(), "EUR, JPY")
		if warned != (release.format == first.format) {
			t.Errorf("warned of currencies that are added together: %t", warned)
		}
		p.must(p.diffTopics()) // before any aggregator has run
		p.expectContains(p.start(current, "aggregator", "upgrade").Expect(exitDone).Stdout(), "is already in format")
		p.expectToGoOn()
	})
}

func TestStoredOrdersGetThePipelinesCurrency(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		p := newPipeline(t, release)
		p.workload.Days, p.oracle.Currency = false, "EUR"
		p.feed(1500)
		p.run(release, append(p.daily(), "--currency", "EUR")...)
		p.upgrade()
		p.expectToGoOn()
		p.verify()
	})
}

func TestAPipelineThatHasBeenUpgradedBefore(t *testing.T) {
	t.Parallel()
	p := releasedPipeline(t, first)
	p.start(second, "aggregator", "upgrade").Expect(exitDone)
	p.format = second.format
	p.feed(1500)
	p.run(second)
	p.upgrade()
	p.expectToGoOn()
	p.verify()

	p.start(current, "aggregator", "backup", "shop.backup").Expect(exitDone)
	refused := p.start(current, "aggregator", "reset", "--yes", "--from", "shop.backup", "--daily", "UTC").Expect(exitFailed)
	p.expectContains(refused.Stderr(), "without their created times")
}

// killWithForwardsUnread sends more input, and kills a released aggregator that has forwarded some of it. An open
// transaction in the shuffle topic keeps it from reading the forwards.
func (p *pipeline) killWithForwardsUnread(release build, feed func()) {
	p.t.Helper()
	running := p.aggregator(release, "--log-level", "info")
	p.await("the shards to be taken", running, func() error {
		if strings.Count(running.Stderr(), "msg=restored") < shards {
			return errors.New("some are not")
		}
		return nil
	})
	topic := p.prefix + ".shuffle"
	blocker := p.Producer(kgo.TransactionalID(p.prefix+".blocker"), witness.RoundRobin())
	blocker.Begin()
	blocker.Send(topic, slices.Repeat([]witness.Message{{Value: []byte("aborted")}}, shards))

	inputEnds := func() int64 {
		var sum int64
		for _, end := range slices.Concat(p.Ends(p.prefix+".orders"), p.Ends(p.prefix+".items")) {
			sum += end
		}
		return sum
	}
	p.plain = true
	feed()
	p.plain = false
	p.await("the input to be read", running, func() error {
		if read, sent := p.committedInput(), inputEnds(); read < sent {
			return fmt.Errorf("%d of %d records are read", read, sent)
		}
		return nil
	})
	running.Crash()
	blocker.End(kgo.TryAbort)
	poll.Until(p.t, "the session to end", func() error { return p.diffMembers(0) })
}

// committedInput sums the group's offsets in the input topics.
func (p *pipeline) committedInput() (sum int64) {
	p.Admin("fetch the group's offsets", func(ctx context.Context, admin *kadm.Client) error {
		offsets, err := admin.FetchOffsets(ctx, p.prefix+".aggregator")
		sum = 0
		offsets.Each(func(o kadm.OffsetResponse) {
			if o.Topic != p.prefix+".shuffle" {
				sum += o.At
			}
		})
		return err
	})
	return sum
}

func (p *pipeline) killUpgradeAt(step string) {
	p.t.Helper()
	p.writeFile("failpoint", []byte("kill "+step))
	p.start(killable, "aggregator", "upgrade").Expect(exitKilled)
}

// Each attempt gets a step further than the one before it.
func TestAKilledUpgradeIsRunAgain(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		release build
		create  func(*testing.T) *pipeline
	}{
		"format 1": {first, func(t *testing.T) *pipeline { return releasedPipeline(t, first) }},
		"format 2": {second, func(t *testing.T) *pipeline { return releasedPipeline(t, second) }},
		"rows":     {second, rowsPipeline},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := test.create(t)
			p.killWithForwardsUnread(test.release, func() { p.feed(1500) })
			for _, step := range []string{"taken", "orders", "forwards", "shard", "tallies", "raised"} {
				p.killUpgradeAt("upgrade-" + step)
				p.expectContains(p.aggregator(current).Expect(exitFailed).Stderr(), "aggregator upgrade")
			}
			p.upgrade()
			if !slices.ContainsFunc(p.Read(p.prefix+".shuffle"), func(r *kgo.Record) bool { return r.Value[0] == newestFormat }) {
				t.Error("no forward was waiting, so this test shows less than it should")
			}
			p.expectToGoOn()
			p.verify()
		})
	}
}

// A shard's orders and its unread forwards each take several transactions here, and the kills come after the first.
func TestAnUpgradeKilledWithinALargeShardIsRunAgain(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, second)
	long := strings.Repeat("x", 200)
	send := func(from, to int) {
		var messages []witness.Message
		for i, r := range p.workload.Orders(to - from) {
			r.ID = fmt.Sprint(long, from+i)
			messages = append(messages, witness.Message{Key: []byte(r.ID), Value: workload.OrderJSON(r)})
			p.oracle.AddOrders(r)
		}
		p.producer.Send(p.prefix+".orders", messages)
	}
	send(0, 30_000)
	p.run(second)
	p.killWithForwardsUnread(second, func() { send(20_000, 65_000) })
	p.killUpgradeAt("upgrade-orders")
	p.killUpgradeAt("upgrade-forwards")
	p.upgrade()
	p.catchUp()
}
