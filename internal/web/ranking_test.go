package web

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ordertally/ordertally/internal/resultfile"
	"github.com/ordertally/ordertally/pkg/order"
)

func TestRankingEqualsAFullSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]order.AddressTotal, 7000)
	for i := range all {
		all[i] = order.AddressTotal{Address: fmt.Sprintf("%05d", i), Total: order.MustAmount(fmt.Sprint(random.IntN(900)-50, ".5")), Orders: 1 + random.Int64N(9)}
	}
	scans := 0
	result := resultfile.Result[order.AddressTotal]{Offsets: []int64{1}, Rows: func(yield func(order.AddressTotal, error) bool) {
		scans++
		for _, row := range all {
			yield(row, nil)
		}
	}}
	var r ranking
	for _, by := range []sorting{{"total", true}, {"total", false}, {"orders", true}, {"address", true}} {
		want := slices.SortedFunc(slices.Values(all), by.compare())
		scans = 0
		for _, n := range []int{10, 1000, 2500, 7000, 9000} {
			got, err := r.first(n, by, result)
			if n = min(n, len(all)); err != nil || got.count != len(all) || fmt.Sprint(got.rows[:n]) != fmt.Sprint(want[:n]) {
				t.Errorf("the first %d by %v differ (error %v)", n, by, err)
			}
		}
		if scans != 3 {
			t.Errorf("%d scans by %v, want one for each deeper page", scans, by)
		}
	}
}
