package keysort

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestEachKeyGroupsAsAMapDoes(t *testing.T) {
	var b Buffer
	for seed := range uint64(200) {
		random, want := rand.New(rand.NewPCG(seed, 0)), map[string]string{}
		b.Reset()
		for i := range random.IntN(300) {
			key, value := "", strconv.Itoa(i)[random.IntN(2):]
			for range random.IntN(5) {
				key += []string{"\x00", "a", "aaaaaaaa"}[random.IntN(3)]
			}
			b.Add(0, []byte(key), []byte(value))
			want[key] += value + ","
		}
		var keys []string
		got := map[string]string{}
		err := b.EachKey(func(key []byte, values [][]byte) error {
			keys = append(keys, string(key))
			for _, value := range values {
				got[string(key)] += string(value) + ","
			}
			return nil
		})
		if err != nil || !maps.Equal(got, want) || !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("seed %d: got %q in the order %q, want %q", seed, got, keys, want)
		}
	}
}
