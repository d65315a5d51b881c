package tally

import (
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/wire"
	"github.com/ordertally/ordertally/pkg/order"
)

// These turn the public records into cells, and back.

// WithOrder appends the cells of an order, without its lines.
func (c Cells) WithOrder(o *order.Order) Cells {
	if o.Address != order.NoAddress {
		c = c.WithText(Address, o.Address)
	}
	c = c.WithAmount(Total, o.Total).WithAmount(Paid, o.Paid).WithAmount(Refund, o.Refund)
	return c.WithText(Currency, o.Currency).WithTime(CreatedAt, o.CreatedAt).withOwn(o.Labels, o.Amounts)
}

// withOwn appends labels and amounts in the order of their names, so that equal records have equal cells.
func (c Cells) withOwn(labels map[string]string, amounts map[string]order.Amount) Cells {
	if len(labels)+len(amounts) == 0 {
		return c
	}
	var room [8]string
	names := slices.AppendSeq(room[:0], maps.Keys(labels))
	slices.Sort(names)
	for _, name := range names {
		if text := labels[name]; text != "" && text != None {
			c = wire.AppendText(append(append(c, kindLabel, byte(len(name))), name...), text)
		}
	}
	names = slices.AppendSeq(room[:0], maps.Keys(amounts))
	slices.Sort(names)
	for _, name := range names {
		c = c.WithAmount(Amount(name), amounts[name])
	}
	return c
}

// Own returns the labels and the amounts that have names of the user's own. Each is nil if there are none.
func (c Cells) Own() (labels map[string]string, amounts map[string]order.Amount) {
	labels, amounts = map[string]string{}, map[string]order.Amount{}
	for cell := range c.All {
		if kind := cell.Field[0]; kind == kindLabel && !cell.LeftOut() {
			labels[string(cell.Field[2:])] = string(cell.Value)
		} else if kind == kindAmount && !cell.LeftOut() {
			amounts[string(cell.Field[2:])] = amountOf(cell.Value)
		}
	}
	return nilIfEmpty(labels), nilIfEmpty(amounts)
}

func nilIfEmpty[T string | order.Amount](m map[string]T) map[string]T {
	if len(m) == 0 {
		return nil
	}
	return m
}

// WithItem appends the cells of a line that is a row of its own.
func (c Cells) WithItem(line order.Line, currency string) Cells {
	c = c.WithText(GoodsID, line.GoodsID).WithAmount(Cost, line.Cost).WithText(Currency, currency)
	return c.WithAmount(Quantity, line.Quantity).withOwn(line.Labels, line.Amounts)
}

// WithLine appends one of an order's own lines.
func (c Cells) WithLine(line order.Line) Cells {
	var room [96]byte
	return with(c, Line, []byte(Cells(room[:0]).WithItem(line, "")))
}
