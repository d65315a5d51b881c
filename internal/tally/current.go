package tally

import (
	"cmp"

	"github.com/ordertally/ordertally/pkg/order"
)

// Current is an order as the state holds it, without its lines.
type Current struct {
	order.Order
	Skipped bool

	offsets string
}

// Counts reports whether the order is in the results.
func (c *Current) Counts() bool { return !c.Deleted && !c.Skipped }

// Period returns the period that the order counts under in a tally by time, or None if it is in no such tally.
func (c *Current) Period(t *Table) string {
	offset, counted := offsetIn([]byte(c.offsets), t)
	for _, by := range t.by {
		if by.period != nil && counted {
			return string(by.period.append(nil, c.CreatedAt, offset))
		}
	}
	return None
}

// DecodeOrder reads a value of Orders. An order of which only lines are known reads as deleted, and so does a
// superseded value.
func DecodeOrder(id string, value []byte) (Current, error) {
	c := Current{Order: order.Order{ID: id, Deleted: true}}
	if Superseded(value) {
		return c, nil
	}
	var room [4]Row
	o, err := decodeRecord(nil, value, room[:0])
	head := o.head()
	if err != nil || head == nil {
		return c, err
	}
	if c.UpdatedAt = head.UpdatedAt; head.Deleted {
		return c, nil
	}
	cells, allowed := head.Cells, true
	if head.hasJoins() {
		cells, allowed = o.assemble(nil)
	}
	var v values
	v.read(cells)
	c.Deleted, c.Skipped, c.offsets = false, !head.Counts() || !allowed, string(o.offsets)
	c.Address, c.Currency = cmp.Or(string(v.get(Address)), order.NoAddress), string(v.get(Currency))
	c.Total, c.Paid, c.Refund = amountOf(v.get(Total)), amountOf(v.get(Paid)), amountOf(v.get(Refund))
	if c.CreatedAt = timeOf(v.get(CreatedAt)); len(v.own) > 0 {
		c.Labels, c.Amounts = cells.Own()
	}
	return c, nil
}

// MadeOf is one of the rows that an order was made from, or stands for several.
type MadeOf struct {
	Section Section
	Key     []string // its values; nil where it stands for several
	Rows    int64    // 0 for a row that the order names and that is not there
	Cells   Cells    // what it gives the order
}

// Ingredients returns the keyed rows in a value of Orders. If the order has many, there is one for
// all the rows of each join, beside those that decide its text and its max cost.
func Ingredients(value []byte) (rows []MadeOf, err error) {
	o, err := decodeRecord(nil, value, nil)
	for _, part := range o.parts {
		switch {
		case part.Section < Lines:
		case len(part.Key) == 0:
			rows = append(rows, MadeOf{part.Section, nil, part.Cells.Amount(rowCount).Decimal().IntPart(), part.Cells})
		default:
			rows = append(rows, MadeOf{part.Section, KeyValues(part.Key), int64(flagIf(part.Counts(), 1)), part.Cells})
		}
	}
	return rows, err
}
