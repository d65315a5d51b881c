package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
)

func TestUnreachableBrokerIsNamedWithinThirtySeconds(t *testing.T) {
	t.Parallel()
	refusing, silent, advertised := loopback.Refusing(t), loopback.Silent(t), loopback.Refusing(t)

	// All attempts run at once, since each may wait out the default timeout.
	type attempt struct {
		name, culprit string
		command       *binaries.Command
	}
	var attempts []attempt
	for _, c := range []struct{ name, broker, culprit string }{
		{"refusing", refusing, refusing},
		{"silent", silent, silent},
		{"advertised", testbroker.Private(t, advertised), advertised},
	} {
		p := pipelineAt(t, c.broker)
		attempts = append(attempts,
			attempt{c.name + ", ingest", c.culprit, p.ingest(checkout.Path(t, "samples/orders.csv"))},
			attempt{c.name + ", aggregator", c.culprit, p.aggregator("state")},
			attempt{c.name + ", export", c.culprit, p.start("aggregator", "export", "--out", "out")},
		)
	}
	for _, a := range attempts {
		a.command.Expect(exitFailed)
		expectContains(t, fmt.Sprintf("%s: the error", a.name), a.command.Stderr(), a.culprit)
		if took := a.command.Elapsed(); took > 30*time.Second {
			t.Errorf("%s: the error came after %v", a.name, took)
		}
	}
}

func TestResultTopicThatWouldLoseResultsIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ result, setting, value string }{
		{"max-cost", "cleanup.policy", "delete"},
		{"address-totals", "cleanup.policy", "delete"},
		{"address-totals", "cleanup.policy", "compact,delete"},
		{"max-cost", "unclean.leader.election.enable", "true"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t)
			p.createInputs(3)
			topic, settings := p.prefix+"."+c.result, map[string]string{"cleanup.policy": "compact", "retention.ms": "86400000"}
			settings[c.setting] = c.value
			p.CreateTopic(topic, 3, settings)
			p.sendOrders(p.Producer(), oracle.Order{ID: "1", Address: "上海", Total: "5"})
			p.sendItems(p.Producer(), oracle.Item{OrderID: "1", GoodsID: "tea", Cost: "5"})

			refusal := p.catchUp().Expect(exitFailed)
			expectContains(t, "the refusal", refusal.Stderr(), topic, c.setting)
			if ends := p.Ends(topic); slices.Max(ends) > 0 {
				t.Errorf("%s was written to all the same: it ends at %v", topic, ends)
			}
		})
	}
}

func TestCompactedInputTopicIsRefused(t *testing.T) {
	t.Parallel()
	for _, input := range []string{"orders", "items"} {
		p := newPipeline(t)
		topic := p.prefix + "." + input
		p.CreateTopic(topic, 3, map[string]string{"cleanup.policy": "compact"})
		expectContains(t, "the refusal", p.catchUp().Expect(exitFailed).Stderr(), topic, "cleanup.policy=compact")
	}
}
