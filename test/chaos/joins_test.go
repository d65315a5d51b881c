//go:build failpoints && linux

package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// joinsSource has rows that name their order, and lookups two deep. PREFIX stands for the round's.
const joinsSource = `orders:
  fields:
    order-id: orderId
    total: total
    currency: currency
    created-at: createdAt
    address: [address, shipping.city, region.city, customer.city]
    refund: {add: [refunds.amount]}
  labels: {payment: payment, home: customer.city}
joins:
  shipping: {topic: PREFIX.addresses, order-id: orderId, where: {kind: shipping}}
  refunds: {topic: PREFIX.refunds, order-id: orderId}
  customer: {topic: PREFIX.customers, by: customerId}
  region: {topic: PREFIX.regions, by: customer.regionId}
` + workload.RowsSource

var joinedLogs = []string{"addresses", "refunds", "customers", "regions"}

// shopRow has the columns of all the tables. A nil one is a tombstone.
type shopRow struct {
	OrderID    string    `json:"orderId,omitempty"`
	Total      string    `json:"total,omitempty"`
	Currency   string    `json:"currency,omitempty"`
	CreatedAt  time.Time `json:"createdAt,omitzero"`
	Address    string    `json:"address,omitempty"`
	CustomerID string    `json:"customerId,omitempty"`
	RegionID   string    `json:"regionId,omitempty"`
	Kind       string    `json:"kind,omitempty"`
	City       string    `json:"city,omitempty"`
	Amount     string    `json:"amount,omitempty"`
	Payment    string    `json:"payment,omitempty"`
}

// shopRecord keeps each key in one partition, which is seldom its home.
func (l *load) shopRecord(table, key string, row *shopRow) *kgo.Record {
	record := &kgo.Record{Topic: l.prefix + "." + table, Key: []byte(key), Partition: witness.Home([]byte(table+key), l.shards)}
	if row != nil {
		record.Value = must(json.Marshal(row))
	}
	return record
}

// joined makes a tick's changes to the shop's tables. There are few keys, so that orders leave rows and come back to
// them while answers are on their way.
func (l *load) joined(lines *workload.Generator) (records []*kgo.Record) {
	key := func(among int) string { return strconv.Itoa(1 + l.random.IntN(among)) }
	pick := func(texts ...string) string { return texts[l.random.IntN(len(texts))] }
	amount := func() string { return decimal.New(1+l.random.Int64N(9999), -2).String() }
	orderID := func() string { return "k" + key(150) }
	change := func(table, key string, row *shopRow) {
		if l.random.IntN(8) == 0 {
			row = nil
		}
		records = append(records, l.shopRecord(table, key, row))
	}
	for range 12 {
		id, created := orderID(), time.Date(2024, 3, 30, l.random.IntN(72), 30, 0, 0, time.UTC)
		change("orders", id, &shopRow{
			OrderID: id, Total: amount(), Currency: pick("", "EUR", "JPY"), CreatedAt: created, CustomerID: key(20), Payment: pick("", "card", "a|b"),
		})
	}
	for range 4 {
		change("addresses", key(80), &shopRow{OrderID: orderID(), Kind: pick("shipping", "billing"), City: pick("", "上海", "Leeds", "Graz")})
		change("refunds", key(200), &shopRow{OrderID: orderID(), Amount: amount()})
	}
	for range 2 {
		change("customers", key(18), &shopRow{RegionID: key(5), City: pick("", "Oslo", "Graz")})
	}
	change("regions", key(4), &shopRow{City: "Region " + key(9)})
	for _, record := range records {
		l.note(strings.TrimPrefix(record.Topic, l.prefix), string(record.Key), record.Value, joinedLater)
	}
	return append(records, l.lineRows(lines, func(string) string { return orderID() })...)
}

// risingOrders is insert for a pipeline whose orders the product's own publisher cannot write.
func (l *load) risingOrders() (records []*kgo.Record) {
	for shard, id := range l.risingIDs() {
		record := l.shopRecord("orders", id, &shopRow{OrderID: id, Total: "0.01", Address: fmt.Sprint(rising, shard), CustomerID: "1"})
		record.Partition = int32(shard)
		l.note(".orders", id, record.Value, joinedLater)
		records = append(records, record)
	}
	return records
}

// joinedLater is the meaning of a message that only naiveJoin reads.
func joinedLater(*oracle.Oracle) {}

// labelled is a joined order with its labels.
type labelled struct {
	oracle.Order
	payment, home string
}

// naiveJoin takes the tables as their records leave them, and looks through them for each order.
func naiveJoin(prefix string, records []*kgo.Record) (orders []labelled) {
	tables := map[string]map[string]shopRow{}
	for _, table := range append([]string{"orders"}, joinedLogs...) {
		tables[table] = map[string]shopRow{}
	}
	for _, record := range records {
		table := tables[strings.TrimPrefix(record.Topic, prefix+".")]
		if delete(table, string(record.Key)); table != nil && len(record.Value) > 0 {
			var row shopRow
			must(0, json.Unmarshal(record.Value, &row))
			table[string(record.Key)] = row
		}
	}
	addressKeys := slices.SortedFunc(maps.Keys(tables["addresses"]), func(a, b string) int { return must(strconv.Atoi(a)) - must(strconv.Atoi(b)) })
	for id, head := range tables["orders"] {
		shipping, refund := "", decimal.Zero
		for _, key := range addressKeys {
			if row := tables["addresses"][key]; row.OrderID == id && row.Kind == "shipping" {
				shipping = cmp.Or(row.City, shipping)
			}
		}
		for _, row := range tables["refunds"] {
			if row.OrderID == id {
				refund = refund.Add(decimal.RequireFromString(row.Amount))
			}
		}
		customer := tables["customers"][head.CustomerID]
		region := tables["regions"][customer.RegionID]
		orders = append(orders, labelled{oracle.Order{
			ID: id, Total: head.Total, Refund: refund.String(), Currency: head.Currency, CreatedAt: head.CreatedAt,
			Address: cmp.Or(head.Address, shipping, region.City, customer.City),
		}, head.Payment, customer.City})
	}
	return orders
}

// joinedResults adds the joined orders to an oracle that has their lines, which count only while their order does.
func joinedResults(all *oracle.Oracle, orders []labelled) oracle.Results {
	for _, o := range orders {
		all.AddOrders(o.Order)
	}
	results := all.Results()
	maps.DeleteFunc(results.MaxCosts, func(id string, _ oracle.MaxCost) bool {
		return !slices.ContainsFunc(orders, func(o labelled) bool { return o.ID == id })
	})
	return results
}
