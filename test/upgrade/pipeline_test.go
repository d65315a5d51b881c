package upgrade

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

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

const (
	shards       = 3
	newestFormat = 3
)

// build is one version's commands.
type build struct {
	dir    func(testing.TB) string
	format int // of the pipelines that it creates
}

var (
	first    = build{binaries.Format1.Dir, 1}
	second   = build{binaries.Format2.Dir, 2}
	current  = build{binaries.Dir, newestFormat}
	killable = build{binaries.FailpointsDir, newestFormat}
)

func forEachRelease(t *testing.T, test func(t *testing.T, release build)) {
	t.Parallel()
	for _, release := range []build{first, second} {
		t.Run(fmt.Sprint("format ", release.format), func(t *testing.T) {
			t.Parallel()
			test(t, release)
		})
	}
}

// pipeline is one test's prefix on a broker, with the means to feed, run and watch it.
type pipeline struct {
	*binaries.Shell
	*witness.Witness
	t        *testing.T
	prefix   string
	producer *witness.Producer // makes most records strays, so that every hop is in use
	workload *workload.Generator
	oracle   *oracle.Oracle // has seen all that feed sent, but for what the format that read it ignores

	format int  // that will read the next input
	rows   bool // the items topic is a table's changes from Debezium
	lsn    int  // of the last of those
	plain  bool // feed leaves out what the format ignores, so it does not matter which release reads it
}

// newPipeline returns a prefix that has only its input topics, for a build to read.
func newPipeline(t *testing.T, b build) *pipeline {
	p := pipelineAt(t, testbroker.Addr(t), b)
	p.CreateTopic(p.prefix+".orders", shards, nil)
	p.CreateTopic(p.prefix+".items", shards, nil)
	return p
}

func pipelineAt(t *testing.T, broker string, b build) *pipeline {
	p := &pipeline{
		Shell: binaries.NewShell(t), Witness: witness.New(t, broker), t: t, prefix: testbroker.Prefix(), format: b.format,
		// So many ids that later versions seldom cover up a lost record, and so few that many records are updates.
		workload: workload.New(workload.Config{Seed: workload.Seed(t, 1), IDs: 1500, Lines: true, Days: true}), oracle: oracle.New(),
	}
	p.Vars = []string{"ORDERTALLY_BROKERS=" + broker, "ORDERTALLY_PREFIX=" + p.prefix}
	p.producer = p.Producer(witness.CRC32())
	return p
}

// releasedPipeline returns a pipeline that a release has created and tallied, with daily totals if it has those.
func releasedPipeline(t *testing.T, release build) *pipeline {
	p := newPipeline(t, release)
	p.feed(1500)
	p.run(release, p.daily()...)
	return p
}

// daily returns the flags that add the daily totals, if the format has them, and tells the oracle.
func (p *pipeline) daily() []string {
	p.t.Helper()
	if p.format == first.format {
		return nil
	}
	zone, err := time.LoadLocation(workload.DayZone)
	p.must(err)
	p.oracle.Zone = zone
	return []string{"--daily", workload.DayZone}
}

// rowsPipeline returns a pipeline of format 2 whose items are a table's rows.
func rowsPipeline(t *testing.T) *pipeline {
	p := newPipeline(t, second)
	p.rows = true
	p.writeFile("rows.yaml", []byte(workload.RowsSource))
	p.feed(1500)
	p.run(second, append(p.daily(), "--source", "rows.yaml")...)
	return p
}

func (p *pipeline) start(b build, command string, args ...string) *binaries.Command {
	p.t.Helper()
	return p.StartFrom(b.dir(p.t), command, args...)
}

// aggregator starts one with a session so short that the group soon forgets it after a kill.
func (p *pipeline) aggregator(b build, args ...string) *binaries.Command {
	p.t.Helper()
	return p.start(b, "aggregator", append([]string{"--state", "state", "--session-timeout", "3s"}, args...)...)
}

// run runs an aggregator to the end of the input.
func (p *pipeline) run(b build, args ...string) *binaries.Command {
	p.t.Helper()
	return p.aggregator(b, append(args, "--until-caught-up", "--out", "out", "--log-level", "info")...).Expect(exitDone)
}

// catchUp runs today's aggregator to the end of the input, and compares its results with the oracle.
func (p *pipeline) catchUp() *binaries.Command {
	p.t.Helper()
	c := p.run(current)
	p.must(p.diffTopics())
	return c
}

func (p *pipeline) upgrade() *binaries.Command {
	p.t.Helper()
	c := p.start(current, "aggregator", "upgrade").Expect(exitDone)
	p.expectContains(c.Stdout(), fmt.Sprintf("Pipeline %s is now in format %d.", p.prefix, newestFormat))
	p.format = newestFormat
	return c
}

// expectToGoOn checks an upgraded pipeline: with the folders that the release left, and with further input after a
// restore from Kafka alone.
func (p *pipeline) expectToGoOn() {
	p.t.Helper()
	if log := p.catchUp().Stderr(); strings.Contains(log, "rebuilding") {
		p.t.Error("the state folder was not reused")
	}
	p.expectFilesCurrent()
	p.must(os.RemoveAll(p.path("state")))
	p.feed(1500)
	p.catchUp()
}

