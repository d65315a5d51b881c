package verify

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

func (h *history) lookup(section tally.Section) *spill.Sorter {
	return &h.named[section-tally.FirstLookup]
}

// lookUp is a join by sorting. It files each order under the key that it names, beside the versions of that row, and
// then files what the row has come to under the order.
func (h *history) lookUp(ctx context.Context, section tally.Section, progress pipeline.Progress) error {
	named, field, next := h.lookup(section), tally.Reference(section), new(spill.Sorter)
	err := h.orders.Groups(ctx, progress.Of("joining the orders"), func(id string, values iter.Seq[[]byte]) error {
		var kept [][]byte
		for value := range values {
			next.Add(id, value)
			kept = append(kept, bytes.Clone(value))
		}
		o, err := h.assemble(id, slices.Values(kept))
		asked := map[string]bool{"": true}
		ask := func(kind byte, e event) {
			if key := string(e.Cells.Get(field)); !asked[key] {
				asked[key] = true
				named.Add(key, append([]byte{kind}, id...))
			}
		}
		if ask(isAsk, o.head.event); o.head.moving() || !o.head.certain {
			for _, e := range o.head.events {
				ask(isMaybe, e)
			}
		}
		return cmp.Or(err, named.Err(), next.Err())
	})
	h.orders.Close()
	if h.orders = next; err != nil {
		return err
	}
	return named.Groups(ctx, progress.Of("joining the orders"), func(_ string, values iter.Seq[[]byte]) error {
		h.answer(values)
		return h.orders.Err()
	})
}

// answer takes the versions of a row, and after them the orders that name it.
func (h *history) answer(values iter.Seq[[]byte]) {
	var versions []event
	settled := sync.OnceValue(func() outcome { return h.settle(versions) })
	for value := range values {
		if value[0] == isRow {
			versions = append(versions, unpack(value[1:]))
			continue
		} else if versions == nil {
			return
		}
		id, last := string(value[1:]), settled()
		there := last.event
		there.Section, there.late, there.open = versions[0].Section, last.moving(), !last.certain
		if value[0] == isAsk {
			h.keep(h.orders, id, isRow, there)
		} else {
			h.keep(h.orders, id, isDoubt, there)
		}
		for i := 0; i < len(last.events) && (there.late || there.open); i++ {
			h.keep(h.orders, id, isDoubt, last.events[i])
		}
	}
}

// join returns an order with the values that its joined rows give it.
func join(head outcome, rows []event) outcome {
	head.events = append(head.events, rows...)
	head.certain = head.certain && !slices.ContainsFunc(rows, func(e event) bool { return e.open })
	if !head.Cells.Has(tally.Joined) {
		return head
	}
	rows = slices.DeleteFunc(append(slices.Clone(rows), head.event), func(e event) bool { return e.Section != tally.Head && !e.Counts() })
	slices.SortStableFunc(rows, func(a, b event) int { return tally.CompareKeys(b.Key, a.Key) })
	var cells tally.Cells
	offers := map[tally.Field][]tally.Cell{} // from the row with the greatest key down
	for _, row := range rows {
		for cell := range row.Cells.All {
			if cell.Rank == 0 && row.Section == tally.Head {
				cells = cells.With(cell)
			} else if cell.Rank > 0 && !cell.LeftOut() {
				offers[tally.Field(cell.Field)] = append(offers[tally.Field(cell.Field)], cell)
			}
		}
	}
	for field, offered := range offers {
		best := slices.MinFunc(offered, func(a, b tally.Cell) int { return cmp.Compare(a.Rank, b.Rank) })
		switch {
		case field.IsCondition() && string(best.Value) == tally.Excludes:
			cells = cells.WithSkip()
		case field.HoldsAmount():
			var sum decimal.Decimal
			for _, cell := range offered {
				if cell.Rank == best.Rank {
					sum = sum.Add(tally.Cells(nil).With(cell).Amount(field).Decimal())
				}
			}
			cells = cells.WithAmount(field, order.NewAmount(sum))
		default:
			cells = cells.WithValue(field, best.Value)
		}
	}
	head.Cells = cells
	return head
}
