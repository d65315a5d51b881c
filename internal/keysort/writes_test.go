package keysort

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestWritesEndAsAMapDoes(t *testing.T) {
	var writes Writes
	for seed := range uint64(200) {
		random, want := rand.New(rand.NewPCG(seed, 0)), map[string]string{}
		writes.Reset()
		for i := range random.IntN(300) {
			table, key, value := byte(85*random.IntN(4)), strconv.Itoa(random.IntN(60)), strconv.Itoa(i)[random.IntN(2):]
			if seed%2 == 1 { // the keys come in order, and for half of these seeds some come twice running
				key = fmt.Sprintf("%03d", i/int(1+seed/2%2))
			}
			writes.Set(table, []byte(key), []byte(value))
			want[string([]byte{table})+key] = value
		}
		var keys []string
		got := map[string]string{}
		writes.EachLast(func(key, value []byte) { keys, got[string(key)] = append(keys, string(key)), string(value) })
		if !maps.Equal(got, want) || !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("seed %d: got %q in the order %q, want %q", seed, got, keys, want)
		}
	}
}
