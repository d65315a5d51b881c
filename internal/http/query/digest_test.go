package query

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

func TestASlowDigestIsRenewedInTheBackground(t *testing.T) {
	r := prepare(t).run()
	grow := func(from, to int) {
		var orders []string
		for i := from; i < to; i++ {
			orders = append(orders, fmt.Sprintf(`{"orderId":%d,"total":1,"address":"%[1]d"}`, i))
		}
		r.send("p.orders", orders...)
		r.await("/v1/addresses", 200, fmt.Sprintf(`"count":%d,`, to))
	}
	grow(0, fewRows+1)
	gate, chosen := make(chan struct{}), rank.Select(tally.AddressTotals)
	d := newDigests[int](r.aggregator.View.Read)
	expect := func(want int) error {
		got, _, err := d.get(t.Context(), recipe[int]{"count", chosen, func(ctx context.Context, snapshot view.Snapshot) (int, int, error) {
			rows, err := rank.All(ctx, snapshot, chosen)
			if time.Sleep(2 * quickScan); len(rows) > fewRows+1 {
				<-gate
			}
			return len(rows), 0, err
		}})
		if got != want || err != nil {
			return fmt.Errorf("got %d and %w, want %d", got, err, want)
		}
		return nil
	}
	for range 2 { // the second would hang if it waited for a scan
		if err := expect(fewRows + 1); err != nil {
			t.Error(err)
		}
		grow(fewRows+1, fewRows+2)
	}
	close(gate)
	poll.Until(t, "the new digest", func() error { return expect(fewRows + 2) })
}
