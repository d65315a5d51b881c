package tally

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

// dearest is the dearest of some lines. It has no goods id if there are none.
type dearest order.Line

func (d *dearest) offer(line order.Line) {
	if line.GoodsID == "" {
		return
	}
	if sign := line.Cost.Cmp(d.Cost); d.GoodsID == "" || sign > 0 || sign == 0 && line.GoodsID < d.GoodsID {
		*d = dearest(line)
	}
}

func (d dearest) equal(other dearest) bool {
	return d.GoodsID == other.GoodsID && d.Cost.Cmp(other.Cost) == 0
}

// edit is a change to the items of an order, on its way to the order's home. A line with no goods id takes away.
type edit struct {
	kind byte // kindItem accumulates, kindLine sets the row with that key, and kindOwn sets the order's own dearest
	id   string
	line order.Line

	replaces bool      // of an item
	at       time.Time // of an item: its order's updatedAt

	key       string // of a row, and where it came from
	partition int32
	offset    int64
}

// basket is all that decides an order's dearest item.
//
// Most orders have just own lines or just accumulated ones. Their max-cost row then says it all, as it did in the first
// format, and the Baskets table has no key for them.
type basket struct {
	own, accumulated dearest
	at               time.Time   // the newest that the accumulated items have named
	rows             []basketRow // by key
	rowBytes         int
}

type basketRow struct {
	key  string
	line order.Line
}

// size is at least what the row takes when it is stored.
func (r basketRow) size() int { return len(r.key) + len(r.line.GoodsID) + 48 }

func (b *basket) plain() bool {
	return b.at.IsZero() && len(b.rows) == 0 && (b.own.GoodsID == "" || b.accumulated.GoodsID == "")
}

func (b *basket) dearest() dearest {
	best := b.own
	best.offer(order.Line(b.accumulated))
	for _, r := range b.rows {
		best.offer(r.line)
	}
	return best
}

func (f *Fold) finishItems() error {
	var result, stored []byte // copies, since they outlive other look-ups
	return f.eachKey(&f.edits, func(id string, values []decoder) error {
		b, err := f.storedBasket(id, &result, &stored)
		if err != nil {
			return err
		}
		for i := range values {
			e := values[i].edit(values[i].kind(), id)
			f.apply(&b, &e)
		}
		var value []byte
		if !b.plain() {
			value = b.append(f.scratch[:0])
		}
		f.write(Baskets, id, stored, value)
		value = nil
		if best := b.dearest(); best.GoodsID != "" {
			value = order.MaxCost{OrderID: id, GoodsID: best.GoodsID, Cost: best.Cost}.AppendJSON(f.scratch[:0])
		}
		f.write(MaxCost, id, result, value)
		return nil
	})
}

// storedBasket returns an order's basket, and copies its values in MaxCost and in Baskets, which may be empty.
func (f *Fold) storedBasket(id string, result, stored *[]byte) (b basket, err error) {
	value, err := f.get(MaxCost, id)
	if *result = append((*result)[:0], value...); err != nil {
		return b, err
	}
	value, err = f.get(Baskets, id)
	switch *stored = append((*stored)[:0], value...); {
	case value != nil:
		return decodeBasket(value)
	case err != nil || len(*result) == 0:
		return b, err
	}
	if f.config.OwnLines {
		v, _, err := f.storedVersion(id)
		if b.own = v.own(); b.own.GoodsID != "" || err != nil {
			return b, err
		}
	}
	b.accumulated, err = decodeCost(*result)
	return b, err
}

func (f *Fold) apply(b *basket, e *edit) {
	switch timed := !e.at.IsZero(); {
	case e.kind == kindOwn:
		b.own = dearest(e.line)
	case e.kind == kindLine:
		f.setRow(b, e)
	case timed && !b.at.IsZero() && e.at.Before(b.at):
		f.changes.Counts.Stale++
	case timed && !e.at.Equal(b.at):
		b.accumulated, b.at = dearest(e.line), e.at
	case e.replaces || e.line.GoodsID == "":
		b.accumulated = dearest(e.line)
	default:
		b.accumulated.offer(e.line)
	}
}

func (f *Fold) setRow(b *basket, e *edit) {
	i, found := slices.BinarySearchFunc(b.rows, e.key, func(r basketRow, key string) int { return strings.Compare(r.key, key) })
	if found {
		b.rowBytes -= b.rows[i].size()
		b.rows = slices.Delete(b.rows, i, i+1)
	}
	switch next := (basketRow{e.key, e.line}); {
	case e.line.GoodsID == "":
	case len(b.rows) >= order.MaxLines || b.rowBytes+next.size() > order.MaxLinesBytes:
		item := order.Item{OrderID: e.id, GoodsID: e.line.GoodsID, Cost: e.line.Cost}
		f.reject(Origin{Items: true, Partition: e.partition, Offset: e.offset, Key: []byte(e.key), Value: item.AppendJSON(nil)},
			fmt.Sprintf("an order may have at most %d lines, of %d bytes in all", order.MaxLines, order.MaxLinesBytes))
	default:
		b.rows, b.rowBytes = slices.Insert(b.rows, i, next), b.rowBytes+next.size()
	}
}
