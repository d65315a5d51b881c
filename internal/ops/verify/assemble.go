package verify

import (
	"context"
	"iter"
	"slices"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// Once the input is read, the results are computed in four stages:
//
//  1. settleRows finds the last version of each row that has a key, and files it under its order.
//  2. lookUp files, for each lookup, the row that each order names.
//  3. assemble puts an order together from its rows.
//  4. countOrders adds each order to the tallies, and compares its max cost.

// settleRows tells each order that a row has ever been part of what has become of that row.
func (h *history) settleRows(ctx context.Context, progress pipeline.Progress) error {
	return h.rows.Groups(ctx, progress.Of("sorting the rows"), func(_ string, values iter.Seq[[]byte]) error {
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
			if moving || !last.certain {
				h.keep(h.orders, id, isDoubt, e)
			}
			if !told[id] {
				there := last.event
				there.Section, there.Key, there.Deleted = e.Section, e.Key, last.Deleted || string(last.OrderID) != id
				there.late, there.open, told[id] = moving, !last.certain, true
				h.keep(h.orders, id, isRow, there)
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
	doubts []event   // versions of its lines that the results may hold
	stored string    // a description of its max cost in the result topic
}

func (h *history) assemble(id string, values iter.Seq[[]byte]) (o assembled, err error) {
	var versions, items, keyedHeads, doubts, joined []event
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
		case value[0] == isDoubt && e.Section == tally.Lines:
			o.doubts = append(o.doubts, e)
		case value[0] == isDoubt:
			doubts = append(doubts, e)
		case e.Section == tally.Head:
			keyedHeads = append(keyedHeads, e)
		case e.Section >= tally.FirstJoin:
			joined = append(joined, e)
		default:
			o.lines = append(o.lines, outcome{e, []event{e}, !e.open})
		}
	}
	if !h.rules.Plan.LinesNeedOrder && slices.ContainsFunc(items, func(e event) bool { return e.WithOrder }) {
		var doubt outcome
		items, doubt = withoutStaleDeletes(items, versions)
		o.lines = append(o.lines, doubt)
	}
	if len(items) > 0 {
		o.lines = append(o.lines, accumulated(items, h.rules.Plan.KeepsLines)...)
	}
	o.head = h.settle(versions)
	o.head.events = append(o.head.events, doubts...)
	err = o.takeKeyedHeads(id, keyedHeads)
	o.head = join(o.head, joined)
	return o, err
}

// takeKeyedHeads is for an order whose id is not its table's key. A row that names the order then ends an earlier
// version with no key.
func (o *assembled) takeKeyedHeads(id string, keyedHeads []event) error {
	if slices.ContainsFunc(keyedHeads, func(e event) bool { return compareVersions(e, o.head.event) >= 0 }) {
		o.head.Deleted = true
	}
	o.head.events = append(o.head.events, keyedHeads...)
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
		return lifecycle.Stopf("%s", lifecycle.Clash(id))
	}
	return nil
}

// countOrders adds each order to the tallies, and compares its max cost.
func (h *history) countOrders(ctx context.Context, progress pipeline.Progress, costs *Comparison, totals []*sums) error {
	return h.orders.Groups(ctx, progress.Of("comparing the orders"), func(id string, values iter.Seq[[]byte]) error {
		o, err := h.assemble(id, values)
		if err != nil {
			return err
		}
		for _, s := range totals {
			s.count(id, o)
		}
		costs.add(id, o.stored, maxCost(id, h.rules.Plan, o.head, o.lines))
		return nil
	})
}
