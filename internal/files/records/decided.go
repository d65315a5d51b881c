package records

import (
	"maps"
	"slices"
	"strconv"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
)

// Reading is the columns that a file or a sheet is read from.
type Reading struct {
	Name    string
	Columns map[string]string // by field, as --column spells both
	Headers []string          // nil for JSON
	Layout  string            // the known layout that it follows, if any
}

// Readings leaves out JSON that has the product's own names, or a source file.
func (b *Batch) Readings() (all []Reading) {
	for _, p := range b.parts {
		if t := p.table; t != nil {
			r := Reading{Name: p.name, Columns: map[string]string{}, Headers: t.Headers, Layout: t.Layout}
			for f := range field.Count {
				if column := t.At[f]; column != mapping.None {
					header := t.Headers[column]
					if header == "" || slices.Index(t.Headers, header) != column {
						header = strconv.Itoa(column + 1)
					}
					r.Columns[f.String()] = header
				}
			}
			all = append(all, r)
		} else if j := p.json(); j.mapped != nil && !j.mapped.fromFile {
			all = append(all, Reading{Name: p.name, Columns: j.mapped.paths()})
		}
	}
	return all
}

// Shown returns the decimal mark and the date order that the tables' cells prove, as the flags spell them. One is blank
// if nothing proves it or columns differ: to fix it on no evidence would misread a later file in silence.
func (b *Batch) Shown() (decimal, dateOrder string, err error) {
	decimals, orders := map[string]bool{}, map[string]bool{}
	for _, p := range b.parts {
		t := p.table
		if t == nil {
			continue
		}
		for _, f := range field.Times {
			for _, name := range []string{"dmy", "mdy"} {
				if t.Has(f) && t.orders[f] == dateOrders[name] {
					orders[name] = true
				}
			}
		}
		for row, err := range t.split(t.Separator) {
			if err != nil {
				return "", "", err
			}
			for _, f := range field.Amounts {
				c := row.At(t.At[f])
				_, _, pointErr := cell.Amount(c.Text, cell.Point)
				_, _, commaErr := cell.Amount(c.Text, cell.Comma)
				switch {
				case c.Number || row.Line <= t.Header.Line:
				case t.marks[f] == cell.Comma && commaErr == nil && pointErr != nil:
					decimals["comma"] = true
				case t.marks[f] != cell.Comma && pointErr == nil && commaErr != nil:
					decimals["point"] = true
				}
			}
		}
	}
	sole := func(set map[string]bool) string {
		if len(set) != 1 {
			return ""
		}
		return slices.Collect(maps.Keys(set))[0]
	}
	return sole(decimals), sole(orders), nil
}
