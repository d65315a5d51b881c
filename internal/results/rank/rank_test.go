package rank

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/memresults"
	"github.com/ordertally/ordertally/pkg/order"
)

// The columns of the daily totals.
const day, currency, address = 0, 1, 2

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func amountOf(n int64) order.Amount { return order.MustAmount(fmt.Sprint(n)) }

func TestEveryPageEqualsAFullSort(t *testing.T) {
	random, source := rand.New(rand.NewPCG(5, 6)), &memresults.Source{}
	edges := []string{"0", "0.000001", "0.0000001", "-0.0000001", "999999999999.999999", "-999999999999.5", "1000000000000", "-123456789012345678.01"}
	var all []Row
	for i := range 2*blockRows + 50 {
		row := order.AddressTotal{
			Address: fmt.Sprintf("%05d", i) + []string{"", "Ab", "aB上", "ΟΔΟΣ", "Οδος", "İȺß😀"}[random.IntN(6)],
			Total:   amountOf(random.Int64N(900) - 50), Orders: 1 + random.Int64N(9),
			Paid: order.MustAmount("999999999999.99"), Refund: order.MustAmount(edges[i%len(edges)]), // their sums outgrow an int64
		}
		source.Add(tally.AddressTotals, row.Address, row.AppendJSON(nil))
		all = append(all, Row{Key: []string{row.Address}, Figures: []order.Amount{row.Total, amountOf(row.Orders), row.Paid, row.Refund}})
	}
	chosen := Select(tally.AddressTotals)
	loaded, err := Load(t.Context(), source, chosen, 1<<20)
	check(t, err)
	for part, spellings := range map[string][]string{"": {""}, "AB": {"Ab", "aB"}, "οδος": {"ΟΔΟΣ", "Οδος"}, "0010": {"0010"}, "上0": {"上0"}} {
		want := slices.DeleteFunc(slices.Clone(all), func(row Row) bool {
			return !slices.ContainsFunc(spellings, func(s string) bool { return strings.Contains(row.Key[0], s) })
		})
		sum := Row{Figures: make([]order.Amount, 4)}
		for _, row := range want {
			sum.Add(row.Figures)
		}
		for _, q := range []Query{{Descending: true}, {Figure: 1}, {Figure: 3}, {Figure: 3, Descending: true}, {Figure: ByKey, Descending: true}} {
			slices.SortFunc(want, func(a, b Row) int {
				sign := strings.Compare(a.Key[0], b.Key[0])
				tie := sign
				if q.Figure != ByKey {
					sign = a.Figures[q.Figure].Cmp(b.Figures[q.Figure])
				}
				if q.Descending {
					sign = -sign
				}
				return cmp.Or(sign, tie)
			})
			for _, q.Offset = range []int{0, random.IntN(len(want) + 1), max(0, len(want)-3), len(want) + 1} {
				q.Search, q.Limit = part, 1+random.IntN(100)
				listing := []*Listing{loaded, loaded, Open(t.Context(), source, chosen)}[random.IntN(3)]
				got, err := listing.rank(q, []int{2500, deepest}[random.IntN(2)])
				check(t, err)
				if fmt.Sprint(got) != fmt.Sprint(Page{want[min(q.Offset, len(want)):min(q.Offset+q.Limit, len(want))], len(want), sum}) {
					t.Errorf("%+v: the rows, their count or their sums differ", q)
				}
			}
		}
	}
	if _, err := Load(t.Context(), source, chosen, 1000); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a listing outgrew its limit, with error %v", err)
	}
}

