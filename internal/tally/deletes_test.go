package tally_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/workload"
	"github.com/ordertally/ordertally/pkg/order"
)

// The oracle never hears of the items' delete if the order's is stale. The shards read the two topics at any pace.
func TestAStaleDeleteLeavesTheItemsWhicheverTopicIsAhead(t *testing.T) {
	first := workload.Seed(t, 1)
	for seed := first; seed < first+200; seed++ {
		random, want := rand.New(rand.NewPCG(seed, 1)), oracle.New()
		m := newModel(t, seed, 1+int(seed%3), pipeline.Features{Needs: tally.Needs{Lines: seed%2 == 0}})
		newest := map[string]time.Time{}
		for n := range 40 {
			// Times rise, but for the stale deletes.
			id, at := fmt.Sprint(random.IntN(4)), time.Unix(1e9+int64(10*n), 0).UTC()
			switch kind := random.IntN(7); {
			case kind < 2:
				o := oracle.Order{ID: id, Total: "5", Address: "a", UpdatedAt: at}
				want.AddOrders(o)
				m.send(orders, 0, []byte(id), workload.OrderJSON(o))
				newest[id] = at
			case kind < 5:
				it := order.Item{OrderID: id, LineID: fmt.Sprint(n), GoodsID: fmt.Sprint(n), Cost: order.MustAmount(fmt.Sprint(random.IntN(99)))}
				if random.IntN(5) == 0 {
					it.OrderUpdatedAt = at
				}
				want.AddItems(oracle.Item{OrderID: id, GoodsID: it.GoodsID, Cost: it.Cost.String(), OrderUpdatedAt: it.OrderUpdatedAt})
				m.send(items, 0, []byte(id), it.AppendJSON(nil))
			default:
				if kind == 5 && !newest[id].IsZero() {
					at = newest[id].Add(-time.Second)
				} else {
					want.AddItems(oracle.Item{OrderID: id, Tombstone: true, OrderUpdatedAt: at})
					delete(newest, id)
				}
				want.AddOrders(oracle.Order{ID: id, Deleted: true, UpdatedAt: at})
				m.send(orders, 0, []byte(id), order.Order{ID: id, Deleted: true, UpdatedAt: at}.AppendJSON(nil))
				m.send(items, 0, []byte(id), order.Item{OrderID: id, Deleted: true, WithOrder: true, OrderUpdatedAt: at}.AppendJSON(nil))
			}
		}
		if err := oracle.Diff(m.results(), want.Results()); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
