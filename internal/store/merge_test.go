package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkMerge merges runs of random ids, as a store does after each few steps.
func BenchmarkMerge(b *testing.B) {
	const entries = 20_000
	for _, count := range []int{fanIn, 3 * fanIn} {
		b.Run(fmt.Sprint(count, "-runs"), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			var runs []*run
			for range count {
				keys := make([]string, entries)
				for i := range keys {
					keys[i] = fmt.Sprintf("\x01%012d", random.Int64N(1e12))
				}
				slices.Sort(keys)
				w := newRunWriter("", entries, 0)
				for _, key := range keys {
					w.add([]byte(key), make([]byte, 40))
				}
				runs = append(runs, must(w.finish(nil)))
			}
			for b.Loop() {
				must(0, merge(runs, nil, func(_, _ []byte) bool { return true }))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count*entries), "ns/entry")
		})
	}
}
