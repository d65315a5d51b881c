package tally

import (
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

// version is what matters of an order: as a message, one version of it; as state, the latest.
type version struct {
	header
	id, address, currency string
	total, paid, refund   order.Amount
	createdAt             time.Time
	day                   day
	dearest               dearest // of its own lines
}

// own returns the dearest of the order's own lines, if they count.
func (v *version) own() dearest {
	if !v.counts() {
		return dearest{}
	}
	return v.dearest
}

func (f *Fold) storedVersion(id string) (v version, stored []byte, err error) {
	if stored, err = f.get(Orders, id); stored != nil {
		v, err = decodeVersion(id, stored)
	}
	return v, stored, err
}

func (f *Fold) finishOrders() error {
	return f.eachKey(&f.versions, func(id string, values []decoder) error {
		current, stored, err := f.storedVersion(id)
		if err != nil {
			return err
		}
		before := current.own()
		f.takeOut(&current)
		var value []byte // of the current version, if that is a message just as it came
		for i := range values {
			d := &values[i]
			message := d.rest
			d.expect(kindOrder)
			next := d.version(id)
			came := next.header
			if f.succeed(&current, &next, stored != nil || i > 0) {
				if value = nil; current.header == came {
					value = message
				}
			}
		}
		f.putIn(&current)
		if after := current.own(); !after.equal(before) {
			f.changes.OwnLines = true
			f.edit(&edit{kind: kindOwn, id: id, line: order.Line(after)})
		}
		if !current.remembered() {
			value = nil
		} else if value == nil {
			value = current.append(f.scratch[:0])
		}
		f.write(Orders, id, stored, value)
		return nil
	})
}

// succeed makes next the current version, unless it is stale or a dead letter, and reports whether it did.
func (f *Fold) succeed(current, next *version, known bool) bool {
	known = known || next.Echo
	left, ok := f.supersedes(&next.header, &current.header)
	if !ok {
		return false
	}
	if left != 0 {
		inherit(left, Address, &next.address, current.address)
		inherit(left, Total, &next.total, current.total)
		inherit(left, Paid, &next.paid, current.paid)
		inherit(left, Refund, &next.refund, current.refund)
		inherit(left, Currency, &next.currency, current.currency)
		inherit(left, CreatedAt, &next.createdAt, current.createdAt)
		inherit(left, CreatedAt, &next.day, current.day)
		inherit(left, Goods, &next.dearest, current.dearest)
	}
	switch counts := &f.changes.Counts; {
	case current.live && next.live:
		counts.Replaced++
	case current.live:
		counts.Deleted++
	case !next.live && !known && !next.Skipped:
		counts.Unmatched++
	}
	*current = *next
	return true
}

// Current is an order as the state holds it. Of its own lines, Items has only the dearest.
type Current struct {
	order.Order
	Day     string // order.NoDay without daily totals
	Skipped bool
}

// Counts reports whether the order is in the results.
func (c *Current) Counts() bool { return !c.Deleted && !c.Skipped }

// DecodeOrder reads a value of the Orders table. One of the first format has no currency and no created time.
func DecodeOrder(id string, value []byte) (Current, error) {
	v, err := decodeVersion(id, value)
	return Current{Order: v.order(), Day: string(v.day.append(nil)), Skipped: v.Skipped}, err
}

func (v *version) order() order.Order {
	o := order.Order{
		ID: v.id, Total: v.total, Address: v.address, Paid: v.paid, Refund: v.refund, Currency: v.currency,
		CreatedAt: v.createdAt, UpdatedAt: v.updatedAt, Deleted: !v.live,
	}
	if v.dearest.GoodsID != "" {
		o.Items = []order.Line{order.Line(v.dearest)}
	}
	return o
}