// expectFilesCurrent compares the folder out with a new export.
func (p *pipeline) expectFilesCurrent() {
	p.t.Helper()
	fresh := p.t.TempDir()
	p.start(current, "aggregator", "export", "--out", fresh).Expect(exitDone)
	files, err := filepath.Glob(filepath.Join(fresh, "*.csv"))
	if p.must(err); len(files) < 2 {
		p.t.Fatalf("the export wrote only %q", files)
	}
	for _, file := range files {
		want, err := os.ReadFile(file)
		p.must(err)
		got, err := os.ReadFile(p.path("out/" + filepath.Base(file)))
		if p.must(err); string(got) != string(want) {
			p.t.Errorf("%s differs from a new export:\n%.200s\nwant\n%.200s", filepath.Base(file), got, want)
		}
	}
}

func (p *pipeline) verify(args ...string) {
	p.t.Helper()
	want := p.oracle.Results()
	report := p.start(current, "aggregator", append([]string{"verify"}, args...)...).Expect(exitDone).Stdout()
	p.expectContains(report, fmt.Sprintf("address-totals: %d equal, 0 different", len(want.Totals)))
	p.expectContains(report, fmt.Sprintf("max-cost: %d equal, 0 different", len(want.MaxCosts)))
}

// feed sends the next n orders and the next n items or rows, updates and deletes among them.
func (p *pipeline) feed(n int) {
	p.t.Helper()
	var orders, items []witness.Message
	for _, sent := range p.workload.Orders(n) {
		read := sent
		if p.format == first.format {
			read.Lines, read.Currency, read.CreatedAt = nil, "", time.Time{}
		}
		if p.oracle.AddOrders(read); p.plain {
			sent = read
		}
		orders = append(orders, witness.Message{Key: []byte(sent.ID), Value: workload.OrderJSON(sent)})
	}
	if p.rows {
		items = p.nextRows(n)
	} else {
		items = p.nextItems(n)
	}
	p.producer.Send(p.prefix+".orders", orders)
	p.producer.Send(p.prefix+".items", items)
}

func (p *pipeline) nextItems(n int) (messages []witness.Message) {
	for _, sent := range p.workload.Items(n) {
		read := sent
		if p.format < newestFormat {
			read.Currency = ""
		}
		if p.format == first.format {
			read.Replaces, read.OrderUpdatedAt = false, time.Time{}
		}
		if p.oracle.AddItems(read); p.plain {
			sent = read
		}
		messages = append(messages, witness.Message{Key: []byte(sent.OrderID), Value: workload.ItemJSON(sent)})
	}
	return messages
}

// nextRows gives a few orders far more rows than a record holds itself. A release reads no positions, so until the
// upgrade each row stays in one partition. After it a row's keys differ in their bytes, and so in their partitions.
func (p *pipeline) nextRows(n int) (messages []witness.Message) {
	last := map[int]oracle.Row{}
	for i, r := range p.workload.Rows(n) {
		if i%8 == 0 {
			r.OrderID = fmt.Sprint(i % 3)
		}
		last[r.Key] = r
	}
	for _, row := range slices.Sorted(maps.Keys(last)) {
		p.lsn++
		key, value := workload.LoggedRowJSON(last[row], p.lsn)
		if p.format < newestFormat {
			key = fmt.Appendf(nil, `{"id":%d}`, row)
		}
		messages = append(messages, witness.Message{Key: key, Value: value})
		p.oracle.AddRows(last[row])
	}
	return messages
}

// expireInput deletes all the records of the input topics.
func (p *pipeline) expireInput() {
	p.t.Helper()
	p.Admin("expire the input", func(ctx context.Context, admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, p.prefix+".orders", p.prefix+".items")
		if err != nil {
			return err
		}
		deleted, err := admin.DeleteRecords(ctx, ends.Offsets())
		if err != nil {
			return err
		}
		return deleted.Error()
	})
}

// await polls check for as long as a command stays up.
func (p *pipeline) await(what string, running *binaries.Command, check func() error) {
	p.t.Helper()
	poll.Until(p.t, what, func() error {
		running.MustBeRunning()
		return check()
	})
}

func (p *pipeline) diffMembers(want int) error {
	if n := p.Members(p.prefix); n != want {
		return fmt.Errorf("%d members hold shards, want %d", n, want)
	}
	return nil
}

func (p *pipeline) diffTopics() error {
	if p.oracle.Zone != nil {
		return oracle.Diff(p.DailyResults(p.prefix), p.oracle.Results())
	}
	return oracle.Diff(p.Results(p.prefix), p.oracle.Results())
}

func (p *pipeline) path(name string) string { return filepath.Join(p.Dir, name) }

func (p *pipeline) writeFile(name string, content []byte) {
	p.t.Helper()
	p.must(os.WriteFile(p.path(name), content, 0o600))
}

func (p *pipeline) must(err error) {
	p.t.Helper()
	if err != nil {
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
