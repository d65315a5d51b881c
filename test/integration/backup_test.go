package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// startWithFailpoint starts an aggregator command that kills or freezes itself at a step.
func (p *pipeline) startWithFailpoint(failpoint string, args ...string) *binaries.Command {
	p.t.Helper()
	writeFile(p.t, p.path("failpoint"), failpoint)
	return p.StartFrom(binaries.FailpointsDir(p.t), "aggregator", append(args, "--brokers", p.broker, "--prefix", p.prefix)...)
}

func (p *pipeline) killedAt(step string, args ...string) {
	p.t.Helper()
	p.startWithFailpoint("kill "+step, args...).Expect(-1)
}

// expireToBackup deletes the input before the positions that the last backup has noted.
func (p *pipeline) expireToBackup() {
	p.Admin("the input to go", func(ctx context.Context, admin *kadm.Client) error {
		noted, err := admin.FetchOffsets(ctx, p.prefix+".backup")
		if err != nil || len(noted) != 2 {
			return errors.Join(err, fmt.Errorf("the backup's group has %v", noted))
		}
		deleted, err := admin.DeleteRecords(ctx, noted.Offsets())
		return errors.Join(err, deleted.Error())
	})
}

func (p *pipeline) expectDaily(zone string) {
	p.t.Helper()
	p.oracle.Zone, _ = time.LoadLocation(zone) // with none, the comparison fails
	if err := oracle.Diff(p.DailyResults(p.prefix), p.oracle.Results()); err != nil {
		p.t.Error(err)
	}
}

func TestAPipelineUnderLoadIsRebuiltFromABackupWithOtherShards(t *testing.T) {
	for _, kind := range []string{"items", "rows", "strays"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			p.createInputs(3)
			g := workload.New(workload.Config{Seed: workload.Seed(t, 15), IDs: 600, Lines: true, Days: true, AnyOrder: kind == "strays"})
			producer, args := p.Producer(), []string{"--daily", "UTC"}
			if kind == "strays" {
				producer = p.Producer(witness.RoundRobin())
			}
			feed := func(n int) { p.feed(producer, g, n) }
			if kind == "rows" {
				writeFile(t, p.path("rows.yaml"), workload.RowsSource)
				args = append(args, "--source", "rows.yaml")
				byRow := p.Producer(kgo.RecordPartitioner(kgo.ManualPartitioner())) // one row's keys differ in their bytes
				feed = func(n int) {
					p.sendOrders(producer, g.Orders(n)...)
					var messages []witness.Message
					for _, row := range g.Rows(n) {
						key, value := workload.RowJSON(row)
						messages = append(messages, witness.Message{Key: key, Value: value})
						p.oracle.AddRows(row)
					}
					byRow.Send(p.items, messages)
				}
			}
			feed(1500)
			p.catchUp(args...).Expect(exitDone)
			running := p.aggregator("state")
			p.awaitMembers(running)
			p.killedAt("backup-shard", "backup", "saved")
			if _, err := os.Stat(p.path("saved")); err == nil {
				t.Error("a killed backup has left a file")
			}
			backup := p.start("aggregator", "backup", "saved")
			for fed := 0; !backup.Exited(); fed++ {
				if time.Sleep(10 * time.Millisecond); fed < 60 { // most orders must be known only from the backup
					feed(3)
				}
			}
			backup.Expect(exitDone)
			feed(60)
			p.expireToBackup()
			expectContains(t, "the error", p.start("aggregator", "verify").Expect(exitFailed).Stderr(), "--from FILE")
			p.start("aggregator", "verify", "--from", "saved").Expect(exitDone)

			// A second prefix catches up beside the first, with other shards and another zone.
			second := *p
			second.prefix += "-b"
			rebuild := []string{"reset", "--yes", "--from", "saved", "--partitions", "5", "--daily", workload.DayZone}
			second.killedAt("reset-seeded", rebuild...)
			second.catchUp().Expect(exitFailed)
			second.start("aggregator", rebuild...).Expect(exitDone)
			feed(60)
			second.aggregator("second", "--until-caught-up").Expect(exitDone)
			second.expectDaily(workload.DayZone)
			running.Terminate().Expect(exitDone)

			expectContains(t, "the error", p.start("aggregator", "reset", "--yes").Expect(exitFailed).Stderr(), "aggregator backup FILE")
			p.start("aggregator", "reset", "--yes", "--from", "saved", "--partitions", "2").Expect(exitDone)
			feed(60)
			p.catchUp().Expect(exitDone)
			p.expectDaily("UTC")
			checked := p.start("aggregator", "verify", "--from", "saved").Expect(exitDone).Stdout()
			if strings.Contains(checked, "not compared") || strings.Contains(checked, " 0 equal") {
				t.Error(checked)
			}
			for _, command := range [][]string{{"verify"}, {"reset", "--yes"}} {
				expectContains(t, "the error", p.start("aggregator", command...).Expect(exitFailed).Stderr(), "began with a backup")
			}
		})
	}
}

func TestABackupThatCannotServeIsRefusedBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	producer := p.Producer()
	send := func(id, currency string) {
		p.sendOrders(producer, oracle.Order{ID: id, Total: id, Address: "a", Currency: currency})
		p.catchUp().Expect(exitDone)
	}
	send("1", "EUR")
	p.start("aggregator", "backup", "saved").Expect(exitDone)
	refused := func(file, why string, args ...string) {
		t.Helper()
		reset := p.start("aggregator", append([]string{"reset", "--yes", "--from", file}, args...)...)
		expectContains(t, "the error", reset.Expect(exitFailed).Stderr(), why)
	}
	whole := readFile(t, p.path("saved"))
	flipped := []byte(whole)
	flipped[len(whole)/2] ^= 4
	for content, why := range map[string]string{
		whole[:len(whole)-1]: "damaged", string(flipped): "damaged", whole + "x": "damaged", "id,total\n": "not a backup",
		strings.Replace(whole, "backup 2", "backup 3", 1): "version 3",
	} {
		writeFile(t, p.path("bad"), content)
		refused("bad", why)
	}
	refused("saved", "would refuse", "--currency", "USD")
	send("2", "")
	p.expectResults()

	p.start("aggregator", "backup", "newer").Expect(exitDone)
	p.expireToBackup()
	refused("saved", "--force")
	p.DeleteTopic(p.orders)
	refused("newer", "positions no longer apply")
	p.start("aggregator", "reset", "--yes", "--from", "newer", "--force").Expect(exitDone)
	producer = p.Producer()
	send("4", "")
	p.expectResults()
}

// The backup takes several fetches and steps, so a later change that was read beside it would be undone by it.
func TestInputWaitsForAllOfALargeBackup(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	producer := p.Producer()
	random := rand.New(rand.NewPCG(1, 2))
	orders := make([]oracle.Order, 6000)
	for i := range orders {
		address := make([]byte, 1000) // of letters that do not compress
		for j := range address {
			address[j] = 'a' + byte(random.IntN(26))
		}
		orders[i] = oracle.Order{ID: fmt.Sprintf("%04d", i), Total: "1", Address: string(address)}
	}
	p.sendOrders(producer, orders...)
	p.catchUp("--daily", "UTC").Expect(exitDone)
	p.start("aggregator", "backup", "saved").Expect(exitDone)
	p.sendOrders(producer, oracle.Order{ID: orders[len(orders)-1].ID, Total: "2", Address: "moved"})
	p.start("aggregator", "reset", "--yes", "--from", "saved").Expect(exitDone)
	p.catchUp().Expect(exitDone)
	p.expectDaily("UTC")
}
