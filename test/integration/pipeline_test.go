package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// Exit statuses of the commands.
const (
	exitDone     = 0
	exitFailed   = 1
	exitRejected = 3
)

// pipeline is one test's prefix on a broker, with the means to feed, run and watch it.
type pipeline struct {
	*binaries.Shell
	*witness.Witness
	t              *testing.T
	broker, prefix string
	orders, items  string         // the input topics
	oracle         *oracle.Oracle // has seen all that sendOrders and sendItems sent
}

func newPipeline(t *testing.T) *pipeline { return pipelineAt(t, testbroker.Addr(t)) }

func pipelineAt(t *testing.T, broker string) *pipeline {
	prefix := testbroker.Prefix()
	return &pipeline{
		Shell: binaries.NewShell(t), Witness: witness.New(t, broker), t: t,
		broker: broker, prefix: prefix, orders: prefix + ".orders", items: prefix + ".items",
		oracle: oracle.New(),
	}
}

// createInputs makes the input topics, as an upstream application would have.
func (p *pipeline) createInputs(partitions int) {
	p.t.Helper()
	p.CreateTopic(p.orders, partitions, nil)
	p.CreateTopic(p.items, partitions, nil)
}

func (p *pipeline) start(command string, args ...string) *binaries.Command {
	p.t.Helper()
	return p.Start(command, slices.Concat(args, []string{"--brokers", p.broker, "--prefix", p.prefix})...)
}

func (p *pipeline) ingest(args ...string) *binaries.Command {
	p.t.Helper()
	return p.start("ingest", args...)
}

// aggregator starts one with the given state folder, and a session short enough to wait out after a kill.
func (p *pipeline) aggregator(state string, args ...string) *binaries.Command {
	p.t.Helper()
	return p.start("aggregator", slices.Concat([]string{"--state", state, "--session-timeout", "3s"}, args)...)
}

// catchUp runs an aggregator to the end of the input, writing files to the folder out.
func (p *pipeline) catchUp(args ...string) *binaries.Command {
	p.t.Helper()
	return p.aggregator("state", slices.Concat([]string{"--until-caught-up", "--out", "out"}, args)...)
}

func (p *pipeline) sendOrders(producer *witness.Producer, records ...oracle.Order) {
	p.t.Helper()
	producer.Send(p.orders, orderMessages(records))
	p.oracle.AddOrders(records...)
}

func (p *pipeline) sendItems(producer *witness.Producer, records ...oracle.Item) {
	p.t.Helper()
	producer.Send(p.items, itemMessages(records))
	p.oracle.AddItems(records...)
}

// feed sends the next n orders and the next n items.
func (p *pipeline) feed(producer *witness.Producer, g *workload.Generator, n int) {
	p.t.Helper()
	p.sendOrders(producer, g.Orders(n)...)
	p.sendItems(producer, g.Items(n)...)
}

// expectResults compares both the result topics and the CSV files in out with the oracle.
func (p *pipeline) expectResults() {
	p.t.Helper()
	want := p.oracle.Results()
	if len(want.Totals)+len(want.MaxCosts) == 0 {
		p.t.Fatal("the oracle expects no rows, which would prove nothing")
	}
	if err := oracle.Diff(p.Results(p.prefix), want); err != nil {
		p.t.Errorf("result topics: %v", err)
	}
	if err := diffFiles(p.path("out"), "csv", want); err != nil {
		p.t.Errorf("result files: %v", err)
	}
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

// awaitMembers waits until exactly the given aggregators share the shards.
func (p *pipeline) awaitMembers(running ...*binaries.Command) {
	p.t.Helper()
	p.await("the group to settle", running, func() error {
		if n := p.Members(p.prefix); n != len(running) {
			return fmt.Errorf("%d members hold shards, want %d", n, len(running))
		}
		return nil
	})
}

// awaitTopics waits until the result topics equal the oracle.
func (p *pipeline) awaitTopics(running ...*binaries.Command) {
	p.t.Helper()
	want := p.oracle.Results()
	p.await("the result topics", running, func() error { return oracle.Diff(p.Results(p.prefix), want) })
}

func (p *pipeline) path(name string) string { return filepath.Join(p.Dir, name) }

func orderMessages(records []oracle.Order) []witness.Message {
	messages := make([]witness.Message, len(records))
	for i, r := range records {
		messages[i] = witness.Message{Key: []byte(r.ID), Value: workload.OrderJSON(r)}
	}
	return messages
}

func itemMessages(records []oracle.Item) []witness.Message {
	messages := make([]witness.Message, len(records))
	for i, r := range records {
		messages[i] = witness.Message{Key: []byte(r.OrderID), Value: workload.ItemJSON(r)}
	}
	return messages
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func expectContains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q", what, part)
		}
	}
}
