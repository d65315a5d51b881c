package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/tally"
)

// A row of a database's log is known by its key. Where an order's key is just its id, as it nearly always is, the order
// needs no key of its own and goes straight to its home.

// readKey gives a live row of a log its key, if it needs one.
func (r *Reader) readKey(ctx context.Context, m *mapping, does action, row *tally.Row, logged *lifecycle.Message) (err error) {
	if m.section != tally.Head {
		row.Key, err = r.key.of(ctx, m)
		row.Inserted = does == inserts && err == nil && r.key.is(&m.orderID)
		return err
	}
	if err := r.key.decode(ctx); Away(err) || lifecycle.Stops(err) {
		return err
	} else if err != nil || r.key.is(&m.orderID) {
		return nil
	}
	if r.key.isBare() {
		if id, err := r.key.orderID(ctx, &m.orderID); err == nil && !bytes.Equal(id, row.OrderID) {
			return lifecycle.Stopf("in %s, the key %.100q is not the id of its order, %q, and does not name its column, so a delete could take out another order. "+
				"Leave the key as Debezium writes it, or map order-id to the key's column", logged.Topic, id, row.OrderID)
		}
		return nil
	}
	logged.KeyColumns, row.Inserted = r.key.columns(), does == inserts
	row.Key, err = r.key.of(ctx, m)
	return err
}

func (r *Reader) readDelete(ctx context.Context, m *mapping, does action, row *tally.Row) (err error) {
	row.Deleted, row.Repeated = true, row.Logged && does == tombstones
	switch {
	case m.section == tally.Items && does == deletes:
		return errors.New("it deletes one row, which only works with `debezium: true` under items")
	case m.section > tally.Items:
		row.Key, err = r.key.of(ctx, m)
		return err
	case !row.Logged && does == deletes:
		if row.UpdatedAt = m.updated(); m.err != nil {
			return m.err
		}
	}
	var inRow []byte
	if does == deletes {
		if m.idText = m.appendID(m.idText[:0], &m.orderID, orderIDs); m.err == nil {
			inRow = m.idText
		}
	}
	if row.Logged {
		return r.identifyDeleted(ctx, m, inRow, row)
	}
	if row.OrderID = inRow; inRow == nil {
		row.OrderID, err = r.key.orderID(ctx, &m.orderID)
	}
	return cmp.Or(err, r.admit("", row.UpdatedAt))
}

// identifyDeleted finds what a database's delete of an order names. Its row may hold invented zeros outside its key.
func (r *Reader) identifyDeleted(ctx context.Context, m *mapping, inRow []byte, row *tally.Row) (err error) {
	unreadable := r.key.decode(ctx)
	if string(inRow) == "0" && r.key.raw != nil {
		inRow = nil
	}
	switch {
	case Away(unreadable), lifecycle.Stops(unreadable):
		return unreadable
	case unreadable != nil && inRow != nil:
		row.OrderID = inRow
	case unreadable != nil || r.key.isBare() || r.key.is(&m.orderID):
		row.OrderID, err = r.key.orderID(ctx, &m.orderID)
	default:
		if row.OrderID = inRow; r.key.has(&m.orderID) {
			row.OrderID, _ = r.key.orderID(ctx, &m.orderID) // the row's own key is what counts
		}
		row.Key, err = r.key.of(ctx, m)
	}
	return err
}
