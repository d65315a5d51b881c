package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/tally"
)

// appendPeriods shows the latest periods of a tally that goes by time, then the orders that are in none, then the sums
// of each currency. More days than fit are shown by month.
func (r Results) appendPeriods(ctx context.Context, sections []string, result *tally.Table) ([]string, error) {
	all, err := rank.All(ctx, r.Source, rank.Selection{Table: result, By: []int{result.PeriodColumn()}})
	if err != nil || len(all) == 0 {
		return sections, err
	}
	undated := 0 // they sort first
	for undated < len(all) && all[undated].Key[0] == tally.None {
		undated++
	}
	dated, unit := all[undated:], result.Columns[result.PeriodColumn()]
	title := titleOf(result.Name) + " in " + table.Harmless(cmp.Or(result.Tally.Zone, r.Zone))
	if unit.Name == "day" && len(dated) > maxRows {
		title, unit.Name = title+", by month", "month"
		dated = sumsBy(dated, func(day string) string { return day[:len("2006-01")] })
	}

	figures := rank.Figures(result)
	t := newTable([]tally.Column{unit, result.Columns[result.CurrencyColumn]}, figures)
	add := func(rows []rank.Row) {
		for _, row := range rows {
			t.Add(cellsOf([]string{row.Key[0], cmp.Or(row.Currency, "-")}, figures, row)...)
		}
	}
	earlier := max(0, len(dated)-maxRows)
	if earlier > 0 {
		t.Note(fmt.Sprintf("… %d earlier (%s)", earlier, r.Pointer))
	}
	add(dated[earlier:])
	add(all[:undated])
	t.Rule()
	add(sumsBy(all, func(string) string { return "Overall" }))
	return append(sections, title+"\n\n"+t.String()), nil
}

// sumsBy adds up the rows whose periods get the same name, each currency apart.
func sumsBy(rows []rank.Row, rename func(period string) string) []rank.Row {
	sums := map[[2]string]rank.Row{}
	for _, row := range rows {
		name := rename(row.Key[0])
		key := [2]string{name, row.Currency}
		sum := rank.Row{Key: []string{name}, Currency: row.Currency, Figures: sums[key].Figures}
		sum.Add(row.Figures)
		sums[key] = sum
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b rank.Row) int {
		return cmp.Or(cmp.Compare(a.Key[0], b.Key[0]), cmp.Compare(a.Currency, b.Currency))
	})
}
