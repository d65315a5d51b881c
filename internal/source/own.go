package source

import (
	"context"
	"errors"

	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// ownRecords is the memory in which messages in the product's own JSON become rows.
type ownRecords struct {
	order order.Order
	item  order.Item
	id    []byte
	cells tally.Cells
}

func (r *Reader) readOwn(ctx context.Context, origin *tally.Origin, value []byte) error {
	row := r.addRow(tally.Head)
	if origin.Input == ItemsInput {
		row.Section = tally.Items
	}
	if value != nil && r.rules.Earlier != nil {
		value = r.rules.Earlier(value)
	}
	var err error
	switch {
	case value == nil:
		row.Deleted = true
		row.OrderID, err = r.key.orderID(ctx, nil)
	case row.Section == tally.Items:
		err = r.ownItem(value, row)
	default:
		err = r.ownOrder(value, row, origin)
	}
	return err
}

// addRow adds a row for the caller to fill in, since one is too large to copy for every message.
func (r *Reader) addRow(section tally.Section) *tally.Row {
	r.rows = append(r.rows, tally.Row{})
	row := &r.rows[len(r.rows)-1]
	row.Section = section
	return row
}

func (r *Reader) ownOrder(value []byte, row *tally.Row, origin *tally.Origin) error {
	own, o := &r.own, &r.own.order
	*o = order.Order{}
	err := o.UnmarshalJSON(value)
	if r.gaps.zonelessCreated, r.gaps.zonelessUpdated = o.Zoneless(); r.rules.Zone != nil && (r.gaps.zonelessCreated || r.gaps.zonelessUpdated) {
		*o = o.In(r.rules.Zone)
	}
	own.id, own.cells = append(own.id[:0], o.ID...), own.cells[:0]
	if o.Address == plain.Unavailable {
		o.Address, own.cells, row.Origin = "", own.cells.WithLeftOut(tally.Address), origin
	}
	o.Currency = r.rules.Resolve(o.Currency)
	own.cells = own.cells.WithOrder(o)
	if len(o.Items) > 0 && !r.rules.AllLines {
		own.cells = own.cells.WithLine(tally.DearestLine(o.Items))
	} else {
		for _, line := range o.Items {
			own.cells = own.cells.WithLine(line)
		}
	}
	row.OrderID, row.Cells, row.Deleted, row.UpdatedAt = own.id, own.cells, o.Deleted, o.UpdatedAt
	if err != nil {
		return err
	}
	r.gaps.unread, r.gaps.undated = o.Unread() != nil, o.Undated()
	return r.rules.AdmitOrder(o, r.sentAt(o.UpdatedAt))
}

func (r *Reader) ownItem(value []byte, row *tally.Row) error {
	own, it := &r.own, &r.own.item
	if err := it.UnmarshalJSON(value); err != nil {
		return err
	} else if it.GoodsID == plain.Unavailable {
		return errors.New("goodsId was left out by Debezium: set `debezium: true` under items in a --source file")
	}
	if r.gaps.zonelessUpdated = it.Zoneless(); r.gaps.zonelessUpdated && r.rules.Zone != nil {
		*it = it.In(r.rules.Zone)
	}
	it.Currency = r.rules.Resolve(it.Currency)
	own.id, own.cells = append(own.id[:0], it.OrderID...), own.cells[:0]
	if r.rules.AllLines {
		line := order.Line{GoodsID: it.GoodsID, Cost: it.Cost, Quantity: it.Quantity, Labels: it.Labels, Amounts: it.Amounts}
		own.cells = own.cells.WithItem(line, it.Currency).WithText(tally.LineID, it.LineID)
	} else {
		own.cells = own.cells.WithItem(order.Line{GoodsID: it.GoodsID, Cost: it.Cost}, it.Currency)
	}
	row.OrderID, row.Cells, row.Deleted, row.Replaces, row.UpdatedAt = own.id, own.cells, it.Deleted, it.Replaces, it.OrderUpdatedAt
	row.WithOrder = it.WithOrder && !it.OrderUpdatedAt.IsZero()
	r.gaps.unread = it.Unread() != nil
	return r.rules.AdmitItem(it, r.sentAt(it.OrderUpdatedAt))
}
