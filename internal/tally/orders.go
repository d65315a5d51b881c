package tally

import (
	"bytes"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// Most orders that get their lines from the items topic have just one line to remember, the dearest. Their row of max
// cost says all there is to say, so it stands for that line, and the record leaves it out. An item then costs one
// write, not two. Every other record holds all of its lines, and max cost only follows from it.

// finishOrder folds the messages of one order.
func (f *Fold) finishOrder(id []byte, messages [][]byte) error {
	incoming := f.incoming[:0]
	for _, message := range messages {
		if len(message) > 0 { // with an empty one, a scan or a fill asks only for a look at the order
			incoming = append(incoming, Row{})
			incoming[len(incoming)-1].readTrusted(message)
		}
	}
	f.incoming = incoming
	if len(incoming) == len(messages) {
		if done, err := f.finishNewOrder(id, incoming); done || err != nil {
			return err
		}
	}
	onlyItems, anyLines := len(incoming) == len(messages), false
	for i := range incoming {
		row := &incoming[i]
		onlyItems = onlyItems && row.Section == Items && !row.WithOrder
		anyLines = anyLines || row.isLine() || row.Cells.Has(Line)
	}

	o := &f.order
	*o = record{id: id, parts: o.parts[:0]}
	f.stored = f.stored[:0]
	// While no record of the shard holds a line, an item has nothing to learn from its order's.
	loaded := !onlyItems || f.config.HoldsLines || f.config.LinesNeedOrder || f.config.KeepsLines
	if loaded {
		if err := f.load(o); err != nil {
			return err
		}
	}
	heldLines := o.holdsLines()
	if anyLines = anyLines || heldLines; anyLines {
		if err := f.loadCost(o, heldLines); err != nil {
			return err
		}
	}

	if err := f.retally(o, incoming); err != nil {
		return err
	}
	after, counts := f.after.cells, f.after.counts
	if anyLines {
		if !loaded && !f.costSaysAll(o) {
			if err := f.load(o); err != nil {
				return err
			}
			loaded = true
			after, counts = o.counted(&f.after.room)
		}
		var cost []byte
		if counts || !f.config.LinesNeedOrder {
			cost = f.appendMaxCost(f.scratch[:0], o, after)
		}
		f.write(MaxCost, id, f.storedCost, cost)
		if f.costSaysAll(o) {
			o.parts = o.parts[:len(o.parts)-1]
		}
		f.changes.HoldsLines = f.changes.HoldsLines || o.holdsLines()
	}
	if loaded {
		f.write(Orders, id, f.stored, o.append(f.scratch[:0]))
	}
	return nil
}

// retally applies rows to an order. It takes the order out of the tallies as it was, and puts it in as it is.
func (f *Fold) retally(o *record, incoming []Row) error {
	was, is := f.tallied(o.id)
	before, after := &f.before, &f.after
	if before.readOrder(o); before.counts {
		f.noteFound(o, -1)
	}
	f.countHeldLines(was, o, before, -1)

	f.left, f.came = f.left[:0], nil
	if err := f.apply(o, incoming); err != nil {
		return err
	}
	f.subscribe(o)

	if after.readOrder(o); after.counts {
		f.noteFound(o, +1)
	}
	out, in := tallySet(0), is&^was
	if before.counts != after.counts || !bytes.Equal(before.cells, after.cells) {
		out, in, o.offsets = was, is, nil
	}
	if before.counts {
		f.count(out&f.ofOrders, before, nil, -1)
	}
	if after.offsets = o.offsets; after.counts && in != 0 {
		o.offsets = f.offsetsOf(is, after)
		after.offsets = o.offsets
		f.count(in&f.ofOrders, after, nil, +1)
	}
	if is&f.ofLines == 0 {
		return nil
	}
	f.countHeldLines(is, o, after, +1)
	return f.countLinesApart(was, is, o, before, after)
}

// load adds the stored record to the parts that the order has so far.
func (f *Fold) load(o *record) error {
	stored, err := f.get(Orders, o.id)
	if stored == nil {
		return err
	}
	f.stored = append(f.stored, stored...) // a copy, since it outlives other look-ups
	had := len(o.parts)
	if err = o.read(f.stored); had > 0 {
		slices.SortFunc(o.parts, func(a, b Row) int { return compareParts(&a, &b) })
	}
	return err
}

// loadCost notes the order's row of max cost, and takes it for an item unless the record holds its own lines.
func (f *Fold) loadCost(o *record, heldLines bool) error {
	stored, err := f.get(MaxCost, o.id)
	if f.storedCost = append(f.storedCost[:0], stored...); stored == nil || heldLines {
		return err
	}
	item, err := itemOfCost(f.costCells[:0], f.storedCost)
	f.costCells, item.Key = item.Cells, f.currencyOf(item.Cells)
	o.parts = put(o.parts, &item)
	return err
}

// costSaysAll reports whether the order's only line is an item with no time, which its row of max cost can stand for.
func (f *Fold) costSaysAll(o *record) bool {
	if len(o.parts) == 0 || len(o.waiting) > 0 || f.config.LinesNeedOrder || f.config.KeepsLines {
		return false
	}
	last, others := &o.parts[len(o.parts)-1], record{parts: o.parts[:len(o.parts)-1]}
	return last.Section == Items && last.UpdatedAt.IsZero() && !others.holdsLines()
}

// apply folds rows into a record, in the order in which they came.
func (f *Fold) apply(o *record, incoming []Row) (err error) {
	keyed, clashed := f.keyed[:0], o.clashes()
	if len(o.parts) > 0 && o.parts[0].Logged && f.forgetIfRemoved(&o.parts[0]) {
		o.parts = slices.Delete(o.parts, 0, 1)
	}
	for i := range incoming {
		switch row := &incoming[i]; {
		case row.Section == Head:
			f.applyHead(o, row)
		case row.Section == Items:
			if keyed, err = f.takeItem(o, row, keyed); err != nil {
				return err
			}
		case row.Section >= FirstLookup:
			applyAnswer(o, row)
		default:
			keyed = append(keyed, *row)
		}
	}
	for len(o.waiting) > 0 && o.canSettle() {
		if keyed, err = f.settleDelete(o, keyed); err != nil {
			return err
		}
	}
	if o.clashes() != clashed {
		f.changes.Lifecycle.Clashes.Set(o.id, !clashed)
	}
	if f.keyed = keyed; len(keyed) == 0 {
		return nil
	}
	return f.applyKeyed(o, lastOfEach(keyed))
}

// applyHead takes a version of the order. One with a key has been through the home of that key, which has decided
// that it counts, and it ends any version that has none.
func (f *Fold) applyHead(o *record, next *Row) {
	current := Row{Deleted: true}
	if len(next.Key) > 0 {
		o.parts = put(put(o.parts, &current), next)
		if heads, _ := o.section(Head); len(heads) > mostHeads {
			f.stop("%s", lifecycle.Clash(string(o.id), f.changes.Lifecycle))
		}
		return
	}
	if place, found := find(o.parts, &current); found {
		current = o.parts[place]
	}
	deletedAt := o.deletedAt()
	f.replace(o.id, &current, next)
	if o.lastDelete = deletedAt; current.Deleted || f.config.LinesNeedOrder {
		o.lastDelete = time.Time{}
	}
	o.parts = put(o.parts, &current)
}

// mostHeads is more live rows for one order than a number that is used again can explain.
const mostHeads = 256

// applyItem keeps the dearest item in each currency, as a part whose key is that currency. All of them have the newest
// time that the order's items have named, and with no item left a deleted part keeps that time.
func (f *Fold) applyItem(o *record, next *Row) {
	items, start := o.section(Items)
	var newest Row
	if len(items) > 0 {
		newest = items[0]
	}
	timed := !next.UpdatedAt.IsZero()
	if timed && !newest.UpdatedAt.IsZero() && next.UpdatedAt.Before(newest.UpdatedAt) {
		f.changes.Counts.Stale++
		return
	}
	item := Row{Section: Items, Key: f.currencyOf(next.Cells), Cells: next.Cells, Deleted: next.Deleted, UpdatedAt: newest.UpdatedAt}
	if timed {
		item.UpdatedAt = next.UpdatedAt
	}
	if next.Deleted || next.Replaces || newest.Deleted || !item.UpdatedAt.Equal(newest.UpdatedAt) {
		o.parts = put(slices.Delete(o.parts, start, start+len(items)), &item)
		return
	}
	o.parts = f.keepIfDearest(o.parts, &item)
}

// lastOfEach sorts rows by section and key, and keeps the last of each.
func lastOfEach(rows []Row) []Row {
	slices.Reverse(rows)
	slices.SortStableFunc(rows, func(a, b Row) int { return compareParts(&a, &b) })
	return slices.CompactFunc(rows, func(a, b Row) bool { return compareParts(&a, &b) == 0 })
}

// currencyOf returns the currency that some cells name, or else the pipeline's.
func (f *Fold) currencyOf(cells Cells) []byte {
	if currency := cells.Get(Currency); currency != nil {
		return currency
	}
	return f.currency
}
