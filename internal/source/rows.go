package source

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// The places of the two usual topics among a pipeline's inputs.
const (
	OrdersInput = iota
	ItemsInput
)

// rowMaker holds the memory in which a reader makes rows.
type rowMaker struct {
	allLines bool
	order    Order
	item     Item
	made     [1]tally.Row
	keys     []byte
	cells    tally.Cells
}

// Rows reads a message of an input topic as the fold takes it. The rows are valid until the next call. If only an
// order's lines are bad, the error is an *order.LineError, and comes with the rest of the order.
func (r *Reader) Rows(ctx context.Context, origin *tally.Origin, sent time.Time) ([]tally.Row, error) {
	message, m := Message{origin.Key, origin.Value, sent}, &r.rows
	var notes *Notes
	var err error
	if origin.Input == ItemsInput {
		notes, err = &m.item.Notes, r.Item(ctx, &message, &m.item)
		m.makeItem()
	} else {
		notes, err = &m.order.Notes, r.Order(ctx, &message, &m.order)
		m.makeOrder()
	}
	if _, badLines := errors.AsType[*order.LineError](err); err != nil && !badLines || notes.Ignored {
		return nil, err
	}
	row := &m.made[0]
	row.Logged, row.Partition, row.Repeated = notes.Logged, origin.Partition, notes.Repeated
	if notes.LeftOut != nil {
		row.Cells, row.Origin = withLeftOut(row.Cells, notes.LeftOut), origin
	}
	return m.made[:], err
}

func (m *rowMaker) makeOrder() {
	o := &m.order
	m.keys, m.cells = append(m.keys[:0], o.ID...), m.cells[:0]
	if !o.Deleted {
		m.cells = m.cells.WithOrder(&o.Order)
	}
	if !m.allLines && len(o.Items) > 0 {
		m.cells = m.cells.WithLine(tally.DearestLine(o.Items))
	} else {
		for _, line := range o.Items {
			m.cells = m.cells.WithLine(line)
		}
	}
	if o.Skipped && o.Deleted { // it is a draft with gaps, and not a delete that should have matched an order
		o.Repeated = true
	} else if o.Skipped {
		m.cells = m.cells.WithSkip()
	}
	m.made[0] = tally.Row{Section: tally.Head, OrderID: m.keys, Cells: m.cells, Deleted: o.Deleted, UpdatedAt: o.UpdatedAt}
}

func (m *rowMaker) makeItem() {
	it := &m.item
	m.keys, m.cells = append(append(m.keys[:0], it.OrderID...), it.Line...), m.cells[:0]
	if !it.Deleted {
		m.cells = m.cells.WithItem(order.Line{GoodsID: it.GoodsID, Cost: it.Cost}, it.Currency)
	}
	m.made[0] = tally.Row{
		Section: tally.Items, OrderID: m.keys[:len(it.OrderID)], Key: m.keys[len(it.OrderID):], Cells: m.cells,
		Deleted: it.Deleted, Replaces: it.Replaces, UpdatedAt: it.OrderUpdatedAt,
	}
	if it.Line != "" {
		m.made[0].Section = tally.Lines
	}
}

// withLeftOut returns the cells with a sign in the place of each field that was left out.
func withLeftOut(cells tally.Cells, fields []tally.Field) (marked tally.Cells) {
	for cell := range cells.All {
		if !slices.ContainsFunc(fields, cell.Is) {
			marked = marked.With(cell)
		}
	}
	for _, field := range fields {
		marked = marked.WithLeftOut(field)
	}
	return marked
}
