package tally

import (
	"bytes"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/pkg/order"
)

// An order with joins is put together from its own row and its joined rows. A field that several of them can give has
// a rank in each: its place in the list that the source file names. The lowest rank that any row has is the one that
// counts. Within it amounts are summed, and text comes from the row with the greatest key.

// Excludes is the value of a Condition cell whose condition keeps the order from counting.
const Excludes = "x"

// choice is the best that the rows so far give for one field.
type choice struct {
	Cell
	key []byte // of the row that gave it
	sum order.Amount
}

// counted returns the order's cells, if it counts. Those of an order with joins are built in the room.
func (o *record) counted(room *Cells) (cells Cells, counts bool) {
	head := o.head()
	if head == nil || !head.Counts() {
		return nil, false
	} else if !head.hasJoins() {
		return head.Cells, true
	}
	*room, counts = o.assemble((*room)[:0])
	if !counts {
		return nil, false
	}
	return *room, true
}

func (r *Row) hasJoins() bool { return len(r.Cells) > 0 && r.Cells[0] == Joined[0] }

// assemble appends the cells of an order that has a head, and reports whether the conditions on joined rows let it count.
func (o *record) assemble(dst Cells) (_ Cells, counts bool) {
	for cell := range o.head().Cells.All {
		if cell.Rank == 0 {
			dst = dst.With(cell)
		}
	}
	var room [12]choice
	counts = true
	for _, c := range o.choose(room[:0]) {
		switch kind := c.Field[0]; {
		case kind == kindCondition:
			counts = counts && string(c.Value) != Excludes
		case holdsAmount(kind):
			dst = dst.WithAmount(Field(c.Field), c.sum)
		case kind != kindReference:
			dst = dst.With(Cell{Field: c.Field, Value: c.Value})
		}
	}
	return dst, counts
}

// choose appends the choice for each field that has ranks.
func (o *record) choose(choices []choice) []choice {
	head := o.head()
	for i := range o.parts {
		part := &o.parts[i]
		if part != head && part.Section < FirstJoin {
			continue
		}
		for cell := range part.Cells.All {
			if cell.Rank == 0 || cell.LeftOut() {
				continue
			}
			next := choice{Cell: cell, key: part.Key}
			if holdsAmount(cell.Field[0]) {
				next.sum = amountOf(cell.Value)
			}
			switch place := slices.IndexFunc(choices, func(c choice) bool { return bytes.Equal(c.Field, cell.Field) }); {
			case place < 0:
				choices = append(choices, next)
			case cell.Rank > choices[place].Rank:
			case cell.Rank == choices[place].Rank && holdsAmount(cell.Field[0]):
				choices[place].sum = choices[place].sum.Add(next.sum)
			case cell.Rank < choices[place].Rank || CompareKeys(part.Key, choices[place].key) > 0:
				choices[place] = next
			}
		}
	}
	return choices
}

// Found says how many of the orders that count have a row in each join, by its section. At Head it has them all.
type Found map[Section]int64

// Add returns the sum of both.
func (f Found) Add(other Found) Found {
	sum := Found{}
	maps.Copy(sum, f)
	for section, orders := range other {
		sum[section] += orders
	}
	maps.DeleteFunc(sum, func(_ Section, orders int64) bool { return orders == 0 })
	return sum
}

// noteFound adds an order that counts to the step's Found, or with a sign of -1 takes it out.
func (f *Fold) noteFound(o *record, sign int64) {
	if !o.head().hasJoins() {
		return
	}
	last := Head
	f.found[Head] += sign
	for i := range o.parts {
		if part := &o.parts[i]; part.Section >= FirstJoin && part.Section != last && part.Counts() {
			last = part.Section
			f.found[last] += sign
		}
	}
}

// foundAfter returns the shard's Found as the step leaves it.
func (f *Fold) foundAfter() Found {
	step := Found{}
	for section, orders := range f.found {
		if orders != 0 {
			step[Section(section)] = orders
		}
	}
	return f.config.Found.Add(step)
}
