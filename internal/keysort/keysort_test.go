package keysort

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSortEqualsAStableSort(t *testing.T) {
	var sorter Sorter[string]
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys, want := make([]string, random.IntN(1<<random.IntN(11))), []int32{}
		for i := range keys {
			keys[i], want = strings.Repeat("p", int(seed%20)), append(want, int32(i))
			for range random.IntN(12) {
				keys[i] += []string{"\x00", "a", "\xff", "aaaaaaaa"}[random.IntN(4)]
			}
		}
		slices.SortStableFunc(want, func(a, b int32) int { return strings.Compare(keys[a], keys[b]) })
		got := sorter.Sort(len(keys), func(place int32) string { return keys[place] })
		if !slices.EqualFunc(got, want, func(e Entry, place int32) bool { return e.Place == place }) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
