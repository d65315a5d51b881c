package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/ordertally/ordertally/internal/files/rows"
)

// try reads a table's sample as a run with more flags would. It reads well if it is not refused, and at most one row
// in ten is bad.
func (t *table) try(sample []rows.Row, flags []flag) (doubts []*question, err error) {
	s, err := t.settings.with(flags).parse()
	if err != nil {
		return nil, err
	}
	s.itemsMakeOrders = t.settings.itemsMakeOrders
	tried := &table{name: t.name, settings: s, split: replay(sample)}
	if found, err := tried.prepare([]byte{t.separator}); !found || err != nil {
		return nil, cmp.Or(err, errors.New("it has no rows"))
	}
	b := newBatch(s)
	b.parts = []part{{name: t.name, reader: tried, table: tried}}
	if err := tried.survey(b.ids); err != nil {
		return nil, err
	}
	b.ids.finish()
	if err := tried.group(b.ids); err != nil {
		return nil, err
	}
	var count rowCount
	err = tried.read(b.newPass(count.add))
	switch {
	case err != nil && !errors.Is(err, errEnough):
		return nil, err
	case !t.settings.FillDown && tried.overfilled != nil:
		return nil, tried.overfilled
	case count.good == 0 || 9*count.bad > count.good:
		return tried.doubts, fmt.Errorf("%d of the first %d rows cannot be read, such as %w", count.bad, count.good+count.bad, cmp.Or(count.first, errors.New("a table with all rows skipped")))
	}
	return tried.doubts, nil
}

// replay stands in for the splitting of a file.
func replay(sample []rows.Row) func(byte) iter.Seq2[*rows.Row, error] {
	return func(byte) iter.Seq2[*rows.Row, error] {
		return func(yield func(*rows.Row, error) bool) {
			for _, row := range sample {
				if row.Cells = slices.Clone(row.Cells); !yield(&row, nil) {
					return
				}
			}
		}
	}
}