func TestSumsEqualANaiveFold(t *testing.T) {
	random, source := rand.New(rand.NewPCG(1, 2)), &memresults.Source{}
	var all [][]string
	for _, date := range []string{tally.None, "2026-03-01", "2026-03-02", "2026-03-03"} {
		for _, code := range []string{"", "A", "AB"} {
			for _, n := range random.Perm(heldGroups)[:heldGroups/7] { // together, more than are summed in memory
				row := order.DailyTotal{Day: date, Currency: code, Address: fmt.Sprint(n/3, []string{"", " x", "|y"}[n%3]), Orders: 1}
				source.Add(tally.DailyTotals, row.Key(), row.AppendJSON(nil))
				all = append(all, []string{date, code, row.Address})
			}
		}
	}
	for _, chosen := range []Selection{
		{}, {By: []int{address}}, {By: []int{address, day}}, {By: []int{day}, From: "2026-03-02"}, {By: []int{day}, To: "2026-03-02"},
		{By: []int{address}, Equal: map[int]string{currency: "A"}, From: "2026-03-02", To: "2026-03-02"},
		{By: []int{day}, Equal: map[int]string{address: all[7][address]}},
		{By: []int{day}, Equal: map[int]string{currency: ""}},
	} {
		want := map[string]int{}
		for _, row := range all {
			kept := chosen.From+chosen.To == "" || row[day] != tally.None && row[day] >= chosen.From && row[day] <= cmp.Or(chosen.To, "9")
			for column, value := range chosen.Equal {
				kept = kept && row[column] == value
			}
			key := ""
			for _, column := range chosen.By {
				key += row[column] + "\t"
			}
			if kept {
				want[key+row[currency]]++
			}
		}
		chosen.Table, source.Visited = tally.DailyTotals, 0
		rows, err := All(t.Context(), source, chosen)
		check(t, err)
		if len(rows) == 0 || !slices.EqualFunc(rows, slices.Sorted(maps.Keys(want)), func(row Row, key string) bool {
			return strings.Join(append(row.Key, row.Currency), "\t") == key && row.Figures[1].String() == fmt.Sprint(want[key])
		}) {
			t.Errorf("%v: the %d groups differ from the %d wanted", chosen, len(rows), len(want))
		}
		if chosen.Equal[address] != "" && source.Visited > len(all)/10 {
			t.Errorf("one address took %d of the %d rows", source.Visited, len(all))
		}
	}
}

func TestSeveralCurrenciesAreNotRanked(t *testing.T) {
	source := &memresults.Source{}
	mixed := order.AddressTotal{Address: "a", Orders: 2, Currencies: []order.AddressTotal{
		{Currency: "EUR", Total: amountOf(5), Orders: 1}, {Currency: "JPY", Total: amountOf(300), Orders: 1},
	}}
	source.Add(tally.AddressTotals, "a", mixed.AppendJSON(nil))
	chosen := Select(tally.AddressTotals)
	_, err := Open(t.Context(), source, chosen).Rank(Query{Limit: 1})
	if got, _ := errors.AsType[MixedError](err); !slices.Equal(got, MixedError{"EUR", "JPY"}) {
		t.Errorf("got %v", err)
	}
	chosen.Equal[chosen.Table.CurrencyColumn] = "JPY"
	page, err := Open(t.Context(), source, chosen).Rank(Query{Limit: 5})
	if got := fmt.Sprint(page); got != "{[{[a] JPY [300 1 0 0]}] 1 {[] JPY [300 1 0 0]}}" || err != nil {
		t.Errorf("got %s and %v", got, err)
	}
}

// BenchmarkAMillionAddresses has the rows and the queries of bench/search.go, with no store and no server.
func BenchmarkAMillionAddresses(b *testing.B) {
	const n = 1_000_000
	random, source := rand.New(rand.NewPCG(1, 2)), &memresults.Source{}
	for i := range n {
		row := order.DailyTotal{Day: fmt.Sprintf("2026-03-%02d", 1+i%31), Currency: "USD", Address: fmt.Sprint(i, " High Street"), Orders: 1}
		row.Total = order.MustAmount(fmt.Sprintf("%d.%02d", random.IntN(9000), random.IntN(100)))
		source.Add(tally.DailyTotals, row.Key(), row.AppendJSON(nil))
		source.Add(tally.AddressTotals, row.Address, order.AddressTotal{Address: row.Address, Currency: "USD", Total: row.Total, Orders: 1}.AppendJSON(nil))
	}
	check(b, source.Scan(tally.MaxCost, "", nil)) // sorts the source
	var listing *Listing
	for _, chosen := range []Selection{{Table: tally.DailyTotals, By: []int{address}, From: "2026-03-01"}, Select(tally.AddressTotals)} {
		b.Run("load/"+chosen.Table.Name, func(b *testing.B) {
			for b.Loop() {
				var err error
				listing, err = Load(b.Context(), source, chosen, 1<<30)
				check(b, err)
			}
			b.ReportMetric(float64(listing.Bytes>>20), "MiB")
		})
	}
	for _, q := range []Query{
		{Search: "STREET", Descending: true}, {Search: "12345", Descending: true}, {Search: "7 h", Figure: ByKey},
		{Offset: 20, Descending: true}, {Offset: n / 2, Descending: true}, {Figure: 1, Offset: n - 20, Descending: true},
		{Search: "e", Figure: 2, Offset: n * 3 / 10, Descending: true},
	} {
		q.Limit = 20
		b.Run(fmt.Sprint(q), func(b *testing.B) {
			for b.Loop() {
				_, err := listing.Rank(q)
				check(b, err)
			}
		})
	}
}
