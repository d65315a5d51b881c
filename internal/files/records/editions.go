package records

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/pkg/order"
)

// edition is the version of an order that some lines belong to.
type edition struct {
	content uint64 // a hash of the order
	at      time.Time
	part    int32
}

// addLine adds the line of a table that holds whole orders, so that it takes the place of the order's earlier lines.
// An order with no lines forgets them.
func (t *table) addLine(p *pass, g *group, l *line) {
	item, begins := l.item, false
	switch {
	case t.Partial:
		if !t.Has(field.UpdatedAt) { // a line's own time need not be the one that its order was sent with
			item.OrderUpdatedAt = t.settings.asOf
		}
	case g == nil:
		item.OrderUpdatedAt, item.Replaces, begins = cmp.Or(l.order.UpdatedAt, t.settings.asOf), true, true
	case l.hasItem || !g.hasItem || g.varies:
		id := identify(l.id)
		last, again := p.editions[id]
		now := last
		if !again || t.settings.Repeats != "keep" && (last.part != p.part || g.varies && l.hasTotal) {
			now = t.edition(p, g, l)
			p.editions[id] = now
		}
		// The same order in a later file is an export's next page, unless that file's lines alone make up its total.
		begins = !again || now.content != last.content || !now.at.Equal(last.at) || now.part != last.part && t.SumsLines()
		// Between two times the pipeline decides, also where their rows are mixed.
		byTime := !now.at.IsZero() && !last.at.IsZero() && !now.at.Equal(last.at)
		item.OrderUpdatedAt, item.Replaces = now.at, begins && !byTime
	}
	if l.hasItem {
		p.addItem(item)
	} else if begins {
		p.addItem(order.Item{OrderID: l.id, Deleted: true, OrderUpdatedAt: item.OrderUpdatedAt})
	}
}

// edition returns the version that a row begins. Within a table only another total makes another one, since the lines
// of one order may well differ in their addresses and times.
func (t *table) edition(p *pass, g *group, l *line) edition {
	o, at := order.Order{Total: g.total, Address: g.address.Value(), Paid: g.money[0].first, Refund: g.money[1].first}, g.updatedAt
	if g.varies && l.hasTotal {
		o.Total, at = l.order.Total, l.order.UpdatedAt
	} else if g.varies {
		at = g.firstAt
	}
	o.Currency = l.order.Currency
	p.scratch = o.AppendJSON(p.scratch[:0])
	return edition{maphash.Bytes(p.ids.seed, p.scratch), cmp.Or(at, t.settings.asOf), p.part}
}

// putItemsBehind moves the tables of items alone behind the last of whole orders, whose lines would replace theirs.
func (b *Batch) putItemsBehind() {
	end := 0
	for i, p := range b.parts {
		if p.table != nil && p.table.HoldsWholeOrders() {
			end = i + 1
		}
	}
	rank := func(p part) int {
		if p.table != nil && !p.table.YieldsOrders() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(b.parts[:end], func(x, y part) int { return rank(x) - rank(y) })
}
