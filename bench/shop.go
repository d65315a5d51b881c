//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

const shopGoods = 5000

// sale is what the tables beside the orders hold for one order, in cents.
type sale struct {
	address, refund int32
	lines           []line
}

type line struct{ goods, cost, quantity int32 }

// shop puts a workload in the topics of four Debezium tables. A new order has an address and two lines. Each change of
// an earlier order comes with a refund; a quarter also move it, half reprice a line, and a tenth delete the second line.
func (b *bench) shop(w workload) backlog {
	// The source file names the joined topics, so the prefix is fixed.
	l := backlog{shape: shape{source: "shop.yaml", tallies: "shop-tallies.yaml", peers: "debezium-shop", joined: []string{"addresses", "refunds"}}, prefix: "shop"}
	b.create("delete", l.topics()...)
	client := b.producer()
	defer client.Close()
	random, sales := rand.New(rand.NewPCG(3, 4)), make([]sale, 0, w.rows)
	orders := w.play(func(e event) {
		write := func(table, id, before, after string) {
			key, values := []byte(`{"id":`+id+"}"), [][]byte{[]byte(change(e, l.records, table, before, after))}
			if after == "null" {
				values = append(values, nil) // a tombstone follows a delete
			}
			for _, value := range values {
				client.Produce(background, &kgo.Record{Topic: l.prefix + "." + table, Key: key, Value: value}, func(_ *kgo.Record, err error) { check(err) })
				l.records++
			}
		}
		orderID, addressID := `"`+e.id+`"`, strconv.Itoa(e.number)
		lineID := func(i int) string { return strconv.Itoa(2*e.number + i) }
		orderRow := func(v version) string {
			return fmt.Sprintf(`{"id":%s,"total":"%s","paid":"%s","payment_method":"%s","created_at":"%s"}`,
				orderID, cents(v.total), cents(v.paid), payment(v), e.created.Format(zonedTimestamp))
		}
		addressRow := func(n int32) string {
			return fmt.Sprintf(`{"id":%s,"order_id":%s,"province":"%s"}`, addressID, orderID, address(n))
		}
		lineRow := func(i int, v line) string {
			return fmt.Sprintf(`{"id":%s,"order_id":%s,"sku":"%s","cost":"%s","quantity":%d}`, lineID(i), orderID, goods(v.goods), cents(v.cost), v.quantity)
		}

		if e.before == nil {
			write("orders", orderID, "null", orderRow(e.version))
			write("addresses", addressID, "null", addressRow(e.address))
			lines := make([]line, 2)
			for i := range lines {
				lines[i] = line{10_000 + random.Int32N(shopGoods), 1 + random.Int32N(100_000), 1 + random.Int32N(3)}
				write("items", lineID(i), "null", lineRow(i, lines[i]))
			}
			sales = append(sales, sale{address: e.address, lines: lines})
			return
		}
		s, refundID, refund := &sales[e.number], strconv.Itoa(l.records), 1+random.Int32N(e.total)
		write("orders", orderID, orderRow(*e.before), orderRow(e.version))
		write("refunds", refundID, "null", fmt.Sprintf(`{"id":%s,"order_id":%s,"amount":"%s"}`, refundID, orderID, cents(refund)))
		if s.refund += refund; random.IntN(4) == 0 {
			write("addresses", addressID, addressRow(s.address), addressRow(e.address))
			s.address = e.address
		}
		if i := random.IntN(len(s.lines)); random.IntN(2) == 0 {
			before := lineRow(i, s.lines[i])
			s.lines[i].cost = e.cost
			write("items", lineID(i), before, lineRow(i, s.lines[i]))
		}
		if len(s.lines) == 2 && random.IntN(10) == 0 {
			write("items", lineID(1), lineRow(1, s.lines[1]), "null")
			s.lines = s.lines[:1]
		}
	}).latest
	check(client.Flush(background))
	l.want = shopResults(w, orders, sales)
	return l
}

// shopResults adds up the last state of the four tables.
func shopResults(w workload, orders []version, sales []sale) (want results) {
	byPayment, byGoods := map[string][2]int64{}, map[int32][3]int64{}
	for n, s := range sales {
		order, dearest := &orders[n], s.lines[0]
		order.address, order.refund = s.address, s.refund
		p := byPayment[payment(*order)]
		byPayment[payment(*order)] = [2]int64{p[0] + 1, p[1] + int64(order.total)}
		for _, v := range s.lines {
			g := byGoods[v.goods]
			byGoods[v.goods] = [3]int64{g[0] + 1, g[1] + int64(v.cost), g[2] + int64(v.quantity)}
			if v.cost > dearest.cost || v.cost == dearest.cost && v.goods < dearest.goods {
				dearest = v
			}
		}
		want.costs.add(w.id(n), goods(dearest.goods), cents(dearest.cost))
	}
	payments, sellers := tally{name: "payments", columns: []string{"orders", "total"}}, tally{name: "best-sellers", columns: []string{"lines", "cost", "quantity"}}
	for method, p := range byPayment {
		payments.add(method, strconv.FormatInt(p[0], 10), cents(p[1]))
	}
	for n, g := range byGoods {
		sellers.add(goods(n), strconv.FormatInt(g[0], 10), cents(g[1]), strconv.FormatInt(g[2], 10))
	}
	want.totals, want.tallies = sumsBy(orders, func(int) string { return "" }), []tally{payments, sellers}
	return want
}
