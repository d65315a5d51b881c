package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// tallied returns a pipeline of two shards that has caught up with some input.
func tallied(t *testing.T) (*pipeline, *workload.Generator) {
	p, g := newPipeline(t), workload.New(workload.Config{Seed: 7, IDs: 60})
	p.createInputs(2)
	p.feed(p.Producer(), g, 200)
	p.catchUp().Expect(exitDone)
	return p, g
}

// expireOrders deletes what the first partition of the orders holds before an offset.
func (p *pipeline) expireOrders(before int64) {
	offsets := kadm.Offsets{}
	offsets.AddOffset(p.orders, 0, before, -1)
	p.Admin("the expiry", func(ctx context.Context, admin *kadm.Client) error {
		deleted, err := admin.DeleteRecords(ctx, offsets)
		return errors.Join(err, deleted.Error())
	})
}

func TestALostTopicStopsThePipelineUntilItIsReset(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		topic             string
		recreate, running bool
	}{
		{"state", true, false}, {"state", false, true}, {"positions", true, false}, {"shuffle", false, false},
		{"max-cost", false, false}, {"address-totals", true, true}, {"pipeline", false, false},
		{"orders", true, true}, {"items", false, false},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			p, g := tallied(t)
			topic := p.prefix + "." + c.topic
			damage := func() {
				if p.DeleteTopic(topic); c.recreate {
					p.CreateTopic(topic, 2, nil)
				}
			}
			if c.running {
				running := p.aggregator("state")
				p.awaitMembers(running)
				damage()
				expectContains(t, "the error", running.Expect(exitFailed).Stderr(), topic, "aggregator reset --yes")
			} else {
				damage()
			}
			expectContains(t, "the error", p.catchUp().Expect(exitFailed).Stderr(), topic, "aggregator reset --yes")

			if topic != p.orders && topic != p.items {
				p.start("aggregator", "reset", "--yes").Expect(exitDone)
			} else {
				expectContains(t, "the refusal", p.start("aggregator", "reset", "--yes").Expect(exitFailed).Stderr(), topic, "--force")
				p.start("aggregator", "reset", "--yes", "--force").Expect(exitDone)
				p.oracle = oracle.New() // all is sent again, as the error asks
				g = workload.New(workload.Config{Seed: 7, IDs: 60})
				p.feed(p.Producer(), g, 200)
			}
			p.feed(p.Producer(), g, 50)
			p.catchUp().Expect(exitDone)
			p.expectResults()
		})
	}
}

func TestInputLostToRetentionIsNeverSkipped(t *testing.T) {
	t.Parallel()
	p, g := tallied(t)
	p.expireOrders(p.Ends(p.orders)[0]) // what has been read may go
	p.feed(p.Producer(), g, 50)
	p.catchUp().Expect(exitDone)
	p.expectResults()

	p.Producer().Send(p.orders, orderMessages(g.Orders(50)))
	p.expireOrders(p.Ends(p.orders)[0])
	expectContains(t, "the error", p.catchUp().Expect(exitFailed).Stderr(), p.orders+"[0]", "lost before it was read", "--force")
	expectContains(t, "the refusal", p.start("aggregator", "reset", "--yes").Expect(exitFailed).Stderr(), "are gone", "--force")
	p.start("aggregator", "reset", "--yes", "--force").Expect(exitDone)
	p.catchUp().Expect(exitDone)
}

func TestInputThatExpiredBeforeTheFirstStartIsRefusedOrStaysKnown(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(1)
	p.Producer().Send(p.orders, orderMessages([]oracle.Order{{ID: "gone", Total: "10", Address: "a"}}))
	p.sendOrders(p.Producer(), oracle.Order{ID: "left", Total: "1", Address: "a"})
	p.expireOrders(1)
	expectContains(t, "the refusal", p.catchUp().Expect(exitFailed).Stderr(), p.orders+" has expired", "--accept-expired")
	p.catchUp("--accept-expired").Expect(exitDone)
	p.expectResults()
	expectWarning := func(warning string) {
		t.Helper()
		expectContains(t, "the status", p.start("aggregator", "status").Expect(exitDone).Stdout(), warning)
	}
	expectWarning("count only what was sent from")

	// A backup passes the warning on to another pipeline, and a gap after the backup adds one.
	p.start("aggregator", "backup", "saved").Expect(exitDone)
	p.sendOrders(p.Producer(), oracle.Order{ID: "unread", Total: "1", Address: "a"})
	p.expireOrders(3)
	p.prefix += "-b"
	p.start("aggregator", "reset", "--yes", "--from", "saved", "--force").Expect(exitDone)
	expectWarning("count only what was sent from")
	expectWarning("orders sent after it may be missing")
}

