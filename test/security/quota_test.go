package security

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ordertally/ordertally/internal/testkit/poll"
)

// limit gives a user a quota until the test ends, and returns once the broker has it.
func (p *pipeline) limit(user, quota string, value float64) {
	t := p.t
	t.Helper()
	admin := kadm.NewClient(superUser(t))
	alter := func(op kadm.AlterClientQuotaOp) {
		_, err := admin.AlterClientQuotas(context.WithoutCancel(t.Context()), []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "user", Name: &user}}, Ops: []kadm.AlterClientQuotaOp{op},
		}})
		must(t, err)
	}
	alter(kadm.AlterClientQuotaOp{Key: quota, Value: value})
	t.Cleanup(func() { alter(kadm.AlterClientQuotaOp{Key: quota, Remove: true}) })
	poll.Until(t, "the quota", func() error {
		found, err := admin.DescribeClientQuotas(t.Context(), true, []kadm.DescribeClientQuotaComponent{{Type: "user", MatchName: &user}})
		if err == nil && len(found) == 0 {
			return fmt.Errorf("%s has none yet", user)
		}
		return err
	})
}

// writeOrders writes n orders of 1.25 to orders.csv, with ids that compress badly.
func (p *pipeline) writeOrders(n int) {
	var orders strings.Builder
	for i := range uint64(n) {
		fmt.Fprintf(&orders, "%d,1.25,1.25,north,2020-02-21 00:00:00,,0\n", i*0x9e3779b97f4a7c15)
	}
	p.write("orders.csv", orders.String())
}

func (p *pipeline) expectOrders(n int) {
	p.t.Helper()
	got, err := os.ReadFile(filepath.Join(p.shell.Dir, "out", "address-totals.csv"))
	must(p.t, err)
	if want := fmt.Sprintf("address,total,orders,paid,refund,currency\nnorth,%d,%d,%[1]d,0,\n", n*5/4, n); string(got) != want {
		p.t.Errorf("the totals are %q, want %q", got, want)
	}
}

func (p *pipeline) expectNoTrouble(log string) {
	p.t.Helper()
	for line := range strings.Lines(log) {
		if strings.Contains(line, "cannot reach") || strings.Contains(line, "taking the shard again") {
			p.t.Fatal(line)
		}
	}
}

func TestAQuotaOnlySlowsTheCommands(t *testing.T) {
	needKafka(t)
	for quota, c := range map[string]struct {
		value  float64
		orders int
	}{
		"producer_byte_rate": {100 << 10, 120_000}, // enough for a pause that outlasts a request's timeout
		"consumer_byte_rate": {100 << 10, 40_000},
		"request_percentage": {10, 40_000},
	} {
		t.Run(quota, func(t *testing.T) {
			p, user := newPipeline(t), newUser()
			p.grant(user, append(on("topic", "Create Write", "*"), aggregatorRights...))
			p.writeOrders(c.orders)
			p.limit(user, quota, c.value)
			p.expectNoTrouble(p.run(as(user), 0, "ingest", "orders.csv"))
			p.expectNoTrouble(p.run(as(user), 0, "aggregator", "--until-caught-up", "--out", "out"))
			p.expectOrders(c.orders)
		})
	}
}
