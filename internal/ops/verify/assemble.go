package verify

import (
	"context"
	"iter"
	"slices"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// Once the input is read, the results are computed in three stages:
//
//  1. settleRows finds the last version of each row that has a key, and files it under its order.
//  2. assemble puts an order together from its rows.
//  3. countOrders adds each order to the tallies, and compares its max cost.

// settleRows tells each order that a row has ever been part of what has become of that row.
func (h *history) settleRows(ctx context.Context, progress pipeline.Progress) error {
	return h.rows.Groups(ctx, progress.Of("sorting the lines"), func(_ string, values iter.Seq[[]byte]) error {
		var versions []event
		for value := range values {
			versions = append(versions, unpack(value[1:]))
		}
		last := h.settle(versions)
		moving, told := last.moving(), map[string]bool{}
		for _, e := range last.events {
			id := string(e.OrderID)
			if id == "" {
				continue
			}
			if e.Section == tally.Head && (moving || !last.certain) {
				h.keep(&h.orders, id, isDoubt, e)
			}
			if !told[id] {
				there := last.event
				there.Section, there.Deleted = e.Section, last.Deleted || string(last.OrderID) != id
				there.late, there.open, told[id] = moving, !last.certain, true
				h.keep(&h.orders, id, isRow, there)
			}
		}
		return h.orders.Err()
	})
}

// settle returns what the versions of one order, or of one row, come to.
func (h *history) settle(versions []event) outcome {
	if len(versions) == 0 || !versions[len(versions)-1].Logged {
		return latest(versions)
	}
	for i := range versions {
		e := &versions[i]
		var byEarlyCut bool
		for _, c := range h.cuts {
			if e.Logged && c.removes(h.rules.Plan.Topics[e.Section], &e.Position) {
				e.removed, byEarlyCut = true, byEarlyCut || !c.late
			}
		}
		e.late = !byEarlyCut && (e.late || e.removed)
	}
	return latestLogged(versions)
}

// assembled is an order that has been put together.
type assembled struct {
	head   outcome
	lines  []outcome // beside the head's own
	stored string    // a description of its max cost in the result topic
}

func (h *history) assemble(id string, values iter.Seq[[]byte]) (o assembled, err error) {
	var versions, items, keyedHeads, doubts []event
	for value := range values {
		if value[0] == isResult {
			o.stored = string(value[1:])
			continue
		}
		switch e := unpack(value[1:]); {
		case value[0] == isOrder:
			versions = append(versions, e)
		case value[0] == isItem:
			items = append(items, e)
		case value[0] == isDoubt:
			doubts = append(doubts, e)
		case e.Section == tally.Head:
			keyedHeads = append(keyedHeads, e)
		default:
			o.lines = append(o.lines, outcome{e, []event{e}, !e.open})
		}
	}
	if len(items) > 0 {
		o.lines = append(o.lines, accumulated(items)...)
	}
	if o.head = h.settle(versions); len(keyedHeads) == 0 {
		return o, nil
	}

	// The order's id is not its table's key. A row that names the order then ends an earlier version with no key.
	if slices.ContainsFunc(keyedHeads, func(e event) bool { return compareVersions(e, o.head.event) >= 0 }) {
		o.head.Deleted = true
	}
	o.head.events = slices.Concat(o.head.events, keyedHeads, doubts)
	settledRows := 0
	for _, e := range keyedHeads {
		o.head.certain = o.head.certain && !e.open
		if e.Counts() {
			o.head.event = e
		}
		if e.Counts() && !e.late && !e.open {
			settledRows++
		}
	}
	if settledRows > 1 {
		return o, lifecycle.Stopf("%s", lifecycle.Clash(id))
	}
	return o, nil
}

// countOrders adds each order to the tallies, and compares its max cost.
func (h *history) countOrders(ctx context.Context, progress pipeline.Progress, costs *Comparison, totals []*sums) error {
	return h.orders.Groups(ctx, progress.Of("comparing the orders"), func(id string, values iter.Seq[[]byte]) error {
		o, err := h.assemble(id, values)
		if err != nil {
			return err
		}
		for _, s := range totals {
			s.count(id, o.head)
		}
		costs.add(id, o.stored, maxCost(id, h.rules.Plan, o.head, o.lines))
		return nil
	})
}
