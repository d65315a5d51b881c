package records

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// filtered judges a row by its own cells. One that is blank under --only is left to leftOut.
func (t *table) filtered(row *rows.Row) verdict {
	for _, f := range t.Filters {
		if f.Drops(row) {
			return verdict{skipped: f.Flag, byFlag: true}
		} else if cell.Garbled(row.At(f.Index).Text) {
			return verdict{err: fmt.Errorf("%s %w", t.Label(f.Index), cell.ErrGarbled)}
		}
	}
	return verdict{}
}

// leftOut says why a row with a blank cell is skipped, if it is. Many exports have an order's status on its first row
// alone, so such a row goes the way of the earlier one. With no earlier one it fails --only. The group may be nil.
func (t *table) leftOut(g *group, row *rows.Row) string {
	if g != nil && g.skipped != 0 && g.skipped < row.Line && !slices.ContainsFunc(t.Filters, func(f mapping.Filter) bool { return row.At(f.Index).Text != "" }) {
		return "a line of a skipped order"
	}
	for _, f := range t.Filters {
		if f.Only && !t.Partial && !f.Matches(cell.Text(row.At(f.Index).Text)) && (g == nil || cmp.Or(g.kept, row.Line) >= row.Line) {
			return f.Flag
		}
	}
	return ""
}
