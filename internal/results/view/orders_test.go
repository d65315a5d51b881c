package view

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/rig"
	"github.com/ordertally/ordertally/pkg/order"
)

// Orders move, are skipped and go, often several times in one batch.
func TestTheIndexHoldsEachOrderThatCountsOnce(t *testing.T) {
	s, random, want := newStore(t), rand.New(rand.NewPCG(3, 4)), map[string]string{}
	addresses := []string{"a", "ab", "b"}
	for range 20 {
		batch, write := s.NewBatch(), indexWriter(&pipeline.Pipeline{}, s)
		for range 15 {
			in := tally.Current{Order: order.Order{
				ID: fmt.Sprint(random.IntN(12)), Address: addresses[random.IntN(3)], CreatedAt: time.Unix(random.Int64N(9)-4, 0),
			}}
			in.Deleted, in.Skipped = random.IntN(6) == 0, random.IntN(6) == 0
			if delete(want, in.ID); !in.Deleted && !in.Skipped {
				want[in.ID] = in.Address
			}
			check(t, write(batch, tally.Orders, []byte(in.ID), stateOf(t, &in)))
		}
		check(t, batch.Commit(store.Meta{}))
		orders, got := Orders{Snapshot{snapshot: s.Snapshot()}}, map[string]string{}
		for _, address := range addresses {
			later := time.Unix(9, 0)
			check(t, orders.At(address, time.Time{}, func(o *tally.Current) bool {
				if o.CreatedAt.After(later) {
					t.Errorf("order %s comes after an older one", o.ID)
				}
				got[o.ID], later = got[o.ID]+address, o.CreatedAt
				return true
			}))
		}
		for n := range 12 {
			if o, _, err := orders.Get(fmt.Sprint(n)); err != nil || o.Address != want[fmt.Sprint(n)] {
				t.Errorf("order %d is at %q, with error %v", n, o.Address, err)
			}
		}
		if orders.snapshot.snapshot.Close(); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

// stateOf returns what a shard stores for an order.
func stateOf(t *testing.T, in *tally.Current) []byte {
	t.Helper()
	var fold tally.Fold
	fold.Reset(tally.Config{Shards: 1, Plan: tally.Plan{Tallies: []tally.Tally{{Table: tally.AddressTotals}}}})
	row := tally.Row{OrderID: []byte(in.ID), Deleted: in.Deleted, Cells: tally.Cells(nil).WithOrder(&in.Order)}
	if in.Skipped {
		row.Cells = row.Cells.WithSkip()
	}
	fold.Add(&row)
	changes, err := fold.Finish(nil) // which is not read while the tables are empty
	check(t, err)
	var record []byte
	changes.EachWrite(func(table *tally.Table, _, value []byte) {
		if table == tally.Orders {
			record = value
		}
	})
	return record
}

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

func TestTheIndexKeepsPartsOnlyForATallyOfLines(t *testing.T) {
	s, without, with := newStore(t), &pipeline.Pipeline{}, &pipeline.Pipeline{}
	with.Tallies = []tally.Declaration{{From: "lines"}}
	for _, p := range []*pipeline.Pipeline{with, without} {
		batch := s.NewBatch()
		check(t, indexWriter(p, s)(batch, tally.Parts, []byte("key"), []byte("value")))
		check(t, batch.Commit(store.Meta{}))
		check(t, checkIndex(p, s))
		kept, err := s.Get(partsApart, []byte("key"))
		if check(t, err); (kept != nil) != (p == with) {
			t.Errorf("with the tallies %v the index has %q", p.Tallies, kept)
		}
	}
	if checkIndex(with, s) == nil {
		t.Error("an index that has passed over a part is taken for whole")
	}
}
