// Package source turns the messages of the input topics into orders and items: those in the product's own JSON, and
// others by a source file. The aggregator, verify and inspect all read through it.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// Message is a message of an input topic.
type Message struct {
	Key, Value []byte
	Sent       time.Time // zero if it has no timestamp
}

// sent takes a message with no timestamp for one of this moment, so that it too cannot freeze its order.
func (m *Message) sent() time.Time {
	if m.Sent.IsZero() {
		return time.Now()
	}
	return m.Sent
}

// Notes is what a message says beyond its record.
type Notes struct {
	Ignored bool  // the source file passes it over
	Dropped error // why a time that decides no money was left out

	Skipped bool          // the version is remembered, but does not count
	LeftOut []tally.Field // the fields that the upstream left out because they are as before
	// These are as in tally.Row.
	Logged, Repeated bool
}

// Order is a message of the orders topic, read. Its Items are valid until the reader's next call.
type Order struct {
	order.Order
	Notes
}

// Item is a message of the items topic, read.
type Item struct {
	order.Item
	Notes

	// Line, if set, makes the item a row that later messages with the same Line replace or delete. Deleted then takes
	// out only this row, and OrderUpdatedAt is the row's own time.
	Line string
}

// Reader reads messages. It is for one goroutine.
//
// An error from Order or Item is the reason for a dead letter, unless Away reports it: then the message must wait.
type Reader struct {
	admission     tally.Admission
	orders, items *mapping
	keys, values  plain.Decoder
	fields        []keyField // of the last key
	rows          rowMaker
}

// NewReader compiles the rules.
func NewReader(rules Rules) *Reader {
	r := &Reader{admission: rules.Admission, keys: plain.Decoder{Registry: rules.Registry}, values: plain.Decoder{Registry: rules.Registry}}
	r.rows.allLines = rules.AllLines
	if zone := cmp.Or(rules.Zone, time.UTC); rules.Spec != nil {
		r.orders, r.items = compile(rules.Spec.Orders, zone), compile(rules.Spec.Items, zone)
	}
	return r
}

// Away reports whether err says only that the schema registry gave no answer.
func Away(err error) bool {
	_, away := errors.AsType[*plain.AwayError](err)
	return away
}

// decode returns a message's value as plain JSON, or nil for a tombstone.
func (r *Reader) decode(ctx context.Context, value []byte) ([]byte, error) {
	if len(value) > order.MaxMessageBytes {
		return nil, fmt.Errorf("the message is larger than %d bytes", order.MaxMessageBytes)
	} else if value == nil {
		return nil, nil
	}
	decoded, encoding, err := r.values.Decode(ctx, value)
	if encoding != plain.JSON && string(decoded) == "null" {
		return nil, err
	}
	return decoded, err
}

// Order reads a message of the orders topic.
func (r *Reader) Order(ctx context.Context, message *Message, into *Order) error {
	*into = Order{}
	value, err := r.decode(ctx, message.Value)
	m := r.orders
	switch into.Logged = m != nil && m.Debezium; {
	case err != nil:
		return err
	case value == nil:
		into.Deleted, into.Repeated = true, into.Logged
		into.ID, _, err = r.keyID(ctx, message.Key, m)
		return err
	case m == nil:
		err = ownOrder(value, into)
	default:
		err = r.mappedOrder(ctx, message.Key, value, into)
	}
	if err != nil {
		return explain(err, value, m)
	}
	into.Currency = r.admission.Resolve(into.Currency)
	return r.admission.Admit(into.Currency, into.UpdatedAt, message.sent())
}

func ownOrder(value []byte, into *Order) error {
	err := into.UnmarshalJSON(value)
	if into.Address == plain.Unavailable {
		into.LeftOut = []tally.Field{tally.Address}
	}
	return err
}

func (r *Reader) mappedOrder(ctx context.Context, key, value []byte, into *Order) (err error) {
	m := r.orders
	if into.Deleted, into.Ignored, err = m.load(value); err != nil || into.Ignored {
		return err
	} else if !into.Deleted {
		return m.readOrder(into)
	}
	// The row of a database's delete holds false zeros outside its key, so it gives no time, and an id only where the
	// key does not plainly have one.
	if !m.Debezium {
		if into.UpdatedAt = m.updated(); m.err != nil {
			return m.err
		}
	}
	inRow := m.id(&m.orderID, "")
	inKey, named, err := r.keyID(ctx, key, m)
	if into.ID = inKey; m.err == nil && (!m.Debezium || !named && !Away(err) && (inRow != "0" || key == nil)) {
		into.ID, err = inRow, nil
	}
	if err == nil {
		into.Order, err = into.Normalize()
	}
	return err
}

// Item reads a message of the items topic.
func (r *Reader) Item(ctx context.Context, message *Message, into *Item) error {
	*into = Item{}
	value, err := r.decode(ctx, message.Value)
	m := r.items
	switch into.Logged = m != nil && m.Debezium; {
	case err != nil:
		return err
	case value == nil:
		into.Deleted = true
	case m == nil:
		err = ownItem(value, into)
	default:
		err = mappedItem(m, value, into)
	}
	switch {
	case err != nil:
		return explain(err, value, m)
	case into.Logged:
		into.Line, err = r.lineKey(ctx, message.Key)
	case value == nil:
		into.OrderID, _, err = r.keyID(ctx, message.Key, m)
	}
	into.Currency = r.admission.Resolve(into.Currency)
	return cmp.Or(err, r.admission.Admit(into.Currency, into.OrderUpdatedAt, message.sent()))
}

func ownItem(value []byte, into *Item) error {
	err := into.UnmarshalJSON(value)
	if into.GoodsID == plain.Unavailable {
		return errors.New("goodsId was left out by Debezium: set `debezium: true` under items in a --source file")
	}
	return err
}

func mappedItem(m *mapping, value []byte, into *Item) (err error) {
	switch into.Deleted, into.Ignored, err = m.load(value); {
	case err != nil || into.Ignored:
		return err
	case into.Deleted && !m.Debezium:
		return errors.New("it deletes one row, which only works with `debezium: true` under items")
	case into.Deleted:
		return nil
	}
	return m.readItem(into)
}
