package tally

import (
	"slices"
	"time"
)

// A delete with a time is two messages, one in each input topic, and only the order's can tell whether it is stale. So the
// delete of the items waits in the record until the order has reached its time. Later items are applied meanwhile, as is
// right if it turns out stale, and they also wait behind it, to be applied again if it takes effect. The result is then
// the same however far one topic is read ahead of the other.

// mostWaitingBytes keeps the record within a message. A delete with more behind it takes effect without its order's.
const mostWaitingBytes = 256 << 10

// takeItem applies a message of the items topic. It appends the changes to the order's keyed parts.
func (f *Fold) takeItem(o *record, next *Row, keyed []Row) ([]Row, error) {
	waits := next.WithOrder && !f.config.LinesNeedOrder
	if waits || len(o.waiting) > 0 {
		o.waiting = append(o.waiting, *next)
	}
	switch {
	case waits:
		return keyed, nil
	case f.config.KeepsLines:
		return f.applyKnownItem(o, next, keyed)
	}
	f.applyItem(o, next)
	return keyed, nil
}

// deletedAt returns the latest time that the order has had while it was deleted, or the zero time.
func (o *record) deletedAt() time.Time {
	if head := o.head(); head != nil && head.Deleted {
		return head.UpdatedAt
	}
	return o.lastDelete
}

// wasDeleted reports whether the order's delete at some time, or a later one, has taken effect.
func (o *record) wasDeleted(at time.Time) bool { return !o.deletedAt().Before(at) }

// hasLater reports whether the order or its items, by section, have a time after that one.
func (o *record) hasLater(s Section, at time.Time) bool {
	parts, _ := o.section(s)
	return len(parts) > 0 && parts[0].UpdatedAt.After(at)
}

// canSettle reports whether the first waiting delete is to wait no longer.
func (o *record) canSettle() bool {
	const rowBytes = 24
	size := 0
	for i := range o.waiting {
		size += rowBytes + len(o.waiting[i].Cells)
	}
	at := o.waiting[0].UpdatedAt
	return o.wasDeleted(at) || o.hasLater(Head, at) || o.hasLater(Items, at) || size > mostWaitingBytes
}

// settleDelete drops the first waiting delete if it is stale, and otherwise applies it and all that came after it.
func (f *Fold) settleDelete(o *record, keyed []Row) (_ []Row, err error) {
	rows, at := o.waiting, o.waiting[0].UpdatedAt
	rows[0].WithOrder, o.waiting = false, nil
	if o.hasLater(Items, at) || o.hasLater(Head, at) && !o.wasDeleted(at) {
		if next := slices.IndexFunc(rows, func(row Row) bool { return row.WithOrder }); next >= 0 {
			o.waiting = rows[next:]
		}
		f.changes.Counts.Stale++
		return keyed, nil
	}
	counted := f.changes.Counts.Stale
	for i := 0; i < len(rows) && err == nil; i++ {
		keyed, err = f.takeItem(o, &rows[i], keyed)
	}
	f.changes.Counts.Stale = counted // they were counted when they came
	return keyed, err
}
