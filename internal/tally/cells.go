package tally

import (
	"fmt"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/wire"
	"github.com/ordertally/ordertally/pkg/order"
)

// Cells is the values of a row, packed as they are forwarded and stored, so that the fold copies them and rarely
// decodes one. A field with no cell is blank, or 0. Each cell is:
//
//	mark    only if the cell has a rank: 0x80 plus the rank
//	field   see Field
//	value   a text in package wire's form, which holds text, a time, an amount's binary form or a line's cells
type Cells []byte

// Cell is one of a row's values.
type Cell struct {
	Field, Value []byte
	Rank         byte
}

const (
	rankMark = 0x80
	// leftOut is the rank of a cell that stands for a value which the upstream did not send, since it is as before.
	leftOut = 0x7f
	// MaxRank is the highest rank of a value.
	MaxRank = leftOut - 1
)

// Is reports whether the cell is of a field.
func (c *Cell) Is(field Field) bool { return string(c.Field) == string(field) }

// next reads the first cell, and returns those after it. It gives a cell with no field if there is none to read.
func (c Cells) next(into *Cell) Cells {
	if end := c.shortEnd(); end > 0 {
		into.Field, into.Value, into.Rank = c[:1], c[2:end:end], 0
		return c[end:]
	}
	if into.Rank = 0; len(c) > 0 && c[0] >= rankMark {
		into.Rank, c = c[0]-rankMark, c[1:]
	}
	size := 1
	if len(c) > 1 && c[0] >= kindLabel {
		size = 2 + int(c[1])
	}
	r := wire.Reader{Rest: c[min(size, len(c)):]}
	if into.Value = r.Text(); r.Failed {
		into.Field = nil
		return nil
	}
	into.Field = c[:size]
	return r.Rest
}

// All yields each cell.
func (c Cells) All(yield func(Cell) bool) {
	var cell Cell
	for len(c) > 0 {
		if c = c.next(&cell); cell.Field == nil || !yield(cell) {
			return
		}
	}
}

// Get returns the value of a field, which is nil if it has none.
func (c Cells) Get(field Field) []byte {
	for len(c) > 0 {
		if end := c.shortEnd(); end > 0 && c[0] == field[0] {
			return c[2:end:end]
		} else if end > 0 {
			c = c[end:]
			continue
		}
		var cell Cell
		if c = c.next(&cell); cell.Is(field) {
			return cell.Value
		}
	}
	return nil
}

// shortEnd returns where the first cell ends if it is of a built-in field and has a length of one byte, as most have.
// Otherwise it returns 0.
func (c Cells) shortEnd() int {
	if len(c) > 1 && c[0] < kindLabel && c[1]&0x81 == 0 && int(c[1]>>1) <= len(c)-2 {
		return 2 + int(c[1]>>1)
	}
	return 0
}

// Has reports whether a field has a cell.
func (c Cells) Has(field Field) bool { return c.Get(field) != nil }

// Amount returns the amount in a field.
func (c Cells) Amount(field Field) order.Amount { return amountOf(c.Get(field)) }

// Time returns the time in a field, or the zero time.
func (c Cells) Time(field Field) time.Time { return timeOf(c.Get(field)) }

func amountOf(value []byte) (a order.Amount) {
	if len(value) > 0 {
		_ = a.UnmarshalBinary(value) // whole has checked what came from Kafka
	}
	return a
}

func timeOf(value []byte) time.Time {
	if len(value) == 0 {
		return time.Time{}
	}
	r := wire.Reader{Rest: value}
	return r.Time()
}

// whole reports whether every cell can be read.
func (c Cells) whole(mayHaveLines bool) bool {
	var cell Cell
	for len(c) > 0 {
		switch c = c.next(&cell); {
		case cell.Field == nil:
			return false
		case cell.Rank == leftOut:
		case holdsAmount(cell.Field[0]) && new(order.Amount).UnmarshalBinary(cell.Value) != nil:
			return false
		case cell.Is(Line) && (!mayHaveLines || !Cells(cell.Value).whole(false)):
			return false
		}
	}
	return true
}

