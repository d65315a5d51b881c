// Package oracle computes both results in the most naive way, for the product to be compared with.
package oracle

import (
	"cmp"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/unicode/norm"
)

// Order is a valid record of the orders topic. An empty amount or a zero time is absent.
type Order struct {
	ID, Address         string
	Total, Paid, Refund string
	UpdatedAt           time.Time
	Deleted             bool // "deleted":true
	Tombstone           bool // no value at all, so no time either
}

// Item is a valid record of the items topic.
type Item struct {
	OrderID, GoodsID, Cost string
	Tombstone              bool
}

// Oracle remembers every live order and item. Give it records in log order.
type Oracle struct {
	// Replaced counts the orders that took an earlier one's place, and Stale the records that were ignored.
	Replaced, Stale int

	orders map[string]Order
	latest map[string]time.Time // outlives deletes and untimed records
	items  map[string][]Item
}

// New returns an oracle that has seen nothing.
func New() *Oracle {
	return &Oracle{orders: map[string]Order{}, latest: map[string]time.Time{}, items: map[string][]Item{}}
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
		if r.Tombstone {
			delete(o.items, id)
		} else {
			o.items[id] = append(o.items[id], r)
		}
	}
}

// Results adds everything up from scratch.
func (o *Oracle) Results() Results {
	results := NewResults()
	for id, items := range o.items {
		best := items[0]
		for _, item := range items {
			c := amount(item.Cost).Cmp(amount(best.Cost))
			if c > 0 || c == 0 && clean(item.GoodsID) < clean(best.GoodsID) {
				best = item
			}
		}
		results.MaxCosts[id] = MaxCost{OrderID: id, GoodsID: clean(best.GoodsID), Cost: amount(best.Cost).String()}
	}
	for _, r := range o.orders {
		address := cmp.Or(clean(r.Address), "(none)")
		sum := results.Totals[address]
		results.Totals[address] = Total{
			Address: address,
			Total:   add(sum.Total, r.Total),
			Orders:  sum.Orders + 1,
			Paid:    add(sum.Paid, r.Paid),
			Refund:  add(sum.Refund, r.Refund),
		}
	}
	return results
}

func clean(s string) string { return norm.NFC.String(strings.TrimSpace(s)) }

func amount(s string) decimal.Decimal { return decimal.RequireFromString(cmp.Or(s, "0")) }

func add(a, b string) string { return amount(a).Add(amount(b)).String() }
