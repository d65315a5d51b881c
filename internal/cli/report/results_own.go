package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/tally"
)

// appendOwn shows one of the user's own tallies with all its columns, in a table for each currency: its largest rows, or
// its latest if it goes by time.
func (r Results) appendOwn(ctx context.Context, sections []string, result *tally.Table) ([]string, error) {
	currencies, err := rank.All(ctx, r.Source, rank.Selection{Table: result})
	if err != nil {
		return nil, err
	}
	d, figures := result.Tally, rank.Figures(result)
	layout := layoutOf(result.Columns[:len(d.By)], figures)
	var titles []string
	for i, name := range d.By {
		layout[i].Title = table.Harmless(cmp.Or(r.Headers[name], layout[i].Title))
		titles = append(titles, layout[i].Title)
	}
	for _, overall := range currencies {
		chosen := rank.Select(result)
		chosen.Equal[result.CurrencyColumn] = overall.Currency
		rows, count, err := r.ownRows(ctx, chosen)
		if err != nil {
			return nil, err
		}
		t := table.New(layout...)
		if result.Timed && count > maxRows {
			t.Note(fmt.Sprintf("… %d earlier (%s)", count-maxRows, r.Pointer))
		}
		for _, row := range rows {
			t.Add(cellsOf(row.Key, figures, row)...)
		}
		if !result.Timed {
			r.noteRest(t, count)
		}
		t.Rule()
		t.Add(cellsOf(append([]string{"Overall"}, make([]string, len(d.By)-1)...), figures, overall)...)

		title := titleOf(cmp.Or(d.From, "orders")) + " by " + strings.Join(titles, ", ")
		if d.Name != "by" {
			title = d.Name + ": " + title
		}
		if result.Timed {
			title += " (" + table.Harmless(cmp.Or(d.Zone, r.Zone)) + ")"
		}
		title += currencyTitle(overall.Currency, len(currencies))
		sections = append(sections, title+": "+counted(count, "row", "rows")+"\n\n"+t.String())
	}
	return sections, nil
}

// ownRows returns the rows to show, and how many there are in all.
func (r Results) ownRows(ctx context.Context, chosen rank.Selection) (rows []rank.Row, count int, err error) {
	if !chosen.Table.Timed {
		firstAmount := min(1, len(chosen.Table.Tally.Sum)) // the count comes first
		page, err := rank.Open(ctx, r.Source, chosen).Rank(rank.Query{Figure: firstAmount, Descending: true, Limit: maxRows})
		return page.Rows, page.Count, err
	}
	rows, err = rank.All(ctx, r.Source, chosen)
	period := chosen.Table.PeriodColumn()
	slices.SortStableFunc(rows, func(a, b rank.Row) int { return cmp.Compare(a.Key[period], b.Key[period]) })
	return rows[max(0, len(rows)-maxRows):], len(rows), err
}

func currencyTitle(currency string, currencies int) string {
	if currency != "" {
		return " in " + table.Harmless(currency)
	} else if currencies > 1 {
		return " with no currency"
	}
	return ""
}