// With appends a cell.
func (c Cells) With(cell Cell) Cells {
	return wire.AppendText(append(c.WithRank(cell.Rank), cell.Field...), cell.Value)
}

func with[T string | []byte](c Cells, field Field, value T) Cells {
	return wire.AppendText(append(c, field...), value)
}

// WithText appends a field's text, unless it is blank.
func (c Cells) WithText(field Field, text string) Cells {
	if text == "" {
		return c
	}
	return with(c, field, text)
}

// WithValue appends a field's value as it is stored: its text, or the cells of a line.
func (c Cells) WithValue(field Field, value []byte) Cells { return with(c, field, value) }

// WithAmount appends a field's amount, unless it is 0.
func (c Cells) WithAmount(field Field, a order.Amount) Cells {
	if a.IsZero() {
		return c
	}
	var room [16]byte
	value, _ := a.AppendBinary(room[:0]) // never fails
	return with(c, field, value)
}

// WithRank appends the rank of the cell that the caller appends next. A rank of 0 is none.
func (c Cells) WithRank(rank byte) Cells {
	if rank == 0 {
		return c
	}
	return append(c, rankMark+rank)
}

// WithRanked is WithAmount with a rank. An amount that has one is kept even if it is 0, since that is not blank.
func (c Cells) WithRanked(field Field, rank byte, a order.Amount) Cells {
	if rank > 0 && a.IsZero() {
		return with(c.WithRank(rank), field, zero)
	}
	return c.WithRank(rank).WithAmount(field, a)
}

var zero, _ = order.Amount{}.AppendBinary(nil)

// WithTime appends a field's time, unless it is zero.
func (c Cells) WithTime(field Field, t time.Time) Cells {
	if t.IsZero() {
		return c
	}
	var room [16]byte
	return with(c, field, wire.AppendTime(room[:0], t))
}

// WithSkip marks a row as one that does not count.
func (c Cells) WithSkip() Cells { return with(c, Skip, "") }

// WithLeftOut appends the sign that the upstream left a field out because it is as before.
func (c Cells) WithLeftOut(field Field) Cells { return with(append(c, rankMark+leftOut), field, "") }

// LeftOut reports whether the cell is the sign that WithLeftOut appends.
func (c *Cell) LeftOut() bool { return c.Rank == leftOut }

// where returns the cells for which keep holds.
func (c Cells) where(keep func(*Cell) bool) (kept Cells) {
	for cell := range c.All {
		if keep(&cell) {
			kept = kept.With(cell)
		}
	}
	return kept
}

// completed appends the cells to dst, with the earlier version's in the place of those that were left out.
func (c Cells) completed(dst, earlier Cells) Cells {
	for cell := range c.All {
		if !cell.LeftOut() {
			dst = dst.With(cell)
			continue
		}
		for kept := range earlier.All {
			if string(kept.Field) == string(cell.Field) {
				dst = dst.With(kept)
			}
		}
	}
	return dst
}

// String names each value, for a person.
func (c Cells) String() string {
	var parts []string
	for cell := range c.All {
		switch field := Field(cell.Field); {
		case field.IsCondition() && string(cell.Value) == Excludes:
			parts = append(parts, "keeps the order from counting")
		case field[0] == kindReference:
			parts = append(parts, "names row "+strings.Join(KeyValues(cell.Value), "/"))
		case field.Name() == "" || cell.LeftOut():
		case field.HoldsAmount():
			parts = append(parts, field.Name()+" "+amountOf(cell.Value).String())
		case field == CreatedAt:
			parts = append(parts, field.Name()+" "+timeOf(cell.Value).UTC().Format(time.RFC3339))
		default:
			parts = append(parts, fmt.Sprintf("%s %q", field.Name(), cell.Value))
		}
	}
	return strings.Join(parts, ", ")
}
