//go:build failpoints && linux

package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// The stored orders never change, and are all in one group. Their texts are long, so that a fill takes many steps.
const storedOrders = 24_000

var storedText = strings.Repeat("x", 240)

// testTalliesComeAndGo adds and replaces tallies under the load with joins.
func testTalliesComeAndGo(t *testing.T, c *cluster, seed uint64) {
	r := newRound(t, c, seed, 2, withJoins)
	var records []*kgo.Record
	for n := range storedOrders {
		id := fmt.Sprintf("k%d-%d", 1+n%150, n) // so the orders that change lie all along a fill's way
		record := r.load.shopRecord("orders", id, &shopRow{OrderID: id, Total: "0.01", Address: storedText, Payment: storedText})
		r.load.note(".orders", id, record.Value, joinedLater)
		records = append(records, record)
	}
	r.Producer(witness.Manual()).SendRecords(records)
	r.run([]fault{
		{"Tallies added, with SIGKILL of the command and during the fill", (*round).addTallies},
		{"A tally replaced, with an aggregator frozen across it", (*round).replaceTally},
	})
}

func (r *round) changeTallies() *binaries.Command {
	return r.aggregator("tallies", "tallies.yaml", "--yes")
}

func (r *round) killCommandAt(step string) {
	r.reach("kill "+step, func() { r.changeTallies().Expect(-1) })
}

func (r *round) addTallies() {
	late := ownTally{"late", "orders", []string{"payment"}, []string{"total"}}
	r.declare(shopTallies[0], shopTallies[1], late, ownTally{"late-lines", "lines", []string{"day", "address"}, []string{"cost"}})
	r.killCommandAt("tallies-created")
	var waiting *binaries.Command
	r.killAt("fill-step", func() { waiting = r.changeTallies() })
	waiting.Kill()
	r.changeTallies().Expect(0)
	r.await("the tallies to be called whole", func() bool { return !r.calledWhole(late).IsZero() })
	r.checkWholeWhenCalledSo(late)
	r.checkFillsHeldUpNothing()
	r.verify()
}

// replaceTally leaves one member with a transaction and a store for the old columns, and the other with no store.
func (r *round) replaceTally() {
	r.declare(shopTallies[0], shopTallies[1], ownTally{"late", "orders", []string{"home", "address"}, []string{"refund", "total"}})
	r.reach("freeze commit-begun", func() {})
	r.killCommandAt("tallies-dropped")
	r.changeTallies().Expect(0)
	r.thaw()
	r.restart(true, remove)
}

// calledWhole returns when the settings first had the tally and did not say that it is filling, or else the zero time.
func (r *round) calledWhole(d ownTally) time.Time {
	type declared struct {
		Name    string
		Filling bool
	}
	for _, record := range r.Read(r.prefix + ".pipeline") {
		var settings struct{ Tallies []declared }
		if must(0, json.Unmarshal(record.Value, &settings)); slices.Contains(settings.Tallies, declared{Name: d.name}) {
			return record.Timestamp
		}
	}
	return time.Time{}
}

// checkWholeWhenCalledSo goes by the records' timestamps, which all come from this machine's clock.
func (r *round) checkWholeWhenCalledSo(d ownTally) {
	called, orders := r.calledWhole(d), "0"
	for _, record := range r.Read(r.tallyTopic(d)) {
		if string(record.Key) == storedText && !record.Timestamp.After(called) {
			orders = d.rowsOf(record.Value)[0][slices.Index(d.columns(), "orders")]
		}
	}
	if orders != fmt.Sprint(storedOrders) {
		r.t.Fatalf("WRONG: %s was called whole with %s of the %d stored orders", d.name, orders, storedOrders)
	}
}

// checkFillsHeldUpNothing looks in the checkpoints for steps that both went on with a fill and read new orders.
func (r *round) checkFillsHeldUpNothing() {
	steps, reading, read := 0, 0, map[int32]int{}
	for _, record := range r.Read(r.prefix + ".positions") {
		var checkpoint struct {
			Counts  struct{ Orders int }
			Tallies map[string]struct{ Filling bool }
		}
		must(0, json.Unmarshal(record.Value, &checkpoint))
		fills := false
		for _, own := range checkpoint.Tallies {
			fills = fills || own.Filling
		}
		before, begun := read[record.Partition]
		if !fills {
			continue
		}
		if steps++; begun && checkpoint.Counts.Orders > before {
			reading++
		}
		read[record.Partition] = checkpoint.Counts.Orders
	}
	if r.t.Logf("%d of the fills' %d steps also read new orders", reading, steps); steps < 8 || reading == 0 {
		r.t.Fatal("the fills should take many steps, and read new orders meanwhile")
	}
}
