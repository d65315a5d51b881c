package report

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

func expectWords(t *testing.T, out, want string) {
	t.Helper()
	// Other tests hold the layout.
	if got := regexp.MustCompile(`(\s|--+)+`).ReplaceAllString(out, " "); !strings.Contains(got, want) {
		t.Errorf("no %q in:\n%s", want, out)
	}
}

func TestCurrenciesAreKeptApart(t *testing.T) {
	a := order.MustAmount
	mixed := []order.AddressTotal{{Total: a("300"), Orders: 1}, {Currency: "USD", Total: a("8"), Orders: 2}}
	expectWords(t, printed(t,
		[]order.AddressTotal{{Address: "a", Orders: 3, Currencies: mixed}, {Address: "b", Currency: "USD", Total: a("20"), Orders: 1}},
		[]order.MaxCost{{OrderID: "1", GoodsID: "g", Cost: a("3")}, {OrderID: "2", GoodsID: "g", Cost: a("4"), Currency: "USD"}}),
		"Address totals with no currency: 1 address Address Total Orders Paid Refund a 300.00 1 0.00 0.00 Overall 300.00 1 0.00 0.00 "+
			"Address totals in USD: 2 addresses Address Total Orders Paid Refund b 20.00 1 0.00 0.00 a 8.00 2 0.00 0.00 Overall 28.00 3 0.00 0.00 "+
			"Max cost: 2 orders Order Goods Cost Currency 1 g 3.00 - 2 g 4.00 USD ")
}

func TestPeriodsKeepCurrenciesApart(t *testing.T) {
	row := func(day, currency, address, total string) order.DailyTotal {
		return order.DailyTotal{Day: day, Currency: currency, Address: address, Total: order.MustAmount(total), Orders: 1}
	}
	expectWords(t, printed(t, nil, nil, row(order.NoDay, "USD", "a", "7"), row("2024-03-01", "", "a", "300"), row("2024-03-01", "USD", "a", "1"), row("2024-03-01", "USD", "b", "20")),
		"Daily totals in UTC Day Currency Total Orders Paid Refund 2024-03-01 - 300.00 1 0.00 0.00 2024-03-01 USD 21.00 2 0.00 0.00 (none) USD 7.00 1 0.00 0.00 "+
			"Overall - 300.00 1 0.00 0.00 Overall USD 28.00 3 0.00 0.00 ")

	var years []order.DailyTotal
	for day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 2024; day = day.AddDate(0, 0, 1) {
		years = append(years, row(day.Format(time.DateOnly), "EUR", "a", "1"))
	}
	expectWords(t, printed(t, nil, nil, years...), "by month Month Currency Total Orders Paid Refund … 8 earlier (see out/) 2020-09 EUR 30.00 30 ")
	expectWords(t, printed(t, nil, nil, years...), "2023-12 EUR 31.00 31 0.00 0.00 Overall EUR 1461.00 1461 ")
}
