package tally

import (
	"bytes"
	"slices"
	"time"
)

// A tally of lines takes out an order's lines as they were, and puts them in as they are. For an order whose parts are
// stored apart, that is only the lines that have changed, unless the order has changed in a way that moves them all.

// itemMark begins the key of a part that is an item with a lineId. The key of a table's row begins with a digit.
const itemMark = '#'

func (r *Row) isKnownItem() bool { return r.Section == Lines && len(r.Key) > 0 && r.Key[0] == itemMark }

// applyKnownItem is applyItem in a pipeline that keeps every line. It appends the changes to the order's keyed parts.
// The order's one part in Items then only keeps the newest time.
func (f *Fold) applyKnownItem(o *record, next *Row, keyed []Row) (_ []Row, err error) {
	var newest time.Time
	if items, _ := o.section(Items); len(items) > 0 {
		newest = items[0].UpdatedAt
	}
	timed := !next.UpdatedAt.IsZero()
	if timed && !newest.IsZero() && next.UpdatedAt.Before(newest) {
		f.changes.Counts.Stale++
		return keyed, nil
	}
	if next.Deleted || next.Replaces || timed && !next.UpdatedAt.Equal(newest) {
		keyed = slices.DeleteFunc(keyed, func(part Row) bool { return part.isKnownItem() })
		forget := func(part *Row) {
			if part.isKnownItem() {
				keyed = append(keyed, Row{Section: Lines, Key: bytes.Clone(part.Key), Deleted: true})
			}
		}
		for i := range o.parts {
			forget(&o.parts[i])
		}
		if o.apart > 0 {
			err = f.eachApart(o, nil, forget)
		}
	}
	if timed {
		o.parts = put(o.parts, &Row{Section: Items, Deleted: true, UpdatedAt: next.UpdatedAt})
	}
	if !next.Deleted {
		keyed = append(keyed, Row{Section: Lines, Key: append([]byte{itemMark}, next.Cells.Get(LineID)...), Cells: next.Cells})
	}
	return keyed, err
}

// countLine puts a row into some tallies of lines, or takes it out, if it is a line that counts.
func (f *Fold) countLine(in tallySet, o *values, part *Row, sign int64) {
	if part.Section == Lines && !part.Deleted && (o.counts || !f.config.LinesNeedOrder) {
		f.count(in, o, part.Cells, sign)
	}
}

// countHeldLines is countLine for the order's own lines, and for those that its record holds.
func (f *Fold) countHeldLines(in tallySet, o *record, v *values, sign int64) {
	if in &= f.ofLines; in == 0 {
		return
	}
	if v.lines > 0 {
		for cell := range v.cells.All {
			if cell.Is(Line) {
				f.count(in, v, cell.Value, sign)
			}
		}
	}
	for i := 0; i < len(o.parts) && o.apart == 0; i++ {
		f.countLine(in, v, &o.parts[i], sign)
	}
}

// countLinesApart changes the tallies for the lines in Parts. Was and is are the tallies that have the order before the
// step and after it.
func (f *Fold) countLinesApart(was, is tallySet, o *record, before, after *values) error {
	was, is = was&f.ofLines, is&f.ofLines
	for i := range f.left {
		f.countLine(was, before, &f.left[i], -1)
	}
	for i := range f.came {
		f.countLine(is, after, &f.came[i], +1)
	}
	if f.linesStay(is, before, after) {
		was, is = 0, is&^was
	}
	if o.apart == 0 || is == 0 {
		return nil
	}
	return f.eachApart(o, f.came, func(part *Row) {
		f.countLine(was, before, part, -1)
		f.countLine(is, after, part, +1)
	})
}

// linesStay reports whether an order gives its lines the same values as before, for some tallies.
func (f *Fold) linesStay(in tallySet, before, after *values) bool {
	differs := func(by dimension) bool { return !bytes.Equal(before.get(by.field), after.get(by.field)) }
	for i, t := range f.config.Tallies {
		if in&(1<<i) != 0 && slices.ContainsFunc(t.by, differs) {
			return false
		}
	}
	return before.counts == after.counts && bytes.Equal(before.offsets, after.offsets) && !differs(dimension{field: Currency})
}
