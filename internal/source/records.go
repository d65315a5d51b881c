package source

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// Files and inspect want a message as an order or an item, and not as a row.

// Message is a message of an input topic.
type Message struct {
	Key, Value []byte
	Sent       time.Time // zero if it has no timestamp
}

// Notes is what a message says beyond its record.
type Notes struct {
	Ignored  bool  // the source file passes it over
	Dropped  error // why a time that decides no money was left out
	Undated  error // why the created time was
	Zoneless bool  // the created time names no zone, and the source file gives it none
	Skipped  bool  // the version is remembered, but does not count
	LeftOut  bool  // the upstream left out a field because it is as before
	Logged   bool  // it comes from a database's log
	Keyed    bool  // it is a row that is known by its key, and not by its order id
}

// Order is a message of the orders topic, read.
type Order struct {
	order.Order
	Notes
}

// Item is a message of the items topic, read.
type Item struct {
	order.Item
	Notes
}

// readRow returns the first row of a message that is in one of some sections, or nil.
func (r *Reader) readRow(ctx context.Context, input int, message *Message, notes *Notes, sections ...tally.Section) (*tally.Row, error) {
	usual := r.rules.AllLines
	r.rules.AllLines, r.wholeRecords = true, true
	read, err := r.Read(ctx, &tally.Origin{Input: input, Key: message.Key, Value: message.Value}, message.Sent)
	r.rules.AllLines, r.wholeRecords = usual, false
	i := slices.IndexFunc(read.Rows, func(row tally.Row) bool { return slices.Contains(sections, row.Section) })
	if *notes = (Notes{Ignored: i < 0 && err == nil, Dropped: r.dropped, Undated: r.gaps.undated, Zoneless: r.gaps.zonelessCreated}); i < 0 {
		return nil, err
	}
	row := &read.Rows[i]
	notes.Skipped, notes.LeftOut, notes.Logged, notes.Keyed = row.Cells.Has(tally.Skip), row.Origin != nil, row.Logged, len(row.Key) > 0
	return row, err
}

// Order reads a message of the orders topic. Its errors are those of Read.
func (r *Reader) Order(ctx context.Context, message *Message, into *Order) error {
	*into = Order{}
	row, err := r.readRow(ctx, OrdersInput, message, &into.Notes, tally.Head)
	if row == nil {
		return err
	}
	if into.ID, into.UpdatedAt, into.Deleted = string(row.OrderID), row.UpdatedAt, row.Deleted; row.Deleted {
		return err
	}
	c := row.Cells
	into.Address, into.Currency = cmp.Or(string(c.Get(tally.Address)), order.NoAddress), string(c.Get(tally.Currency))
	into.Total, into.Paid, into.Refund = c.Amount(tally.Total), c.Amount(tally.Paid), c.Amount(tally.Refund)
	if into.CreatedAt, into.PaidAt = c.Time(tally.CreatedAt), r.own.order.PaidAt; r.inputs[OrdersInput] != nil {
		into.PaidAt = r.inputs[OrdersInput].sections[0].paidTime
	}
	into.Labels, into.Amounts = c.Own()
	for cell := range c.All {
		if line := tally.Cells(cell.Value); cell.Is(tally.Line) && !cell.LeftOut() {
			into.Items = append(into.Items, lineOf(line))
		}
	}
	return err
}

func lineOf(cells tally.Cells) order.Line {
	line := order.Line{GoodsID: string(cells.Get(tally.GoodsID)), Cost: cells.Amount(tally.Cost), Quantity: cells.Amount(tally.Quantity)}
	line.Labels, line.Amounts = cells.Own()
	return line
}

// Item reads a message of the items topic. Its errors are those of Read.
func (r *Reader) Item(ctx context.Context, message *Message, into *Item) error {
	*into = Item{}
	row, err := r.readRow(ctx, r.rules.Spec.ItemsInput(), message, &into.Notes, tally.Items, tally.Lines)
	if row != nil {
		line := lineOf(row.Cells)
		into.Item = order.Item{
			OrderID: string(row.OrderID), GoodsID: line.GoodsID, Cost: line.Cost,
			LineID: string(row.Cells.Get(tally.LineID)), Quantity: line.Quantity, Labels: line.Labels, Amounts: line.Amounts,
			Currency: string(row.Cells.Get(tally.Currency)), Replaces: row.Replaces, OrderUpdatedAt: row.UpdatedAt, Deleted: row.Deleted,
		}
	}
	return err
}

// KeyID returns the order that a tombstone with that key would delete.
func (r *Reader) KeyID(ctx context.Context, key []byte) (string, error) {
	in := r.inputs[OrdersInput]
	var id *field
	if r.key.reset(key, in); in != nil {
		id = &in.sections[0].orderID
	}
	text, err := r.key.orderID(ctx, id)
	return string(text), err
}
