package upgrade

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// Exit statuses of the commands.
const (
	exitDone   = 0
	exitFailed = 1
	exitKilled = -1
)

const shards = 3

// build gives the folder of one version's commands.
type build func(testing.TB) string

var (
	released build = binaries.Format1.Dir
	current  build = binaries.Dir
	killable build = binaries.FailpointsDir
)

// pipeline is one test's prefix on a broker, with the means to feed, run and watch it.
type pipeline struct {
	*binaries.Shell
	*witness.Witness
	t        *testing.T
	prefix   string
	producer *witness.Producer // makes most records strays, so that every hop is in use
	workload *workload.Generator
	oracle   *oracle.Oracle // has seen all that feed sent

	firstFormat bool // the oracle is not told of what that format ignores
}

// newPipeline returns a prefix that has only its input topics.
func newPipeline(t *testing.T, seed uint64) *pipeline {
	p := pipelineAt(t, testbroker.Addr(t), seed)
	p.CreateTopic(p.prefix+".orders", shards, nil)
	p.CreateTopic(p.prefix+".items", shards, nil)
	return p
}

// releasedPipeline returns a pipeline that the released aggregator has created and tallied.
func releasedPipeline(t *testing.T, seed uint64) *pipeline {
	p := newPipeline(t, seed)
	p.feed(2000)
	p.catchUp(released)
	return p
}

func pipelineAt(t *testing.T, broker string, seed uint64) *pipeline {
	p := &pipeline{
		Shell: binaries.NewShell(t), Witness: witness.New(t, broker), t: t, prefix: testbroker.Prefix(),
		// So many ids that later versions seldom cover up a lost record, and so few that many records are updates.
		workload: workload.New(workload.Config{Seed: workload.Seed(t, seed), IDs: 5000}), oracle: oracle.New(),
	}
	p.Vars = []string{"ORDERTALLY_BROKERS=" + broker, "ORDERTALLY_PREFIX=" + p.prefix}
	p.producer = p.Producer(witness.CRC32())
	return p
}

func (p *pipeline) start(b build, command string, args ...string) *binaries.Command {
	p.t.Helper()
	return p.StartFrom(b(p.t), command, args...)
}

// aggregator starts one with the given state folder, and a session so short that the group settles quickly.
func (p *pipeline) aggregator(b build, state string, args ...string) *binaries.Command {
	p.t.Helper()
	return p.start(b, "aggregator", append([]string{"--state", state, "--session-timeout", "3s"}, args...)...)
}

// catchUp runs an aggregator to the end of the input, and compares its results with the oracle.
func (p *pipeline) catchUp(b build) *binaries.Command {
	p.t.Helper()
	c := p.aggregator(b, "state", "--until-caught-up", "--out", "out", "--log-level", "info").Expect(exitDone)
	if err := errors.Join(p.diffTopics(), p.diffFiles()); err != nil {
		p.t.Fatal(err)
	}
	return c
}

// feed sends the next n orders and the next n items, updates and deletes among them.
func (p *pipeline) feed(n int) {
	p.t.Helper()
	orders, items := make([]witness.Message, n), make([]witness.Message, n)
	for i, r := range p.workload.Orders(n) {
		orders[i] = witness.Message{Key: []byte(r.ID), Value: workload.OrderJSON(r)}
		if p.firstFormat {
			r.Lines = nil
		}
		p.oracle.AddOrders(r)
	}
	for i, r := range p.workload.Items(n) {
		items[i] = witness.Message{Key: []byte(r.OrderID), Value: workload.ItemJSON(r)}
		if p.firstFormat {
			r.Replaces, r.OrderUpdatedAt = false, time.Time{}
		}
		p.oracle.AddItems(r)
	}
	p.producer.Send(p.prefix+".orders", orders)
	p.producer.Send(p.prefix+".items", items)
}

