package rank

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// heldGroups is how many groups are summed in memory. The rows of any others are sorted in a temporary file.
const heldGroups = 1 << 15

// Row is the figures of one group, in one currency.
type Row struct {
	Key      []string // in the order of the selection's By
	Currency string
	Figures  []order.Amount // in the order of [Figures]
}

// Add adds figures of the same currency to the row's.
func (r *Row) Add(figures []order.Amount) {
	if r.Figures == nil {
		r.Figures = make([]order.Amount, len(figures))
	}
	for i, figure := range figures {
		r.Figures[i] = r.Figures[i].Add(figure)
	}
}

// Sums passes a selection's groups to visit, in order of key and then of currency, until that fails. A row's slices are
// valid until the next row.
func Sums(ctx context.Context, source Source, s Selection, visit func(Row) error) error {
	if s.Table.KeyColumns > 1 || !slices.Equal(s.By, []int{0}) {
		return regroup(ctx, source, s, visit)
	}
	row := Row{Key: make([]string, 1)} // the stored rows are the groups, and in order
	return s.scan(source, func(cells [][]byte) (err error) {
		if row.Figures, err = appendFigures(row.Figures[:0], s.Table, cells); err != nil {
			return err
		} else if err = ctx.Err(); err != nil {
			return err
		}
		row.Key[0], row.Currency = string(cells[0]), string(cells[s.Table.CurrencyColumn])
		return visit(row)
	})
}

func appendFigures(dst []order.Amount, table *tally.Table, cells [][]byte) ([]order.Amount, error) {
	for i, column := range table.Columns {
		if column.Kind != tally.Text {
			dst = append(dst, order.Amount{})
			if err := dst[len(dst)-1].UnmarshalText(cells[i]); err != nil {
				return dst, err
			}
		}
	}
	return dst, nil
}

// regroup is Sums for groups that the stored order does not keep together.
func regroup(ctx context.Context, source Source, s Selection, visit func(Row) error) error {
	sorter := spill.Sorter{Dir: s.Scratch}
	defer sorter.Close()
	held, columns := map[string]*Row{}, append(slices.Clone(s.By), s.Table.CurrencyColumn)
	var key, text []byte
	var figures []order.Amount
	spillRow := func(key string, figures []order.Amount) {
		text = text[:0]
		for _, figure := range figures {
			text, _ = figure.AppendText(text) // never fails
			text = append(text, ' ')
		}
		sorter.Add(key, text)
	}
	err := s.scan(source, func(cells [][]byte) (err error) {
		if figures, err = appendFigures(figures[:0], s.Table, cells); err != nil {
			return err
		}
		key = appendGroupKey(key[:0], cells, columns)
		if sum := held[string(key)]; sum != nil {
			sum.Add(figures)
		} else if len(held) < heldGroups {
			held[string(key)] = &Row{Figures: slices.Clone(figures)}
		} else {
			spillRow(string(key), figures)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}

	var values []string
	emit := func(key string, figures []order.Amount) error {
		values = splitGroupKey(values[:0], key)
		return visit(Row{values[:len(s.By)], values[len(s.By)], figures})
	}
	if len(held) < heldGroups {
		for _, key := range slices.Sorted(maps.Keys(held)) {
			if err := emit(key, held[key].Figures); err != nil {
				return err
			}
		}
		return nil
	}
	for key, sum := range held {
		spillRow(key, sum.Figures)
	}
	return sorter.Groups(ctx, func(_, _ int64) {}, func(key string, rows iter.Seq[[]byte]) error {
		clear(figures)
		for rest := range rows {
			for i := range figures {
				var figure order.Amount
				text, rest, _ = bytes.Cut(rest, []byte(" "))
				if err := figure.UnmarshalText(text); err != nil {
					return err
				}
				figures[i] = figures[i].Add(figure)
			}
		}
		return emit(key, figures)
	})
}

// appendGroupKey joins cells so that keys sort as their cells do. A zero ends each cell, and the cell's own bytes are
// raised by one. That cannot overflow, since UTF-8 has no byte 0xff.
func appendGroupKey(dst []byte, cells [][]byte, columns []int) []byte {
	for _, column := range columns {
		for _, b := range cells[column] {
			dst = append(dst, b+1)
		}
		dst = append(dst, 0)
	}
	return dst
}

func splitGroupKey(dst []string, key string) []string {
	value := make([]byte, 0, 128)
	for _, b := range []byte(key) {
		if b == 0 {
			dst, value = append(dst, string(value)), value[:0]
		} else {
			value = append(value, b-1)
		}
	}
	return dst
}

// All returns the groups of a selection that has few, as Sums yields them.
func All(ctx context.Context, source Source, s Selection) (rows []Row, err error) {
	err = Sums(ctx, source, s, func(row Row) error {
		rows = append(rows, Row{slices.Clone(row.Key), row.Currency, slices.Clone(row.Figures)})
		return nil
	})
	return rows, err
}
