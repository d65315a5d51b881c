package tally

import (
	"bytes"
	"slices"

	"github.com/ordertally/ordertally/pkg/order"
)

// A summary is a few parts that give the same order and the same max cost as all of its parts would:
//
//   - of the lines, a copy of the dearest in each currency;
//   - of each join, one part with no key that has the sums of the amounts and the number of rows, and a copy of the text
//     of each row that has the greatest key for some field.

var one = order.MustAmount("1")

// summarize adds a part to a summary, which shares no memory with it afterwards.
func (f *Fold) summarize(parts []Row, part *Row) []Row {
	if part.Section == Lines {
		if f.rival(parts, part) < 0 {
			return parts
		}
		return f.keepIfDearest(parts, &Row{Section: Lines, Key: bytes.Clone(part.Key), Cells: slices.Clone(part.Cells)})
	}
	parts, _ = addAmounts(parts, part, order.Amount.Add)
	parts = put(parts, &Row{Section: part.Section, Key: bytes.Clone(part.Key), Cells: part.Cells.where(isText)})
	copies, start := (&record{parts: parts}).section(part.Section)
	for i := len(copies) - 1; i > 0; i-- { // the first has the sums
		if !decidesText(&copies[i], copies) {
			parts = slices.Delete(parts, start+i, start+i+1)
			copies = copies[:len(copies)-1]
		}
	}
	return parts
}

// withdraw takes a part out of a summary, ahead of its next version. It reports whether what is left is still known to
// be right without a look at the other parts.
func (f *Fold) withdraw(parts []Row, old, next *Row) (_ []Row, known bool) {
	known = true
	if old.Section != Lines {
		parts, known = addAmounts(parts, old, order.Amount.Sub)
		known = known || !next.Deleted && hasEach(next.Cells, old.Cells)
	}
	place, copied := find(parts, old)
	switch {
	case !copied:
		return parts, known
	case next.Deleted:
		return parts, false
	case old.Section == Lines:
		known = bytes.Equal(f.currencyOf(old.Cells), f.currencyOf(next.Cells)) && !Dearer(old.Cells, next.Cells)
	default:
		known = known && hasEach(next.Cells, parts[place].Cells)
	}
	return slices.Delete(parts, place, place+1), known
}

// addAmounts adds a joined row to the sums of its section, or subtracts it. It reports whether each sum that it has
// changed is other than 0: one that is 0 may no longer have any row behind it.
func addAmounts(parts []Row, row *Row, combine func(a, b order.Amount) order.Amount) (_ []Row, noneZero bool) {
	sums := Row{Section: row.Section}
	var before Cells
	if place, found := find(parts, &sums); found {
		before = parts[place].Cells
	}
	rows := combine(before.Amount(rowCount), one)
	sums.Cells, sums.Deleted, noneZero = sums.Cells.WithAmount(rowCount, rows), rows.IsZero(), true
	for cell := range before.All {
		if _, changes := row.Cells.like(&cell); !changes && !cell.Is(rowCount) {
			sums.Cells = sums.Cells.With(cell)
		}
	}
	for cell := range row.Cells.All {
		if !isText(&cell) {
			earlier, _ := before.like(&cell)
			sum := combine(amountOf(earlier), amountOf(cell.Value))
			sums.Cells, noneZero = sums.Cells.WithRanked(Field(cell.Field), cell.Rank, sum), noneZero && !sum.IsZero()
		}
	}
	return put(parts, &sums), noneZero
}

func isText(cell *Cell) bool { return !holdsAmount(cell.Field[0]) }

// like returns the value of the cell that has another's field and rank.
func (c Cells) like(other *Cell) (value []byte, found bool) {
	for cell := range c.All {
		if cell.Rank == other.Rank && bytes.Equal(cell.Field, other.Field) {
			return cell.Value, true
		}
	}
	return nil, false
}

// hasEach reports whether some cells have one like each of the others.
func hasEach(cells, others Cells) bool {
	for cell := range others.All {
		if _, found := cells.like(&cell); !found {
			return false
		}
	}
	return true
}

// decidesText reports whether a row has a cell that no row with a greater key has.
func decidesText(row *Row, rows []Row) bool {
	for cell := range row.Cells.All {
		if !slices.ContainsFunc(rows, func(other Row) bool {
			_, found := other.Cells.like(&cell)
			return found && CompareKeys(other.Key, row.Key) > 0
		}) {
			return true
		}
	}
	return false
}
