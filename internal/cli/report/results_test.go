package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/memresults"
	"github.com/ordertally/ordertally/pkg/order"
)

func resultsOf(source *memresults.Source, costs int) Results {
	tables := []*tally.Table{tally.MaxCost, tally.AddressTotals, tally.DailyTotals}
	return Results{source, tables, tally.Keys{tally.MaxCost.Counted: int64(costs)}, "UTC", "see out/", nil}
}

func printed(t *testing.T, totals []order.AddressTotal, costs []order.MaxCost, days ...order.DailyTotal) string {
	t.Helper()
	var source memresults.Source
	for _, row := range totals {
		source.Add(tally.AddressTotals, row.Address, row.AppendJSON(nil))
	}
	for _, row := range costs {
		source.Add(tally.MaxCost, row.OrderID, row.AppendJSON(nil))
	}
	for _, row := range days {
		source.Add(tally.DailyTotals, row.Key(), row.AppendJSON(nil))
	}
	var out strings.Builder
	if err := resultsOf(&source, len(costs)).Print(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPrint(t *testing.T) {
	a := order.MustAmount
	got := printed(t, []order.AddressTotal{
		{Address: "a\x1b[2J\n\u202eb", Total: a("-5"), Orders: 1},
		{Address: "上海", Total: a("544907.6"), Orders: 3353, Paid: a("21"), Refund: a("0.5")},
		{Address: strings.Repeat("新疆", 20), Total: a("0.125"), Orders: 2},
	}, []order.MaxCost{{OrderID: "订单1", GoodsID: "Pdt_01", Cost: a("222.8")}})
	const want = `Address totals: 3 addresses

Address                                   Total  Orders   Paid  Refund
-----------------------------------  ----------  ------  -----  ------
上海                                 544907.60     3353  21.00    0.50
新疆新疆新疆新疆新疆新疆新疆新疆新…       0.125       2   0.00    0.00
a\x1b[2J\n\u202eb                        -5.00        1   0.00    0.00
-----------------------------------  ----------  ------  -----  ------
Overall                              544902.725    3356  21.00    0.50

Max cost: 1 order

Order  Goods     Cost
-----  ------  ------
订单1  Pdt_01  222.80
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLongResultsAreCut(t *testing.T) {
	var totals []order.AddressTotal
	var costs []order.MaxCost
	for i := range 100 {
		amount := order.MustAmount(fmt.Sprint(i * 37 % 100)) // each of 0 to 99 once
		totals = append(totals, order.AddressTotal{Address: fmt.Sprintf("a%02d", i), Total: amount, Orders: 1})
		costs = append(costs, order.MaxCost{OrderID: fmt.Sprintf("o%02d", i), GoodsID: "g"})
	}
	lines := strings.Split(printed(t, totals, nil), "\n")[4:]
	for i, line := range lines[:40] {
		if strings.Fields(line)[1] != fmt.Sprintf("%d.00", 99-i) {
			t.Errorf("row %d is %q", i, line)
		}
	}
	if lines[40] != "… and 60 more (see out/)" || !strings.HasPrefix(lines[42], "Overall  4950.00     100") || len(lines) != 44 {
		t.Errorf("the table ends with %q", lines[40:])
	}
	for n, end := range map[int]string{40: "o39    g      0.00\n", 41: "o39    g      0.00\n… and 1 more (see out/)\n"} {
		if got := printed(t, nil, costs[:n]); !strings.HasPrefix(got, "Max cost") || !strings.HasSuffix(got, end) {
			t.Errorf("%d rows print as\n%s", n, got)
		}
	}
}

func TestNothingToPrint(t *testing.T) {
	if got := printed(t, nil, nil); got != "No orders and no items.\n" {
		t.Errorf("got %q", got)
	}
}

func TestUnreadableResultPrintsNothing(t *testing.T) {
	var source memresults.Source
	source.Add(tally.MaxCost, "1", order.MaxCost{OrderID: "1", GoodsID: "g"}.AppendJSON(nil))
	source.Add(tally.AddressTotals, "a", []byte("{"))
	var out strings.Builder
	if err := resultsOf(&source, 1).Print(t.Context(), &out); err == nil || out.Len() > 0 {
		t.Errorf("got %v and %q", err, out.String())
	}
}