// await polls check for as long as the given commands stay up.
func (p *pipeline) await(what string, running []*binaries.Command, check func() error) {
	p.t.Helper()
	poll.Until(p.t, what, func() error {
		for _, c := range running {
			c.MustBeRunning()
		}
		return check()
	})
}

// feedUntil is await with input flowing.
func (p *pipeline) feedUntil(what string, running []*binaries.Command, check func() error) {
	p.t.Helper()
	p.await(what, running, func() error {
		p.feed(100)
		return check()
	})
}

// feedUntilSharing keeps input flowing until exactly the given aggregators hold the shards and every shard has
// written since. It returns straight after a last helping, while there is work in hand.
func (p *pipeline) feedUntilSharing(running ...*binaries.Command) {
	p.t.Helper()
	p.feedUntil("the group to settle", running, func() error { return p.diffMembers(len(running)) })
	topic := p.prefix + ".address-totals"
	before := p.Ends(topic)
	p.feedUntil("every shard to write", running, func() error {
		for shard, end := range p.Ends(topic) {
			if end == before[shard] {
				return fmt.Errorf("nothing new in %s[%d]", topic, shard)
			}
		}
		return nil
	})
	p.feed(500)
}

// feedUntilDone keeps input flowing until c has ended.
func (p *pipeline) feedUntilDone(c *binaries.Command, running ...*binaries.Command) *binaries.Command {
	p.t.Helper()
	p.feedUntil("a command to end", running, func() error {
		if !c.Exited() {
			return errors.New("it is still running")
		}
		return nil
	})
	return c
}

func (p *pipeline) diffMembers(want int) error {
	if n := p.Members(p.prefix); n != want {
		return fmt.Errorf("%d members hold shards, want %d", n, want)
	}
	return nil
}

func (p *pipeline) diffTopics() error { return oracle.Diff(p.Results(p.prefix), p.oracle.Results()) }

// diffFiles compares the CSV files in the folder out with the oracle.
func (p *pipeline) diffFiles() error {
	want := p.oracle.Results()
	costs := [][]string{{"order_id", "goods_id", "cost"}}
	for _, id := range slices.Sorted(maps.Keys(want.MaxCosts)) {
		r := want.MaxCosts[id]
		costs = append(costs, []string{r.OrderID, r.GoodsID, r.Cost})
	}
	totals := [][]string{{"address", "total", "orders", "paid", "refund"}}
	for _, address := range slices.Sorted(maps.Keys(want.Totals)) {
		r := want.Totals[address]
		totals = append(totals, []string{r.Address, r.Total, fmt.Sprint(r.Orders), r.Paid, r.Refund})
	}
	return errors.Join(diffCSV(p.path("out/max-cost.csv"), costs), diffCSV(p.path("out/address-totals.csv"), totals))
}

func diffCSV(path string, want [][]string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	got, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for i := range min(len(got), len(want)) {
		if !slices.Equal(got[i], want[i]) {
			return fmt.Errorf("%s: row %d is %q, want %q", path, i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d rows, want %d", path, len(got), len(want))
	}
	return nil
}

func (p *pipeline) expectFormat(want int) {
	p.t.Helper()
	var status struct{ Format int }
	if err := json.Unmarshal([]byte(p.start(current, "aggregator", "status", "--json").Expect(exitDone).Stdout()), &status); err != nil {
		p.t.Fatal(err)
	}
	if status.Format != want {
		p.t.Fatalf("the pipeline is in format %d, want %d", status.Format, want)
	}
}

func (p *pipeline) path(name string) string { return filepath.Join(p.Dir, name) }

func (p *pipeline) writeFile(name string, content []byte) {
	p.t.Helper()
	if err := os.WriteFile(p.path(name), content, 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p *pipeline) expectContains(text string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.t.Errorf("%q lacks %q", text, part)
		}
	}
}

func stop(running ...*binaries.Command) {
	for _, c := range running {
		c.Terminate()
	}
	for _, c := range running {
		c.Expect(exitDone)
	}
}
