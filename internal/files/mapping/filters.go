package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// filter is a --skip, or all the --only flags of one column, in a table that has the column.
type filter struct {
	*choice
	index int
}

// parseFilters reads the values of --skip or --only.
func (s *settings) parseFilters(name string, pairs []string) error {
	for _, pair := range pairs {
		column, value, ok := strings.Cut(pair, "=")
		if !ok || column == "" {
			return fmt.Errorf("%s %q is not COLUMN=VALUE", name, pair)
		}
		c := &choice{flag: name + " " + pair, column: strings.TrimSpace(column), values: []string{cell.Text(strings.TrimSpace(value))}, only: name == "--only"}
		if cell.Dashes(c.values[0]) {
			c.values[0] = ""
		}
		if i := slices.IndexFunc(s.filters, func(f *choice) bool { return f.only && strings.EqualFold(f.column, c.column) }); i >= 0 {
			s.filters[i].flag, s.filters[i].values = s.filters[i].flag+" "+c.flag, append(s.filters[i].values, c.values...)
		} else {
			s.filters = append(s.filters, c)
		}
	}
	return nil
}

func (f filter) matches(text string) bool {
	return slices.ContainsFunc(f.values, func(value string) bool { return strings.EqualFold(text, value) })
}

// filtered judges a row by its own cells. One that is blank under --only is left to leftOut.
func (t *table) filtered(row *rows.Row) verdict {
	for _, f := range t.filters {
		switch text := cell.Text(row.At(f.index).Text); {
		case f.matches(text) && !f.only:
			return verdict{skipped: f.flag, byFlag: true}
		case cell.Garbled(text):
			return verdict{err: fmt.Errorf("%s %w", t.label(f.index), errGarbled)}
		case f.only && text != "" && !f.matches(text):
			return verdict{skipped: f.flag, byFlag: true}
		}
	}
	return verdict{}
}

// leftOut says why a row with a blank cell is skipped, if it is. Many exports have an order's status on its first row
// alone, so such a row goes the way of the earlier one. With no earlier one it fails --only. The group may be nil.
func (t *table) leftOut(g *group, row *rows.Row) string {
	if g != nil && g.skipped != 0 && g.skipped < row.Line && !slices.ContainsFunc(t.filters, func(f filter) bool { return row.At(f.index).Text != "" }) {
		return "a line of a skipped order"
	}
	for _, f := range t.filters {
		if f.only && !f.matches(cell.Text(row.At(f.index).Text)) && (g == nil || cmp.Or(g.kept, row.Line) >= row.Line) {
			return f.flag
		}
	}
	return ""
}
