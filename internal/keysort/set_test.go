package keysort

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestSetEqualsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var set Set
	for _, keys := range []int{1, 5000, 40, 200_000} { // among the last, some keys share all 32 bits of a hash
		set.Reset()
		want := map[string]int32{}
		for range 2 * keys {
			key := fmt.Sprint(random.IntN(keys))
			wanted, known := want[key]
			if !known {
				wanted = int32(len(want))
				want[key] = wanted
			}
			if place, added := set.Add([]byte(key)); place != wanted || added == known || string(set.Key(place)) != key {
				t.Fatalf("%q has place %d and added=%v, want %d and %v", key, place, added, wanted, !known)
			}
		}
	}
}
