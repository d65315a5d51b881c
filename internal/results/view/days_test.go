package view

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/rig"
	"github.com/ordertally/ordertally/pkg/order"
)

func newStore(t *testing.T) *store.Store {
	t.Helper()
	folder, err := store.OpenFolder(t.TempDir(), rig.Log)
	check(t, err)
	s, err := folder.Open("s", "test")
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()); check(t, folder.Close()) })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSumsOverDaysAreTheSameInPagesOfAnySize(t *testing.T) {
	s, random, want := newStore(t), rand.New(rand.NewPCG(1, 2)), map[string]int64{}
	batch := s.NewBatch()
	for day := range 9 {
		for _, n := range random.Perm(60)[:20] {
			row := order.DailyTotal{Day: fmt.Sprint("2026-03-0", day+1), Currency: []string{"", "A", "AB"}[day%3], Address: fmt.Sprint(n), Orders: 1 + random.Int64N(99)}
			batch.Set(tally.DailyTotals.ID, []byte(row.Key()), row.AppendJSON(nil))
			want[row.Address] += row.Orders
		}
	}
	check(t, batch.Commit(store.Meta{}))
	snapshot := Snapshot{snapshot: s.Snapshot()}
	defer snapshot.snapshot.Close()
	days, err := snapshot.Days()
	check(t, err)
	defer func(usual int) { heldRows = usual }(heldRows)
	for _, heldRows = range []int{1, 2, 7, 100} {
		got, names := map[string]int64{}, []string{}
		for row, err := range snapshot.Over(days) {
			check(t, err)
			got[row.Address], names = row.Orders, append(names, row.Address)
		}
		if !maps.Equal(got, want) || !slices.Equal(names, slices.Sorted(maps.Keys(want))) {
			t.Errorf("with %d rows held: got %v, want %v", heldRows, got, want)
		}
	}
}
