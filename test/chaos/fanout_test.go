//go:build failpoints && linux

package chaos

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// mostMiB is the usual 300 or so, with room for the moment at which the collector happens to run.
const mostMiB = 360

// crowd is a pipeline whose orders all name one region, through their customer.
type crowd struct {
	*round
	producer *witness.Producer
	orders   int64
	padding  string // of the region's names
	peaks    []func() int
}

// The crowd's customer and region have this key. Its home is that of its stored form, which begins with its length.
const crowdKey, storedKey = "1", "1:1"

// newCrowd pads the names for a small crowd, so that its fan-out too takes many steps.
func newCrowd(t *testing.T, c *cluster, shards int, orders int64) *crowd {
	w := &crowd{round: newRound(t, c, 1, shards, withJoins), orders: orders}
	if w.producer = w.Producer(witness.Manual()); orders < 1e6 {
		w.padding = strings.Repeat("x", 240)
	}
	w.send("customers", crowdKey, shopRow{RegionID: crowdKey})
	w.rename("first")
	var records []*kgo.Record
	for n := range orders {
		id := fmt.Sprint("o", n)
		record := w.load.shopRecord("orders", id, &shopRow{OrderID: id, Total: "0.01", CustomerID: crowdKey})
		record.Partition = witness.Home(record.Key, shards)
		if records = append(records, record); len(records) == 10_000 || n == orders-1 {
			w.producer.SendRecords(records)
			records = nil
		}
	}
	return w
}

// atHome makes a key that belongs to the shard that does the fan-out, so that one log shows what came first.
func (w *crowd) atHome(stem string) string {
	for n := 0; ; n++ {
		if key := fmt.Sprint(stem, n); witness.Home([]byte(key), w.shards) == witness.Home([]byte(storedKey), w.shards) {
			return key
		}
	}
}

func (w *crowd) send(table, key string, row shopRow) {
	record := w.load.shopRecord(table, key, &row)
	record.Partition = witness.Home(record.Key, w.shards)
	w.producer.SendRecords([]*kgo.Record{record})
}

func (w *crowd) address(name string) string { return w.atHome(name + w.padding) }
func (w *crowd) rename(name string)         { w.send("regions", crowdKey, shopRow{City: w.address(name)}) }

// awaitOrders is patient for as long as the address gains orders.
func (w *crowd) awaitOrders(name string, orders int64) {
	for had := int64(0); had < orders; {
		w.await("more orders in the "+name+" region", func() bool {
			before := had
			had = w.Results(w.prefix).Totals[w.address(name)].Orders
			return had > before
		})
	}
}

// movedBefore returns how many orders had reached one address when another first appeared.
func (w *crowd) movedBefore(name, newcomer string) (moved int64) {
	for _, record := range w.Read(w.prefix + ".address-totals") {
		if string(record.Key) == w.address(newcomer) {
			break
		} else if string(record.Key) == w.address(name) {
			var total oracle.Total
			must(0, json.Unmarshal(record.Value, &total))
			moved = total.Orders
		}
	}
	return moved
}

// expectOrders fails unless the results are those addresses with that many orders, of a cent each.
func (w *crowd) expectOrders(orders map[string]int64) {
	want := oracle.NewResults()
	for name, n := range orders {
		address := w.address(name)
		want.Totals[address] = oracle.Total{Address: address, Total: decimal.New(n, -2).String(), Orders: n, Paid: "0", Refund: "0"}
	}
	if err := oracle.Diff(w.Results(w.prefix), want); err != nil {
		w.t.Fatalf("WRONG: %s", strings.ReplaceAll(err.Error(), "xxxxxxxx", ""))
	}
}

// measured follows a process's peak resident memory until it ends.
func (w *crowd) measured(process *binaries.Command) *binaries.Command {
	peak := sync.OnceValue(func() (kib int) {
		for ; !process.Exited(); time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid())) // it may just have ended
			if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
				must(fmt.Sscan(rest, &kib))
			}
		}
		return kib >> 10
	})
	go peak()
	w.peaks = append(w.peaks, peak)
	return process
}

func (w *crowd) startMeasured(members ...int) {
	for _, member := range members {
		w.start(member)
		w.measured(w.members[member])
	}
}

func (w *crowd) killMembers() {
	for _, m := range w.members {
		m.Kill()
	}
}

// testFanOutWhileShardsMove renames the region during its own fan-out, and stops the fan-out after each of its first steps, so that another
// aggregator must take it up.
func testFanOutWhileShardsMove(t *testing.T, c *cluster) {
	orders, long := int64(60_000), passes() > 0
	if long {
		orders = 1_000_000
	}
	w := newCrowd(t, c, 4, orders)
	w.startMeasured(0, 1)
	w.awaitOrders("first", orders)

	began := time.Now()
	w.reach("freeze fan-out-step", func() { w.rename("second") })
	w.killMembers()
	w.rename("third")
	id := w.atHome("new")
	w.send("orders", id, shopRow{OrderID: id, Total: "0.01", Address: w.address("own")})
	for member := range w.members {
		w.reach("freeze fan-out-step", func() { w.startMeasured(member) })
		w.killMembers()
	}
	w.startMeasured(0)
	want := map[string]int64{"third": orders, "own": 1}
	if long { // this fan-out lasts long enough for more to happen in it
		w.startMeasured(1)
		w.awaitOrders("third", orders/10)
		w.send("regions", "2", shopRow{City: w.address("joined")})
		w.send("customers", "2", shopRow{RegionID: "2"})
		w.send("orders", "late", shopRow{OrderID: "late", Total: "0.01", CustomerID: "2"})
		w.awaitOrders("joined", 1)
		t.Logf("a new order with lookups reached the results after %d of the %d", w.movedBefore("third", "joined"), orders)
		w.rename("fourth")
		w.awaitOrders("fourth", 1)
		w.members[1].Kill()
		want = map[string]int64{"fourth": orders, "own": 1, "joined": 1}
	}
	w.measured(w.aggregator("--until-caught-up", "--state", w.state(1), "--session-timeout", sessionTimeout.String())).Expect(0)
	w.killMembers()
	took := time.Since(began)

	w.expectOrders(want)
	if moved := w.movedBefore("third", "own"); moved > orders*3/4 {
		t.Errorf("the fan-out held up a new order until %d of the %d had moved", moved, orders)
	}
	for _, peak := range w.peaks {
		if t.Logf("an aggregator peaked at %d MiB", peak()); peak() > mostMiB {
			t.Errorf("that is more than %d MiB", mostMiB)
		}
	}
	t.Logf("the fan-outs took %.0f s", took.Seconds())
}

// testQuietFanOut has one shard, whose fan-out forwards nothing. Only its checkpoints then show that work is left.
func testQuietFanOut(t *testing.T, c *cluster) {
	w := newCrowd(t, c, 1, 30_000)
	w.aggregator("--until-caught-up").Expect(0)
	w.rename("second")
	w.aggregator("--until-caught-up").Expect(0)
	w.expectOrders(map[string]int64{"second": w.orders})

	// A backup holds no fan-out, and no answer that one has yet to replace.
	w.rename("third")
	w.reach("kill fan-out-step", func() { w.start(0) })
	w.members[0].Expect(-1)
	w.aggregator("backup", "during.backup").Expect(0)
	w.await("the group to miss its member", func() bool { return w.Members(w.prefix) == 0 })
	w.aggregator("reset", "--yes", "--from", "during.backup", "--partitions", "2").Expect(0)
	w.aggregator("--until-caught-up").Expect(0)
	w.expectOrders(map[string]int64{"third": w.orders})
}
