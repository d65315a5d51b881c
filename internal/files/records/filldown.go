package records

import (
	"cmp"
	"fmt"

	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
)

// fillDown gives a row with goods but no order id the id above it, and reports whether it did.
func (t *table) fillDown(row *rows.Row, above *rows.Cell) bool {
	column := t.At[field.OrderID]
	goods := cmp.Or(row.At(t.At[field.GoodsID]).Text, row.At(t.GoodsName).Text)
	switch {
	case row.Line <= t.Header.Line || column >= len(row.Cells) || t.IsSum(row, column):
	case row.Cells[column].Text != "":
		*above = row.Cells[column]
	case goods != "" && !shape.IsTotalWord(goods):
		row.Cells[column] = *above
		return true
	}
	return false
}

// fills watches the runs of rows that are filled down.
type fills struct {
	rows, own    int64 // all, and those with an id of their own
	run, longest int64
	from, worst  int64 // the lines above those runs
}

func (f *fills) add(line int64, filled bool) {
	if f.rows++; !filled {
		f.own, f.run, f.from = f.own+1, 0, line
	} else if f.run++; f.run > f.longest {
		f.longest, f.worst = f.run, f.from
	}
}

// check objects to a run that looks like lost ids: ten rows or more, a tenth of the table, and ten times the other
// orders' mean. Forty rows under one of three single-line orders are such a run.
func (f *fills) check() error {
	if f.longest < 10 || 10*f.longest < f.rows || f.longest*f.own < 10*(f.rows-f.longest) {
		return nil
	}
	return fmt.Errorf("%d rows of %d are filled down into the one order of line %d; if their ids were lost, export the file again", f.longest, f.rows, f.worst)
}
