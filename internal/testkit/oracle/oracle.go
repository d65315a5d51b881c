// Package oracle computes the built-in results in the most naive way, for the product to be compared with.
package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"
)

// Order is a valid record of the orders topic. An empty amount or a zero time is absent.
type Order struct {
	ID, Address         string
	Total, Paid, Refund string
	Currency            string
	CreatedAt           time.Time
	Lines               []Item // its own, with no order id
	UpdatedAt           time.Time
	Deleted             bool // "deleted":true
	Tombstone           bool // no value at all, so no time either
}

// Item is a valid record of the items topic.
type Item struct {
	OrderID, GoodsID, Cost string
	Currency               string
	Tombstone              bool
	Replaces               bool
	OrderUpdatedAt         time.Time
}

// Row is a change to a database's table of lines. A tombstone deletes the row with that key.
type Row struct {
	Key int
	Item
}

// Oracle remembers every live order and item. Give it records in log order.
type Oracle struct {
	// Replaced counts the orders that took an earlier one's place, and Stale the records that were ignored.
	Replaced, Stale int
	// Zone, if set, adds the daily totals.
	Zone *time.Location
	// Currency is that of the records that name none.
	Currency string

	orders    map[string]Order
	latest    map[string]time.Time // outlives deletes and untimed records
	items     map[string][]Item
	itemTimes map[string]time.Time
	rows      map[int]Item
}

// New returns an oracle that has seen nothing.
func New() *Oracle {
	return &Oracle{
		orders: map[string]Order{}, latest: map[string]time.Time{}, items: map[string][]Item{},
		itemTimes: map[string]time.Time{}, rows: map[int]Item{},
	}
}

// AddOrders applies records of the orders topic.
func (o *Oracle) AddOrders(records ...Order) {
	for _, r := range records {
		id := clean(r.ID)
		if !r.UpdatedAt.IsZero() {
			if r.UpdatedAt.Before(o.latest[id]) {
				o.Stale++
				continue
			}
			o.latest[id] = r.UpdatedAt
		}
		if r.Deleted || r.Tombstone {
			delete(o.orders, id)
			continue
		}
		if _, ok := o.orders[id]; ok {
			o.Replaced++
		}
		o.orders[id] = r
	}
}

// AddItems applies records of the items topic.
func (o *Oracle) AddItems(records ...Item) {
	for _, r := range records {
		id := clean(r.OrderID)
		newer := r.OrderUpdatedAt.After(o.itemTimes[id])
		if newer {
			o.itemTimes[id] = r.OrderUpdatedAt
		} else if !r.OrderUpdatedAt.IsZero() && r.OrderUpdatedAt.Before(o.itemTimes[id]) {
			o.Stale++
			continue
		}
		if r.Tombstone || r.Replaces || newer {
			delete(o.items, id)
		}
		if !r.Tombstone {
			o.items[id] = append(o.items[id], r)
		}
	}
}

// AddRows applies changes to the table of lines.
func (o *Oracle) AddRows(changes ...Row) {
	for _, r := range changes {
		if o.rows[r.Key] = r.Item; r.Tombstone {
			delete(o.rows, r.Key)
		}
	}
}

// Lines returns the rows that the table of lines now has, with their texts in their one form.
func (o *Oracle) Lines() (lines []Item) {
	for _, r := range o.rows {
		lines = append(lines, Item{OrderID: clean(r.OrderID), GoodsID: clean(r.GoodsID), Cost: r.Cost, Currency: strings.ToUpper(r.Currency)})
	}
	return lines
}

// Results adds everything up from scratch.
func (o *Oracle) Results() Results {
	results := NewResults()
	o.addMaxCosts(results)
	byAddress := map[string]map[string]Total{}
	for _, r := range o.orders {
		address, currency := cmp.Or(clean(r.Address), "(none)"), cmp.Or(strings.ToUpper(r.Currency), o.Currency)
		if byAddress[address] == nil {
			byAddress[address] = map[string]Total{}
		}
		byAddress[address][currency] = byAddress[address][currency].with(address, r)
		if o.Zone != nil {
			day := r.CreatedAt.In(o.Zone).Format(time.DateOnly)
			if r.CreatedAt.IsZero() {
				day = "(none)"
			}
			key := day + "|" + currency + "|" + address
			results.Days[key] = Day{day, currency, results.Days[key].with(address, r)}
		}
	}
	for address, byCurrency := range byAddress {
		results.Totals[address] = combine(address, byCurrency)
	}
	return results
}

func (o *Oracle) addMaxCosts(results Results) {
	all := maps.Clone(o.items)
	inOrders := func(id string, line Item) {
		line.Currency = cmp.Or(line.Currency, o.orders[id].Currency)
		all[id] = slices.Concat(all[id], []Item{line})
	}
	for id, r := range o.orders {
		for _, line := range r.Lines {
			inOrders(id, line)
		}
	}
	for _, r := range o.rows {
		inOrders(clean(r.OrderID), r)
	}
	for id, items := range all {
		var named []string
		for _, item := range items {
			if item.Currency != "" {
				named = append(named, strings.ToUpper(item.Currency))
			}
		}
		currency := strings.ToUpper(o.orders[id].Currency)
		if len(named) == 0 {
			currency = o.Currency
		} else if !slices.Contains(named, currency) {
			currency = slices.Min(named)
		}
		items = slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item.Currency != "" && !strings.EqualFold(item.Currency, currency) })
		if len(items) > 0 {
			best := slices.MaxFunc(items, func(a, b Item) int {
				return cmp.Or(amount(a.Cost).Cmp(amount(b.Cost)), strings.Compare(clean(b.GoodsID), clean(a.GoodsID)))
			})
			results.MaxCosts[id] = MaxCost{id, clean(best.GoodsID), amount(best.Cost).String(), currency}
		}
	}
}

// combine gives an address sums of its own only if it has one currency.
func combine(address string, byCurrency map[string]Total) Total {
	whole, parts := Total{Address: address}, []string(nil)
	for _, currency := range slices.Sorted(maps.Keys(byCurrency)) {
		t := byCurrency[currency]
		if t.Currency = currency; len(byCurrency) == 1 {
			return t
		}
		whole.Orders += t.Orders
		parts = append(parts, fmt.Sprintf(`{"currency":%q,"total":%q,"orders":%d,"paid":%q,"refund":%q}`, currency, t.Total, t.Orders, t.Paid, t.Refund))
	}
	whole.Currencies = JSON("[" + strings.Join(parts, ",") + "]")
	return whole
}

func (t Total) with(address string, r Order) Total {
	return Total{Address: address, Total: add(t.Total, r.Total), Orders: t.Orders + 1, Paid: add(t.Paid, r.Paid), Refund: add(t.Refund, r.Refund)}
}

func clean(s string) string { return norm.NFC.String(strings.TrimSpace(s)) }

func amount(s string) decimal.Decimal { return decimal.RequireFromString(cmp.Or(s, "0")) }

func add(a, b string) string { return amount(a).Add(amount(b)).String() }