func TestInputLostDuringAResetIsNeverSkipped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ loss, from string }{{"are gone", ""}, {"was deleted", ""}, {"are gone", "saved"}, {"was deleted", "saved"}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			p, g := tallied(t)
			args := []string{"reset", "--yes"}
			if c.from != "" {
				p.start("aggregator", "backup", c.from).Expect(exitDone)
				p.feed(p.Producer(), g, 50)
				args = append(args, "--from", c.from)
			}
			reset := p.startWithFailpoint("freeze reset-deleted", args...)
			p.await("the reset to be frozen", []*binaries.Command{reset}, func() error {
				if _, err := os.Stat(p.path("failpoint")); err == nil {
					return errors.New("the failpoint is not reached")
				}
				return nil
			})
			if c.loss == "are gone" {
				p.expireOrders(p.Ends(p.orders)[0])
			} else {
				p.DeleteTopic(p.orders)
			}
			p.await("the reset to end", nil, func() error {
				if !reset.Exited() { // it claims the failpoint before it freezes, so one signal may come too soon
					return errors.Join(errors.New("it still runs"), reset.Signal(syscall.SIGCONT))
				}
				return nil
			})
			expectContains(t, "the error", reset.Expect(exitFailed).Stderr(), p.orders, c.loss, "not finished", "--force")
			if strings.Contains(reset.Stderr(), "aggregator backup") {
				t.Error("it offers a backup of the state that it has deleted")
			}
			p.catchUp().Expect(exitFailed)
			expectContains(t, "the refusal", p.start("aggregator", args...).Expect(exitFailed).Stderr(), c.loss)
			p.start("aggregator", append(args, "--force")...).Expect(exitDone)
			p.catchUp().Expect(exitDone)
		})
	}
}

func TestAForeignRecordInAnOwnTopicStopsThePipeline(t *testing.T) {
	t.Parallel()
	for _, topic := range []string{"state", "shuffle", "positions", "address-totals"} {
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			p, _ := tallied(t)
			forged := `{"address":"上海","total":"1","orders":1,"paid":"0","refund":"0"}`
			p.Producer().Send(p.prefix+"."+topic, []witness.Message{{Key: []byte("上海"), Value: []byte(forged)}})
			expectContains(t, "the error", p.aggregator("state").Expect(exitFailed).Stderr(), p.prefix+"."+topic, "aggregator reset --yes")
		})
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	for _, topic := range []string{"pipeline", "positions"} {
		p, _ := tallied(t)
		p.Producer().Send(p.prefix+"."+topic, []witness.Message{{Key: []byte("k"), Value: []byte(`{"version":4}`)}})
		expectContains(t, "the error", p.aggregator("state").Expect(exitFailed).Stderr(), "newer ordertally")
	}
}

func TestKilledIngestIsRunAgain(t *testing.T) {
	t.Parallel()
	p := newPipeline(t)
	p.createInputs(2)
	var file strings.Builder
	for i := range 60_000 {
		o := oracle.Order{ID: fmt.Sprint(i), Total: fmt.Sprint(i%977, ".25"), Address: fmt.Sprint("区", i%31)}
		p.oracle.AddOrders(o)
		fmt.Fprintf(&file, "%s,%s,0,%s,2020-02-21 00:00:00,,0\n", o.ID, o.Total, o.Address)
	}
	writeFile(t, p.path("orders.csv"), file.String())
	first := p.ingest("orders.csv")
	p.await("the first orders", nil, func() error {
		if p.Ends(p.orders)[0] == 0 {
			return errors.New("none yet")
		}
		return nil
	})
	first.Kill()
	p.ingest("orders.csv").Expect(exitDone)
	p.catchUp().Expect(exitDone)
	p.expectResults()
}

func TestARestartReplaysOnlyTheTailAndARebalanceKeepsShards(t *testing.T) {
	t.Parallel()
	p, g := tallied(t)
	first := p.aggregator("state", "--log-level", "info")
	p.feed(p.Producer(), g, 50)
	p.awaitTopics(first)
	second := p.aggregator("other")
	p.awaitMembers(first, second)
	p.feed(p.Producer(), g, 50)
	p.awaitTopics(first, second)
	if log := first.Terminate().Expect(exitDone).Stderr(); strings.Count(log, "msg=restored") != 2 || strings.Count(log, "records=0 ") != 2 {
		t.Error("the first aggregator should have taken each shard once, replaying nothing")
	}
}
