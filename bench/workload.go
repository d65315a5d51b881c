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

// workload is so many orders and as many items. A tenth of each are for an earlier order, picked at random.
type workload struct {
	rows, addresses int
	random          bool // ids are scattered, not ascending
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

// input is a workload as files, with the results that whole cents and arrays give.
type input struct {
	orders, items string
	totals, costs digest
}

func cents(n int64) string {
	return strconv.FormatInt(n/100, 10) + "." + strconv.FormatInt(100+n%100, 10)[1:]
}

func address(n int32) string { return "第" + strconv.Itoa(int(n)) + "省" }

func (w workload) id(n int) string {
	if w.random {
		x := uint64(n+1) * 0x9e3779b97f4a7c15 // each step can be undone, so no two ids are the same
		return fmt.Sprintf("%016x", (x^x>>32)*0xbf58476d1ce4e5b9)
	}
	return strconv.Itoa(2020022100000000 + n)
}

func (b *bench) generate(w workload) input {
	type latest struct{ address, total, paid, refund, goods, cost int32 }
	in := input{orders: b.path(b.name() + ".csv"), items: b.path(b.name() + ".csv")}
	ordersFile, itemsFile := must(os.Create(in.orders)), must(os.Create(in.items))
	orders, items := bufio.NewWriter(ordersFile), bufio.NewWriter(itemsFile)
	random, all := rand.New(rand.NewPCG(1, 2)), make([]latest, 0, w.rows)
	for row := range w.rows {
		n := len(all)
		if n > 0 && random.IntN(10) == 0 {
			n = random.IntN(n)
		} else {
			all = append(all, latest{})
		}
		o, id := &all[n], w.id(n)
		if o.address = random.Int32N(int32(w.addresses)); w.addresses < 100 { // the first gets a sixth of the orders
			o.address = int32(math.Pow(random.Float64(), 2) * float64(w.addresses))
		}
		o.total = 1 + random.Int32N(100_000)
		o.paid, o.refund = o.total*min(1, random.Int32N(6)), o.total*(random.Int32N(5)/4)
		created := time.Unix(1582243200+int64(row/10), 0).UTC().Format(time.DateTime)
		fmt.Fprintf(orders, "%s,%s,%s,%s,%s,%[5]s,%s\n", id, cents(int64(o.total)), cents(int64(o.paid)), address(o.address), created, cents(int64(o.refund)))
		goods, cost := 10_000+random.Int32N(90_000), 1+random.Int32N(100_000)
		if cost > o.cost || cost == o.cost && goods < o.goods {
			o.goods, o.cost = goods, cost
		}
		fmt.Fprintf(items, "%s,Pdt_%d,%s\n", id, goods, cents(int64(cost)))
	}
	for _, err := range []error{orders.Flush(), items.Flush(), ordersFile.Close(), itemsFile.Close()} {
		check(err)
	}

	sums := make([][4]int64, w.addresses)
	for n, o := range all {
		in.costs.add(w.id(n), "Pdt_"+strconv.Itoa(int(o.goods)), cents(int64(o.cost)))
		for i, amount := range []int32{o.total, 1, o.paid, o.refund} {
			sums[o.address][i] += int64(amount)
		}
	}
	for n, s := range sums {
		if s[1] > 0 {
			in.totals.add(address(int32(n)), cents(s[0]), strconv.FormatInt(s[1], 10), cents(s[2]), cents(s[3]))
		}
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
			got.add(strings.Split(strings.TrimSpace(line), ",")...)
		}
	}
	expect(path, got, want)
}
