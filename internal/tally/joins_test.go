package tally_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/workload"
	"github.com/ordertally/ordertally/pkg/order"
)

const shopSource = `
orders:
  topic: orders
  debezium: true
  where: {kind: sale}
  skip: {customer.kind: fraud}
  fields:
    order-id: id
    total: {add: [amount, fees.amount]}
    refund: {subtract: [refunds.amount]}
    address: [shipping.name, name, country.name]
  labels: {channel: region.link}
joins:
  shipping: {topic: extras, order-id: parent, where: {kind: shipping}}
  fees: {topic: extras, order-id: parent, where: {kind: fee}}
  refunds: {topic: orders, order-id: parent, where: {kind: refund}}
  customer: {topic: customers, by: link}
  region: {topic: regions, by: customer.link}
  country: {topic: countries, by: region.link}
items: {topic: lines, debezium: true, fields: {order-id: parent, goods-id: link, cost: amount}}
`

var shopTallies = parseTallies(`
by-channel: {by: channel, sum: total}
goods: {from: lines, by: goods-id, sum: cost}
goods-by-place: {from: lines, by: [goods-id, address, channel], sum: cost}`)

// shopRow is a row of any of a shop's tables.
type shopRow struct {
	ID     int    `json:"id"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Parent int    `json:"parent"` // the order that it names
	Link   int    `json:"link"`   // the row that it names in the next table
	Amount int    `json:"amount"`
}

// database has the tables of shopSource, and a connector that sends its changes to a model.
type database struct {
	*model
	rows  map[string]map[int]shopRow // by table and key
	sizes map[string]int             // how many keys each table's rows can have
	lsn   int
}

func newShop(t *testing.T, seed uint64, features pipeline.Features) *database {
	s := &database{model: newModel(t, seed, 1+int(seed%5), features), rows: map[string]map[int]shopRow{}}
	many := []int{8, 150}[seed/2%2] // so that in half of the runs the orders have more rows than their records hold
	s.sizes = map[string]int{"orders": 40, "extras": many, "lines": many, "customers": 4, "regions": 3, "countries": 2}
	for table := range s.sizes {
		s.rows[table] = map[int]shopRow{}
	}
	return s
}

func (s *database) log(table, op string, key int, row []byte) {
	s.lsn++
	value := fmt.Appendf(nil, `{"before":null,"after":%s,"op":%q,"source":{"table":%q,"lsn":%d}}`, row, op, table, s.lsn)
	s.send(slices.Index(s.inputs, table), int32(key%7), fmt.Appendf(nil, `{"id":%d}`, key), value)
}

func (s *database) set(table string, row shopRow) {
	text, _ := json.Marshal(row) // strings and numbers always marshal
	s.rows[table][row.ID] = row
	s.log(table, "u", row.ID, text)
}

func (s *database) change() {
	r := s.random
	pick := func(values ...string) string { return values[r.IntN(len(values))] }
	table := pick("orders", "orders", "extras", "extras", "extras", "lines", "lines", "customers", "regions", "countries")
	row := shopRow{
		ID: 1 + r.IntN(s.sizes[table]), Name: pick("", "", "", "a", "b", "c", "d"), Parent: 1 + r.IntN(1+r.IntN(5)), Link: 1 + r.IntN(4), Amount: r.IntN(7) - 2,
	}
	switch table {
	case "orders":
		row.Kind = pick("sale", "sale", "refund", "draft")
	case "extras":
		row.Kind = pick("shipping", "fee", "note")
	case "customers":
		row.Kind = pick("", "", "", "fraud")
	}
	switch event := r.IntN(300); {
	case event == 0:
		clear(s.rows[table])
		s.log(table, "t", 0, []byte("null"))
	case event < 50:
		delete(s.rows[table], row.ID)
		s.log(table, "d", row.ID, []byte("null"))
	default:
		s.set(table, row)
	}
}

// naming returns the rows of one kind that name an order, by rising key.
func (s *database) naming(order int, table, kind string) (rows []shopRow) {
	for _, key := range slices.Sorted(maps.Keys(s.rows[table])) {
		if row := s.rows[table][key]; row.Parent == order && (kind == "" || row.Kind == kind) {
			rows = append(rows, row)
		}
	}
	return rows
}

// joined is the naive join. It returns the orders that count.
func (s *database) joined() (all []oracle.Order) {
	for id, o := range s.rows["orders"] {
		customer := s.rows["customers"][o.Link]
		if o.Kind != "sale" || customer.Kind == "fraud" {
			continue
		}
		address, total, refund := cmp.Or(o.Name, s.rows["countries"][s.rows["regions"][customer.Link].Link].Name), o.Amount, 0
		for _, row := range s.naming(id, "extras", "shipping") {
			address = cmp.Or(row.Name, address)
		}
		for _, row := range s.naming(id, "extras", "fee") {
			total += row.Amount
		}
		for _, row := range s.naming(id, "orders", "refund") {
			refund -= row.Amount
		}
		order := oracle.Order{ID: fmt.Sprint(id), Address: address, Total: fmt.Sprint(total), Refund: fmt.Sprint(refund)}
		for _, row := range s.naming(id, "lines", "") {
			order.Lines = append(order.Lines, oracle.Item{GoodsID: fmt.Sprint(row.Link), Cost: fmt.Sprint(row.Amount)})
		}
		all = append(all, order)
	}
	return all
}

// asStore returns the joined orders in the form from which the pipeline's own tallies are counted naively.
func (s *database) asStore() *store {
	all := &store{model: s.model, orders: map[string]order.Order{}}
	for _, joined := range s.joined() {
		o := order.Order{Address: joined.Address, Total: order.MustAmount(joined.Total)}
		id, _ := strconv.Atoi(joined.ID) // it was printed from a number
		if region, found := s.rows["regions"][s.rows["customers"][s.rows["orders"][id].Link].Link]; found {
			o.Labels = map[string]string{"channel": fmt.Sprint(region.Link)}
		}
		for _, line := range joined.Lines {
			o.Items = append(o.Items, order.Line{GoodsID: line.GoodsID, Cost: order.MustAmount(line.Cost)})
		}
		all.orders[joined.ID] = o
	}
	return all
}

func (s *database) expect() {
	s.t.Helper()
	want := oracle.New()
	want.AddOrders(s.joined()...)
	if err := oracle.Diff(s.results(), want.Results()); err != nil {
		s.t.Fatal(err)
	}
	s.asStore().expect()
	var found tally.Found
	for _, carried := range s.carried {
		found = found.Add(carried.Found)
	}
	if found[tally.Head] != int64(len(s.joined())) {
		s.t.Fatalf("the checkpoints count %v, and there are %d orders", found, len(s.joined()))
	}
}

func TestJoinsEqualANaiveJoin(t *testing.T) {
	first := workload.Seed(t, 1)
	for seed := first; seed < first+20; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newShop(t, seed, withSource(shopSource))
			for range 1500 {
				switch event := s.random.IntN(100); {
				case event < 1:
					s.expect()
				case event < 3 && seed%3 != 1: // the other runs have no tally that keeps lines
					s.toggle(shopTallies[s.random.IntN(len(shopTallies))])
				case event < 7+int(seed%3)*15:
					s.step(s.random.IntN(len(s.states)))
				default:
					s.change()
				}
			}
			s.expect()
			for table, rows := range s.rows {
				clear(rows)
				s.log(table, "t", 0, []byte("null"))
			}
			s.expect()
			for _, carried := range s.carried {
				if len(carried.Keys) > 0 {
					t.Errorf("with every table empty, a shard still holds %v", carried.Keys)
				}
			}
		})
	}
}

func TestARowThatManyOrdersNameIsToldInBoundedSteps(t *testing.T) {
	s := newShop(t, 1, withSource(shopSource))
	s.set("customers", shopRow{ID: 1, Link: 1})
	s.set("regions", shopRow{ID: 1, Link: 1})
	for id := range 1200 {
		s.set("orders", shopRow{ID: 1 + id, Kind: "sale", Link: 1, Amount: id})
	}
	s.expect()
	s.budget = 2 << 10
	for _, name := range []string{"first", "second", "third"} { // each comes while the last is still being told
		s.set("countries", shopRow{ID: 1, Name: name})
		for i := range 20 {
			shard := i % len(s.states)
			before := s.forwarded
			if s.step(shard); s.forwarded-before > 2*s.budget {
				t.Fatalf("one step has forwarded %d bytes", s.forwarded-before)
			}
		}
		if !slices.ContainsFunc(s.carried, tally.Carried.FansOut) {
			t.Fatal("no checkpoint says that orders have yet to be told")
		}
	}
	s.expect()
}

func TestAChangeCostsTheSameHoweverManyRowsTheOrderHas(t *testing.T) {
	written := func(rows int) int {
		s := newShop(t, 0, withSource(shopSource))
		s.set("orders", shopRow{ID: 1, Kind: "sale"})
		for id := range rows {
			s.set("lines", shopRow{ID: 10_000 + id, Parent: 1, Link: 1, Amount: id % 50})
			s.set("extras", shopRow{ID: 10_000 + id, Parent: 1, Kind: "fee", Amount: 1})
		}
		s.expect()
		before := s.written
		for id := range 50 {
			s.set("lines", shopRow{ID: 10_000 + id, Parent: 1, Link: 1, Amount: 100 + id})
			s.set("extras", shopRow{ID: 10_000 + id, Parent: 1, Kind: "fee", Amount: 2})
			s.drain()
		}
		after := s.written
		s.expect()
		return after - before
	}
	if few, many := written(100), written(3000); many > few+few/10 {
		t.Errorf("50 reprices write %d bytes at 100 rows, and %d at 3,000", few, many)
	}
}

func TestOnlyTheMappedColumnsOfLiveRowsAreStored(t *testing.T) {
	s := newShop(t, 1, withSource(shopSource))
	stored := func(text string) bool {
		s.expect()
		for _, state := range s.states {
			for _, table := range state {
				if strings.Contains(fmt.Sprintf("%s", table), text) {
					return true
				}
			}
		}
		return false
	}
	s.set("orders", shopRow{ID: 1, Kind: "sale", Link: 1})
	s.set("customers", shopRow{ID: 1, Link: 1, Name: "Unmapped Name"})
	s.set("regions", shopRow{ID: 1, Link: 1})
	s.set("countries", shopRow{ID: 1, Name: "Named Country"})
	s.set("extras", shopRow{ID: 1, Parent: 1, Kind: "shipping", Name: "Naming City"})
	if stored("Unmapped Name") || !stored("Named Country") || !stored("Naming City") {
		t.Fatal("the state should hold just the mapped columns")
	}
	for _, table := range []string{"countries", "extras"} {
		delete(s.rows[table], 1)
		s.log(table, "d", 1, []byte("null"))
	}
	if stored("Named Country") || stored("Naming City") {
		t.Error("the text of a deleted row is still stored")
	}
}
