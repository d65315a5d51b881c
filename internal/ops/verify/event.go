package verify

import (
	"bytes"
	"maps"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/wire"
)

// event is one version of an order or of a row, or one item.
type event struct {
	tally.Row
	partition int32
	late      bool // it came after the results were known to be complete
	saved     bool // it is from a backup, so it comes before all the input
	removed   bool // it is from before a truncate, or before a snapshot that has ended
	open      bool // of a row's outcome: it is not certain
}

// line is one of an order's lines.
type line struct {
	goods, currency string
	cost            decimal.Decimal
}

func lineOf(cells tally.Cells) line {
	return line{string(cells.Get(tally.GoodsID)), string(cells.Get(tally.Currency)), cells.Amount(tally.Cost).Decimal()}
}

// lineCells returns an order's own lines, or the one line that a row or an item is.
func (e event) lineCells() (lines []tally.Cells) {
	if e.Deleted {
		return nil
	} else if e.Section == tally.Items || e.Section == tally.Lines {
		return []tally.Cells{e.Cells}
	}
	for cell := range e.Cells.All {
		if cell.Is(tally.Line) && !cell.LeftOut() {
			lines = append(lines, cell.Value)
		}
	}
	return lines
}

func (e event) lines() (lines []line) {
	for _, cells := range e.lineCells() {
		lines = append(lines, lineOf(cells))
	}
	return lines
}

func (e event) incomplete() bool {
	for cell := range e.Cells.All {
		if cell.LeftOut() {
			return true
		}
	}
	return false
}

// completed fills in what Debezium left out.
func (e event) completed(earlier event) event {
	if !e.incomplete() {
		return e
	}
	var cells tally.Cells
	for cell := range e.Cells.All {
		if !cell.LeftOut() {
			cells = cells.With(cell)
		}
		for kept := range earlier.Cells.All {
			if cell.LeftOut() && bytes.Equal(kept.Field, cell.Field) {
				cells = cells.With(kept)
			}
		}
	}
	e.Cells = cells
	return e
}

// same reports whether two versions come to the same results.
func (e event) same(other event) bool {
	if e.Deleted || other.Deleted {
		return e.Deleted == other.Deleted
	}
	return bytes.Equal(e.OrderID, other.OrderID) && maps.Equal(e.values(), other.values())
}

// values has only the dearest of an order's own lines, since a backup may keep no other, and may hold a version that is
// also read after it.
func (e event) values() map[string]string {
	values := map[string]string{}
	for cell := range e.Cells.All {
		values[string(cell.Field)] = string(cell.Value)
	}
	values[string(tally.Line)] = describeDearest(e.lines(), "", "")
	return values
}

func (e *event) flags() [3]*bool { return [3]*bool{&e.saved, &e.late, &e.open} }

// append packs the event for the sorter's file, which does not outlive the process.
func (e *event) append(dst []byte) []byte {
	var set byte
	for i, flag := range e.flags() {
		if *flag {
			set |= 1 << i
		}
	}
	row := e.Row
	row.Origin = nil
	return row.AppendKeyed(wire.AppendText(wire.AppendNumber(append(dst, set), e.partition), e.Key))
}

func unpack(packed []byte) (e event) {
	from := wire.Reader{Rest: bytes.Clone(packed)}
	set := from.Byte()
	for i, flag := range e.flags() {
		*flag = set>>i&1 != 0
	}
	e.partition = int32(from.Number())
	key := from.Text()
	_ = e.Decode(key, from.Rest) // a row reads what it wrote
	return e
}
