package rank

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/memresults"
	"github.com/ordertally/ordertally/pkg/order"
)

func TestNamesAreFoundAndSortedAsPeopleExpect(t *testing.T) {
	// Each has a larger total than the one before it.
	names := []string{
		"apple", "EVRY", "Évry", "Évry Sud", "Fulda", "Łódź", "Straße 2", "strasse 007", "Straße １０", "Zug", "かき", "がき", "上海",
	}
	source := &memresults.Source{}
	for i, name := range names {
		source.Add(tally.AddressTotals, name, order.AddressTotal{Address: name, Total: amountOf(int64(i)), Orders: 1}.AppendJSON(nil))
	}
	backwards := slices.Clone(names)
	slices.Reverse(backwards)
	chosen := Select(tally.AddressTotals)
	chosen.Alphabetical, chosen.Scratch = true, t.TempDir()
	loaded, err := Load(t.Context(), source, chosen, 1<<20)
	check(t, err)
	for q, want := range map[Query]string{
		{Figure: ByKey}:                               strings.Join(names, ","),
		{Figure: ByKey, Descending: true}:             strings.Join(backwards, ","),
		{Search: "evry", Descending: true}:            "Évry,EVRY,Évry Sud",
		{Search: "évry", Descending: true, Offset: 2}: "Évry Sud",
		{Search: "LODZ"}:                              "Łódź",
		{Search: "strasse 1"}:                         "Straße １０",
		{Search: "か"}:                                 "かき",
	} {
		q.Limit = len(names)
		for _, listing := range []*Listing{loaded, Open(t.Context(), source, chosen)} {
			page, err := listing.rank(q, 1)
			check(t, err)
			var got []string
			for _, row := range page.Rows {
				got = append(got, row.Key[0])
			}
			if strings.Join(got, ",") != want {
				t.Errorf("%+v gives %q, want %s", q, got, want)
			}
		}
	}
}

func TestMoreNamesThanMemoryHoldsAreSorted(t *testing.T) {
	source := &memresults.Source{}
	for i := range heldGroups + 100 {
		row := order.AddressTotal{Address: fmt.Sprint([]string{"Rue ", "rué "}[i%2], i), Total: amountOf(int64(i)), Orders: 1}
		source.Add(tally.AddressTotals, row.Address, row.AppendJSON(nil))
	}
	chosen := Select(tally.AddressTotals)
	chosen.Alphabetical, chosen.Scratch = true, t.TempDir()
	page, err := Open(t.Context(), source, chosen).Rank(Query{Figure: ByKey, Offset: 999, Limit: 2})
	check(t, err)
	if got := fmt.Sprint(page.Count-heldGroups, page.Rows); got != "100 [{[rué 999]  [999 1 0 0]} {[Rue 1000]  [1000 1 0 0]}]" {
		t.Errorf("got %s", got)
	}
}
