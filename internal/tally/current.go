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

// Share is what an order, or one of its lines, adds to a row of a tally.
type Share struct {
	Cells   [][]byte       // by column; nil but for those that hold text
	Figures []order.Amount // one for each of the other columns
}

// ShareReader finds the rows of a tally that stored orders count in.
type ShareReader struct {
	Table    *Table
	Currency []byte // the pipeline's
	// Parts visits the values of Parts whose keys begin with a prefix. Only a tally of lines needs it.
	Parts func(prefix string, visit func(value []byte)) error

	order       record
	values      values
	share       Share
	key, period []byte
}

// Read visits the shares of a checked value of Orders, if that order counts. A share is valid only during its visit.
func (r *ShareReader) Read(id, value []byte, visit func(*Share)) error {
	o := &r.order
	*o = record{id: id, parts: o.parts[:0]}
	if err := o.read(value); err != nil {
		return err
	}
	r.values.readOrder(o)
	if _, zoned := offsetIn(o.offsets, r.Table); !r.values.counts || r.Table.Timed && !zoned { // a fill has yet to reach it
		return nil
	} else if !r.Table.Tally.OfLines() {
		visit(r.shareOf(nil))
		return nil
	}
	for cell := range r.values.cells.All {
		if cell.Is(Line) {
			visit(r.shareOf(cell.Value))
		}
	}
	visitPart := func(part *Row) {
		if part.Section == Lines && !part.Deleted {
			visit(r.shareOf(part.Cells))
		}
	}
	if o.apart == 0 {
		for i := range o.parts {
			visitPart(&o.parts[i])
		}
		return nil
	}
	var part Row
	return r.Parts(string(appendPartKey(nil, id, &Row{Section: Lines})), func(value []byte) {
		part.readTrusted(value)
		visitPart(&part)
	})
}

// shareOf returns the share of one of the order's lines, or with nil that of the order.
func (r *ShareReader) shareOf(line Cells) *Share {
	t, share, summed := r.Table, &r.share, line
	currency := r.values.of(line, Currency)
	if currency == nil {
		currency = r.Currency
	}
	if line == nil {
		summed = r.values.cells
	}
	r.key = t.appendGroup(r.key[:0], &r.values, line, currency, &r.period)
	share.Cells, _ = t.SplitKey(share.Cells[:0], r.key) // the key has just been made
	share.Cells = append(share.Cells, make([][]byte, len(t.Columns)-t.KeyColumns)...)
	share.Cells[t.CurrencyColumn], share.Figures = currency, share.Figures[:0]
	sums := t.sums
	for _, column := range t.Columns {
		switch column.Kind {
		case Count:
			share.Figures = append(share.Figures, one)
		case Money:
			share.Figures, sums = append(share.Figures, summed.Amount(sums[0])), sums[1:]
		}
	}
	return share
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
