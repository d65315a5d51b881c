package keysort

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMergeEqualsAStableSort(t *testing.T) {
	type entry struct {
		key    string
		source int
	}
	byKey := func(a, b entry) int { return strings.Compare(a.key, b.key) }
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		sources := make([][]entry, random.IntN(20))
		for number := range sources {
			for range random.IntN(10) {
				key := make([]byte, random.IntN(24))
				for i := range key {
					key[i] = byte(random.IntN(8) / 7) // mostly zeros, so that keys share long beginnings
				}
				sources[number] = append(sources[number], entry{string(key), number})
			}
			slices.SortFunc(sources[number], byKey)
		}
		want := slices.SortedStableFunc(slices.Values(slices.Concat(sources...)), byKey)

		var m Merge
		for _, number := range random.Perm(len(sources)) {
			if len(sources[number]) > 0 {
				m.Add(number, []byte(sources[number][0].key))
			}
		}
		var got []entry
		for m.Len() > 0 {
			source := &sources[m.First()]
			got = append(got, (*source)[0])
			if *source = (*source)[1:]; len(*source) > 0 {
				m.Advance([]byte((*source)[0].key))
			} else {
				m.Drop()
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
