package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/tally"
)

// expected describes a key of a result, or says why it cannot be compared.
type expected struct {
	value  string
	open   string // an order that leaves the key open
	moving bool
}

// maxCost takes the order's current version, and each of its other rows.
func maxCost(id string, plan tally.Plan, head outcome, rows []outcome) (want expected) {
	var lines []line
	var currency string
	if head.Counts() {
		currency = string(head.Cells.Get(tally.Currency))
	}
	matters := func(e event) bool {
		return e.Cells.Has(tally.Line) || len(rows) > 0 && (plan.LinesNeedOrder || e.Cells.Has(tally.Currency))
	}
	if slices.ContainsFunc(head.events, matters) {
		rows = append(rows, head)
	}
	for _, o := range rows {
		if want.moving = want.moving || o.moving(); !o.certain {
			want.open = id
		}
		if !o.Counts() || plan.LinesNeedOrder && !head.Counts() {
			continue
		}
		for _, l := range o.lines() {
			if o.Section != tally.Items {
				l.currency = cmp.Or(l.currency, currency)
			}
			lines = append(lines, l)
		}
	}
	want.value = describeDearest(lines, currency, plan.Currency)
	return want
}

// describeDearest compares the lines in the order's currency, or else those in the first that any of them names.
func describeDearest(lines []line, ofOrder, ofPipeline string) string {
	if len(lines) == 0 {
		return ""
	}
	var named []string
	for _, l := range lines {
		if l.currency != "" {
			named = append(named, l.currency)
		}
	}
	currency := ofPipeline
	if slices.Contains(named, ofOrder) {
		currency = ofOrder
	} else if len(named) > 0 {
		currency = slices.Min(named)
	}
	lines = slices.DeleteFunc(lines, func(l line) bool { return l.currency != "" && l.currency != currency })
	dearest := slices.MaxFunc(lines, func(a, b line) int { return cmp.Or(a.cost.Cmp(b.cost), strings.Compare(b.goods, a.goods)) })
	return describeCost(dearest.goods, dearest.cost.String(), currency)
}

func describeCost(goods, cost, currency string) string {
	return strings.TrimSpace(strconv.Quote(goods) + " at " + cost + " " + currency)
}

// describeSums takes a group's count in one currency, and then each of its sums.
func describeSums(t *tally.Table, currency string, figures []string) string {
	text := figures[0] + " " + cmp.Or(t.Tally.From, "orders")
	if currency != "" {
		text += " in " + currency
	}
	for i, name := range t.Tally.Sum {
		text += ", " + name + " " + figures[i+1]
	}
	return text
}

// describeStored describes a record of a result's topic, as the others describe what it should be.
func describeStored(t *tally.Table, key, value []byte) string {
	if value == nil {
		return ""
	} else if t.Check(key, value) != nil {
		return fmt.Sprintf("unreadable: %.200q", value)
	}
	cells, _ := t.Cells(nil, value) // it has just been checked
	if t.Tally == nil {
		return describeCost(string(cells[1]), string(cells[2]), t.Currency(value))
	}
	var currencies []string
	for row := range slices.Chunk(cells, len(t.Columns)) {
		figures := []string{""}
		for i, column := range t.Columns {
			switch column.Kind {
			case tally.Count:
				figures[0] = string(row[i])
			case tally.Money:
				figures = append(figures, string(row[i]))
			}
		}
		currencies = append(currencies, describeSums(t, string(row[t.CurrencyColumn]), figures))
	}
	return strings.Join(currencies, "; ")
}
