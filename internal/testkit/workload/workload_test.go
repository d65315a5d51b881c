package workload

import (
	"slices"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

func TestOnlyAnAnyOrderStreamSurvivesReversal(t *testing.T) {
	for _, anyOrder := range []bool{true, false} {
		g := New(Config{Seed: Seed(t, 1), IDs: 200, AnyOrder: anyOrder})
		orders, items := g.Orders(2000), g.Items(2000)
		forward, backward := oracle.New(), oracle.New()
		forward.AddOrders(orders...)
		forward.AddItems(items...)
		slices.Reverse(orders)
		slices.Reverse(items)
		backward.AddOrders(orders...)
		backward.AddItems(items...)

		if err := oracle.Diff(backward.Results(), forward.Results()); (err == nil) != anyOrder {
			t.Errorf("AnyOrder=%t: difference after reversal: %v", anyOrder, err)
		}
		if forward.Stale < 100 || forward.Replaced < 100 {
			t.Errorf("AnyOrder=%t: only %d stale records and %d replaced orders", anyOrder, forward.Stale, forward.Replaced)
		}
	}
}
