//go:build linux

package main

import (
	"bufio"
	"fmt"
	"hash/maphash"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// workload is so many orders and as many items, created over a year. A tenth of each are for an earlier order, picked
// at random.
type workload struct {
	rows, addresses int
	random          bool // ids are scattered, not ascending
}

// version is an order and its latest item, in cents.
type version struct{ address, total, paid, refund, goods, cost int32 }

// event is a new order, or a new version of one.
type event struct {
	version
	before  *version // nil if it is new
	number  int
	id      string
	created time.Time
}

// digest stands for a result, whatever the order of its rows.
type digest struct {
	rows int
	sum  uint64
}

var digestSeed = maphash.MakeSeed()

// add takes a row's cells. Zeros that end a fraction make no difference.
func (d *digest) add(cells ...string) {
	for i, cell := range cells {
		if strings.Contains(cell, ".") {
			cells[i] = strings.TrimSuffix(strings.TrimRight(cell, "0"), ".")
		}
	}
	d.rows, d.sum = d.rows+1, d.sum+maphash.String(digestSeed, strings.Join(cells, ","))
}

// results is what whole cents and arrays make of a workload.
type results struct {
	totals, days, costs digest
	lastCosts           digest    // where an order's item replaces the one before
	latest              []version // by the order's number
	tallies             []tally
}

// tally is the digest of a tally's keys and of some of its columns.
type tally struct {
	digest
	name    string
	columns []string
}

func cents[T int32 | int64](n T) string {
	return strconv.FormatInt(int64(n/100), 10) + "." + strconv.FormatInt(int64(100+n%100), 10)[1:]
}

func address(n int32) string { return "第" + strconv.Itoa(int(n)) + "省" }
func goods(n int32) string   { return "Pdt_" + strconv.Itoa(int(n)) }

func (w workload) id(n int) string {
	if w.random {
		x := uint64(n+1) * 0x9e3779b97f4a7c15 // each step can be undone, so no two ids are the same
		return fmt.Sprintf("%016x", (x^x>>32)*0xbf58476d1ce4e5b9)
	}
	return strconv.Itoa(2020022100000000 + n)
}

func (w workload) created(n int) time.Time {
	const start, year = 1577836800, 365 * 24 * 3600
	return time.Unix(start+int64(n)*year/int64(w.rows*9/10), 0).UTC()
}

// play passes the workload's events to send.
func (w workload) play(send func(event)) results {
	random, latest, dearest := rand.New(rand.NewPCG(1, 2)), make([]version, 0, w.rows), make([]version, 0, w.rows)
	for range w.rows {
		e := event{number: len(latest)}
		if e.number > 0 && random.IntN(10) == 0 {
			e.number = random.IntN(e.number)
			e.before = &latest[e.number]
		} else {
			latest, dearest = append(latest, version{}), append(dearest, version{})
		}
		if e.address = random.Int32N(int32(w.addresses)); w.addresses < 100 { // the first gets a sixth of the orders
			e.address = int32(math.Pow(random.Float64(), 2) * float64(w.addresses))
		}
		e.id, e.created, e.total = w.id(e.number), w.created(e.number), 1+random.Int32N(100_000)
		e.paid, e.refund = e.total*min(1, random.Int32N(6)), e.total*(random.Int32N(5)/4)
		e.goods, e.cost = 10_000+random.Int32N(90_000), 1+random.Int32N(100_000)
		if d := &dearest[e.number]; e.cost > d.cost || e.cost == d.cost && e.goods < d.goods {
			*d = e.version
		}
		send(e)
		latest[e.number] = e.version
	}

	want := results{latest: latest}
	for n, v := range latest {
		want.costs.add(w.id(n), goods(dearest[n].goods), cents(dearest[n].cost))
		want.lastCosts.add(w.id(n), goods(v.goods), cents(v.cost))
	}
	want.totals = sumsBy(latest, func(int) string { return "" })
	want.days = sumsBy(latest, func(n int) string { return w.created(n).Format(time.DateOnly) })
	return want
}

// sumsBy adds orders up by a prefix and their address.
func sumsBy(orders []version, prefix func(n int) string) (d digest) {
	sums := map[string][4]int64{}
	for n, v := range orders {
		key := prefix(n) + address(v.address)
		s := sums[key]
		sums[key] = [4]int64{s[0] + int64(v.total), s[1] + 1, s[2] + int64(v.paid), s[3] + int64(v.refund)}
	}
	for key, s := range sums {
		d.add(key, cents(s[0]), strconv.FormatInt(s[1], 10), cents(s[2]), cents(s[3]))
	}
	return d
}

// input is a workload as files.
type input struct {
	results
	orders, items string
}

func (b *bench) generate(w workload) input {
	in := input{orders: b.path(b.name() + ".csv"), items: b.path(b.name() + ".csv")}
	ordersFile, itemsFile := must(os.Create(in.orders)), must(os.Create(in.items))
	orders, items := bufio.NewWriter(ordersFile), bufio.NewWriter(itemsFile)
	in.results = w.play(func(e event) {
		fmt.Fprintf(orders, "%s,%s,%s,%s,%s,%[5]s,%s\n", e.id, cents(e.total), cents(e.paid), address(e.address), e.created.Format(time.DateTime), cents(e.refund))
		fmt.Fprintf(items, "%s,%s,%s\n", e.id, goods(e.goods), cents(e.cost))
	})
	for _, err := range []error{orders.Flush(), items.Flush(), ordersFile.Close(), itemsFile.Close()} {
		check(err)
	}
	return in
}

func (in input) remove() {
	check(os.Remove(in.orders))
	check(os.Remove(in.items))
}

func expect(what string, got, want digest) {
	if got != want {
		panic(fmt.Sprintf("WRONG: %s has %d rows with digest %x, not %d with %x", what, got.rows, got.sum, want.rows, want.sum))
	}
}

// expectFile checks a file of comma-separated rows, after its first skip lines.
func expectFile(path string, skip int, want digest) {
	var got digest
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		if skip--; skip < 0 {
			got.add(strings.Split(strings.TrimSuffix(strings.TrimSpace(line), ","), ",")...) // the orders name no currency
		}
	}
	expect(path, got, want)
}
