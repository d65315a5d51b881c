package tally

import (
	"math/bits"

	"github.com/ordertally/ordertally/internal/wire"
)

// values finds an order's values in one pass, since every tally asks for several.
type values struct {
	counts  bool // there are no values otherwise
	cells   Cells
	offsets []byte // as its record has them

	builtIn [lastBuiltIn + 1][]byte
	own     []Cell
	lines   int   // how many of its own the order has
	room    Cells // for the cells of an order with joins
}

func (v *values) readOrder(o *record) {
	cells, counts := o.counted(&v.room)
	if counts || v.counts {
		v.read(cells)
	}
	v.counts, v.offsets = counts, o.offsets
}

func (v *values) read(cells Cells) {
	v.cells, v.own, v.lines = cells, v.own[:0], 0
	clear(v.builtIn[:])
	var cell Cell
	for len(cells) > 0 {
		if cells = cells.next(&cell); len(cell.Field) > 1 {
			v.own = append(v.own, cell)
		} else if len(cell.Field) == 1 && int(cell.Field[0]) < len(v.builtIn) {
			v.builtIn[cell.Field[0]] = cell.Value
			v.lines += flagIf(cell.Field[0] == Line[0], 1)
		}
	}
}

func (v *values) get(field Field) []byte {
	if len(field) == 1 {
		return v.builtIn[field[0]]
	}
	for i := range v.own {
		if v.own[i].Is(field) {
			return v.own[i].Value
		}
	}
	return nil
}

// of returns a line's value, or else its order's. The line may be nil.
func (v *values) of(line Cells, field Field) []byte {
	if value := line.Get(field); value != nil {
		return value
	}
	return v.get(field)
}

// offsetsOf returns what a record stores of the zones of some tallies. An offset that the order has stays as it is.
func (f *Fold) offsetsOf(in tallySet, o *values) []byte {
	f.offsets = f.offsets[:0]
	for i := range f.deltas {
		if d := &f.deltas[i]; d.table.Timed && in&(1<<i) != 0 {
			offset, stored := offsetIn(o.offsets, d.table)
			if !stored {
				_, seconds := timeOf(o.get(CreatedAt)).In(d.zone).Zone()
				offset = int64(seconds)
			}
			f.offsets = wire.AppendNumber(append(f.offsets, d.table.ID), offset)
		}
	}
	return f.offsets
}

// count puts an order, or one of its lines, into some tallies. With a sign of -1 it takes it out.
func (f *Fold) count(in tallySet, o *values, line Cells, sign int64) {
	currency := o.of(line, Currency)
	if currency == nil {
		currency = f.currency
	}
	for ; in != 0; in &= in - 1 {
		d := &f.deltas[bits.TrailingZeros64(uint64(in))]
		f.key = append(append(d.table.appendGroup(f.key[:0], o, line, currency, &f.period), groupEnd), currency...)
		amounts := d.add(f.key, sign)
		for j, field := range d.table.sums {
			value := line.Get(field)
			if line == nil {
				value = o.get(field)
			}
			if value != nil && sign > 0 {
				amounts[j] = amounts[j].Add(amountOf(value))
			} else if value != nil {
				amounts[j] = amounts[j].Sub(amountOf(value))
			}
		}
	}
}

// appendGroup appends the key of the group that an order is in, or one of its lines. Room is for the name of a period.
func (t *Table) appendGroup(key []byte, o *values, line Cells, currency []byte, room *[]byte) []byte {
	for column, by := range t.by {
		value := o.of(line, by.field)
		switch {
		case by.period != nil:
			offset, _ := offsetIn(o.offsets, t)
			*room = by.period.append((*room)[:0], timeOf(value), offset)
			value = *room
		case column == t.CurrencyColumn:
			value = currency
		case len(value) == 0:
			value = none
		}
		key = t.appendKeyValue(key, column, value)
	}
	return key
}

var none = []byte(None)
