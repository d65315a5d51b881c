package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// InvalidError says which record of a call is invalid. Nothing of that call was published.
type InvalidError struct {
	Index int
	Err   error
}

func (e *InvalidError) Error() string { return fmt.Sprintf("record %d: %v", e.Index, e.Err) }
func (e *InvalidError) Unwrap() error { return e.Err }

// DeliveryError lists, once each and as the caller wrote them, the order ids with a record that was not acknowledged.
type DeliveryError struct {
	OrderIDs []string
	Err      error
}

func (e *DeliveryError) Error() string { return e.Err.Error() }
func (e *DeliveryError) Unwrap() error { return e.Err }

// The kinds of record. Deletes are order ids, and become tombstones on both topics.
var (
	Orders = Kind[order.Order]{
		normalize: order.Order.Normalize, write: (*Writer).Order,
		admit: func(a tally.Admission, o order.Order) error {
			return a.AdmitOrder(&o, time.Now())
		},
		id:     func(o order.Order) string { return o.ID },
		topics: func(in pipeline.Inputs) []kafka.Topic { return []kafka.Topic{in.Orders} },
	}
	Items = Kind[order.Item]{
		normalize: order.Item.Normalize, write: (*Writer).Item,
		admit: func(a tally.Admission, it order.Item) error {
			return a.AdmitItem(&it, time.Now())
		},
		id:     func(it order.Item) string { return it.OrderID },
		topics: func(in pipeline.Inputs) []kafka.Topic { return []kafka.Topic{in.Items} },
	}
	Deletes = Kind[string]{
		normalize: order.NormalizeID, write: (*Writer).Delete,
		admit:  func(tally.Admission, string) error { return nil },
		id:     func(id string) string { return id },
		topics: func(in pipeline.Inputs) []kafka.Topic { return []kafka.Topic{in.Orders, in.Items} },
	}
	// TimedDeletes are always strict: one that became a dead letter would leave the order there, with nobody told.
	TimedDeletes = Kind[TimedDelete]{
		normalize: TimedDelete.normalize, write: (*Writer).deleteAt, strict: true,
		admit:  func(a tally.Admission, d TimedDelete) error { return a.Admit("", d.At, time.Now()) },
		id:     func(d TimedDelete) string { return d.ID },
		topics: Deletes.topics,
	}
)

// TimedDelete deletes an order and its items, and makes their versions from before At stale.
type TimedDelete struct {
	ID string
	At time.Time
}

func (d TimedDelete) normalize() (TimedDelete, error) {
	if d.At.IsZero() {
		return d, errors.New("updatedAt is the zero time")
	}
	o, err := order.Order{ID: d.ID, UpdatedAt: d.At, Deleted: true}.Normalize()
	return TimedDelete{o.ID, o.UpdatedAt}, err
}

// Kind says how one kind of record is published.
type Kind[T any] struct {
	normalize func(T) (T, error)
	write     func(*Writer, context.Context, T) error
	admit     func(tally.Admission, T) error
	strict    bool
	id        func(T) string
	topics    func(pipeline.Inputs) []kafka.Topic
}

// Strict returns the kind that also refuses what the pipeline would make a dead letter, while the sender is still
// there to be told.
func (k Kind[T]) Strict() Kind[T] {
	k.strict = true
	return k
}

// normal is for records that have been checked. Normalising them again saves holding a copy of a large call.
func (k Kind[T]) normal(record T) T {
	record, _ = k.normalize(record)
	return record
}

// Publish checks all the records, and only then opens a writer, usually with Publisher.NewWriter, and publishes them
// in order. Its errors are *InvalidError or *DeliveryError.
func (k Kind[T]) Publish(ctx context.Context, open func(context.Context) (*Writer, error), records []T) error {
	for i, record := range records {
		if _, err := k.normalize(record); err != nil {
			return &InvalidError{i, err}
		}
	}
	if len(records) == 0 {
		return nil
	}
	w, err := open(ctx)
	if err != nil {
		return k.undelivered(records, err, func(int) bool { return false })
	}
	defer w.Close()
	// This follows open, which refreshes the currency: an outdated one would otherwise refuse for ever.
	for i := 0; k.strict && i < len(records); i++ {
		if err := k.admit(w.inputs.Admission(), k.normal(records[i])); err != nil {
			return &InvalidError{i, err}
		}
	}
	for _, record := range records {
		err := k.write(w, ctx, k.normal(record))
		if _, foreign := errors.AsType[*ForeignError](err); foreign {
			return k.undelivered(records, err, func(int) bool { return false })
		} else if err != nil {
			break // Flush repeats the error
		}
	}
	if err := w.Flush(ctx); err != nil {
		topics := k.topics(w.inputs)
		return k.undelivered(records, err, func(i int) bool { return w.acknowledged(int64(i), k.id(k.normal(records[i])), topics) })
	}
	return nil
}

func (k Kind[T]) undelivered(records []T, err error, acknowledged func(index int) bool) error {
	failure, listed := &DeliveryError{Err: err}, map[string]bool{}
	for i, record := range records {
		if id := k.id(record); !listed[id] && !acknowledged(i) {
			listed[id] = true
			failure.OrderIDs = append(failure.OrderIDs, id)
		}
	}
	return failure
}
