// Package report prints results, and what the operator's commands find, for a person at a terminal.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

const (
	maxRows      = 40
	maxTextWidth = 36
)

// Results is a pipeline's results, to be printed.
type Results struct {
	Source rank.Source
	Tables []*tally.Table
	Keys   tally.Keys // how many rows each table has
	Zone   string     // the pipeline's
	// Pointer says how to see the rest of a long result, which is cut and ends with "… and 5 more (pointer)".
	Pointer string
	// Headers has the user's own header for some labels' names.
	Headers map[string]string
}

// Print writes the results that have rows, the built-in tallies first and the user's own last, where the eye is. It writes nothing if one cannot be read.
func (r Results) Print(ctx context.Context, w io.Writer) error {
	var tallies, others, own []string
	for _, result := range r.Tables {
		var err error
		switch {
		case result.Tally == nil:
			others, err = r.appendFirstRows(others, result)
		case result.ID >= tally.FirstOwnID:
			own, err = r.appendOwn(ctx, own, result)
		case result.Timed:
			tallies, err = r.appendPeriods(ctx, tallies, result)
		default:
			tallies, err = r.appendRankings(ctx, tallies, result)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", result.Name, err)
		}
	}
	text := cmp.Or(strings.Join(slices.Concat(tallies, others, own), "\n"), "No orders and no items.\n")
	if _, err := io.WriteString(w, text); err != nil {
		return fmt.Errorf("print the results: %w", err)
	}
	return nil
}

// appendRankings shows a tally's largest rows, in a table for each currency.
func (r Results) appendRankings(ctx context.Context, sections []string, result *tally.Table) ([]string, error) {
	currencies, err := rank.All(ctx, r.Source, rank.Selection{Table: result})
	if err != nil {
		return nil, err
	}
	figures := rank.Figures(result)
	firstAmount := max(0, slices.IndexFunc(figures, func(c tally.Column) bool { return c.Kind == tally.Money }))
	for _, overall := range currencies {
		chosen := rank.Select(result)
		chosen.Equal[result.CurrencyColumn] = overall.Currency
		page, err := rank.Open(ctx, r.Source, chosen).Rank(rank.Query{Figure: firstAmount, Descending: true, Limit: maxRows})
		if err != nil {
			return nil, err
		}
		var keys []tally.Column
		for _, column := range chosen.By {
			keys = append(keys, result.Columns[column])
		}
		t := newTable(keys, figures)
		for _, row := range page.Rows {
			t.Add(cellsOf(row.Key, figures, row)...)
		}
		r.noteRest(t, page.Count)
		t.Rule()
		t.Add(cellsOf(append([]string{"Overall"}, make([]string, len(keys)-1)...), figures, overall)...)

		title := titleOf(result.Name) + currencyTitle(overall.Currency, len(currencies))
		sections = append(sections, title+": "+countedKeys(page.Count, keys)+"\n\n"+t.String())
	}
	return sections, nil
}

// appendFirstRows shows the start of a result that is no tally. Each row names its currency, if any has one.
func (r Results) appendFirstRows(sections []string, result *tally.Table) ([]string, error) {
	var rows [][]string
	var unreadable error
	columns := result.Columns
	err := r.Source.Scan(result, "", func(_, value []byte) bool {
		var cells [][]byte
		if cells, unreadable = result.Cells(nil, value); unreadable != nil {
			return false
		}
		var row []string
		for i, column := range result.Columns {
			if row = append(row, string(cells[i])); column.Kind == tally.Money {
				row[i] = withCents(row[i])
			}
		}
		currency := result.Currency(value)
		if currency != "" {
			columns = append(slices.Clip(result.Columns), tally.Column{Name: "currency"})
		}
		rows = append(rows, append(row, cmp.Or(currency, "-")))
		return len(rows) < maxRows
	})
	if err = cmp.Or(err, unreadable); err != nil || len(rows) == 0 {
		return sections, err
	}
	t, count := newTable(columns), int(r.Keys[result.Counted])
	for _, row := range rows {
		t.Add(row[:len(columns)]...)
	}
	r.noteRest(t, count)
	return append(sections, titleOf(result.Name)+": "+countedKeys(count, columns[:result.KeyColumns])+"\n\n"+t.String()), nil
}

func newTable(columns ...[]tally.Column) *table.Table { return table.New(layoutOf(columns...)...) }

func layoutOf(columns ...[]tally.Column) []table.Column {
	var layout []table.Column
	for _, column := range slices.Concat(columns...) {
		next := table.Column{Title: titleOf(column.Name)}
		switch column.Kind {
		case tally.Text:
			next.MaxWidth = maxTextWidth
		case tally.Money:
			next.Align = table.Point
		case tally.Count:
			next.Align = table.Right
		}
		layout = append(layout, next)
	}
	return layout
}

func cellsOf(texts []string, figures []tally.Column, row rank.Row) []string {
	cells := slices.Clone(texts)
	for i, column := range figures {
		if column.Kind == tally.Money && column.Name != "quantity" {
			cells = append(cells, Cents(row.Figures[i]))
		} else {
			cells = append(cells, row.Figures[i].String())
		}
	}
	return cells
}

// wordsOf turns a name such as max-cost or order_id into words: max cost, order.
func wordsOf(name string) string {
	return strings.NewReplacer("-", " ", "_", " ").Replace(strings.TrimSuffix(name, "_id"))
}

func titleOf(name string) string { return strings.ToUpper(name[:1]) + wordsOf(name)[1:] }

// countedKeys counts rows by the name of their one key column, as in "3 addresses".
func countedKeys(n int, keys []tally.Column) string {
	noun := "row"
	if len(keys) == 1 {
		noun = wordsOf(keys[0].Name)
	}
	if strings.HasSuffix(noun, "s") {
		return counted(n, noun, noun+"es")
	}
	return counted(n, noun, noun+"s")
}

func (r Results) noteRest(t *table.Table, count int) {
	if count > maxRows {
		t.Note(fmt.Sprintf("… and %d more (%s)", count-maxRows, r.Pointer))
	}
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// Cents prints an amount with at least two decimals. It never rounds.
func Cents(a order.Amount) string { return withCents(a.String()) }

func withCents(amount string) string {
	whole, fraction, _ := strings.Cut(amount, ".")
	return whole + "." + fraction + "00"[min(len(fraction), 2):]
}
