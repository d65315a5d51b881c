package records

import (
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/pkg/order"
)

// Contents is what the files give a tally to group by and to sum.
type Contents struct {
	source.Offer
	// Fields has the names that every pipeline knows: orders, lines, address, created-at, paid, refund and quantity.
	Fields map[string]bool
	// Headers has each label's header, as a table spells it.
	Headers map[string]string
	// Listing lists the first table's headers, for an error.
	Listing string
}

// Contents goes by the survey, so it knows nothing of a stream.
func (b *Batch) Contents() Contents {
	all := Contents{Fields: map[string]bool{}, Headers: map[string]string{}}
	var ofLines []string // an order tally of these would lack the tables in which they differ
	for _, p := range b.parts {
		t := p.table
		if t == nil {
			all.addJSON(p.json())
			continue
		}
		if all.Listing == "" {
			all.Listing = t.listHeaders()
		}
		all.note("orders", t.YieldsOrders())
		all.note("lines", t.YieldsItems())
		all.note("quantity", t.YieldsItems() && t.Pieces != mapping.None)
		for _, f := range []field.Field{field.Address, field.CreatedAt, field.Paid, field.Refund} {
			all.note(f.String(), t.Has(f))
		}
		for _, c := range t.own {
			all.Headers[c.name] = t.Headers[c.index]
			switch {
			case c.isAmount:
				addName(&all.Orders.Amounts, c.name, t.YieldsOrders())
				addName(&all.Lines.Amounts, c.name, t.YieldsItems() && (c.perLine || c.single))
			case c.perLine:
				addName(&all.Lines.Labels, c.name, true)
				addName(&ofLines, c.name, t.YieldsOrders())
			default:
				addName(&all.Orders.Labels, c.name, true)
			}
		}
	}
	all.Orders.Labels = slices.DeleteFunc(all.Orders.Labels, func(name string) bool { return slices.Contains(ofLines, name) })
	return all
}

func (c *Contents) note(field string, has bool) {
	if has {
		put(&c.Fields, field, true)
	}
}

// mostNames bounds the names that are remembered of records that invent them.
const mostNames = 1000

func addName(names *[]string, name string, has bool) {
	if has && len(*names) < mostNames && !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
}

func addNames(to *source.Names, labels map[string]string, amounts map[string]order.Amount) {
	for name := range labels {
		addName(&to.Labels, name, true)
	}
	for name := range amounts {
		addName(&to.Amounts, name, true)
	}
}

// addMessage notes what a JSON record has.
func (c *Contents) addMessage(m *message) {
	addLine := func(l order.Line) {
		c.note("lines", true)
		c.note("quantity", !l.Quantity.IsZero())
		addNames(&c.Lines, l.Labels, l.Amounts)
	}
	if m.isOrder {
		for _, name := range []string{"orders", "address", "paid", "refund"} { // a message may leave out what is 0
			c.note(name, true)
		}
		c.note("created-at", !m.order.CreatedAt.IsZero())
		addNames(&c.Orders, m.order.Labels, m.order.Amounts)
		for _, l := range m.order.Items {
			addLine(l)
		}
	}
	if m.isItem {
		addLine(order.Line{Quantity: m.item.Quantity, Labels: m.item.Labels, Amounts: m.item.Amounts})
	}
}

func (c *Contents) addJSON(j *jsonLines) {
	maps.Copy(c.Fields, j.contents.Fields)
	offers := []source.Offer{j.contents.Offer}
	if j.mapped != nil { // a name that is mapped may be blank in every record
		offers = append(offers, j.mapped.spec.Offer())
	}
	for _, o := range offers {
		c.Orders.Labels, c.Orders.Amounts = append(c.Orders.Labels, o.Orders.Labels...), append(c.Orders.Amounts, o.Orders.Amounts...)
		c.Lines.Labels, c.Lines.Amounts = append(c.Lines.Labels, o.Lines.Labels...), append(c.Lines.Amounts, o.Lines.Amounts...)
	}
}

// makesUpOrders reports whether a table of items has been read as orders with no address, beside a file that has the real ones.
func (b *Batch) makesUpOrders() bool {
	madeUp := func(p part) bool { return p.table != nil && !p.table.Has(field.Address) && p.table.Has(field.GoodsID) }
	return slices.ContainsFunc(b.parts, madeUp) && slices.ContainsFunc(b.parts, func(p part) bool { return !madeUp(p) })
}
