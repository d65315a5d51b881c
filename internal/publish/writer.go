package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/murmur2"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/pkg/order"
)

// batchBytes is the size, before compression, at which a batch is sent.
const batchBytes = 2 << 20

type batch struct {
	outbox  kafka.Outbox
	bytes   int
	records int64 // orders, items and deletes
}

func (b *batch) reset() {
	b.outbox.Reset()
	b.bytes, b.records = 0, 0
}

// Writer publishes a sequence of records in order, filling one batch while the one before is being sent. It is for
// one goroutine, and must be closed. After an error it sends nothing more.
//
// Its records must be normalised already. It keeps the partition counts that it began with, since Kafka would not
// order two versions of an order in different partitions.
type Writer struct {
	publisher *Publisher
	lane      *lane
	inputs    pipeline.Inputs

	foreignOrders, foreignItems error // nil if the topic may be written to

	orders, items    []*kafka.Log // the filling batch's logs by partition, looked up on first use
	filling, sending *batch
	sent             chan error // nil unless a batch is being sent
	published        int64
	headers          []kafka.Header // of each record
	err              error
}

// NewWriter returns a writer, waiting while too many others are open.
func (p *Publisher) NewWriter(ctx context.Context) (*Writer, error) {
	w := &Writer{publisher: p}
	select {
	case w.lane = <-p.idle:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	w.filling, w.sending = &w.lane.batches[0], &w.lane.batches[1]
	var err error
	if w.inputs, err = p.currentInputs(ctx); err != nil {
		w.Close()
		return nil, err
	}
	w.foreignOrders, w.foreignItems = p.Foreign(w.inputs)
	w.orders, w.items = make([]*kafka.Log, w.inputs.Orders.Partitions), make([]*kafka.Log, w.inputs.Items.Partitions)
	return w, nil
}

// Order adds an order.
func (w *Writer) Order(ctx context.Context, o order.Order) error {
	if w.foreignOrders != nil {
		return w.foreignOrders
	}
	w.lane.scratch = o.AppendJSON(append(w.lane.scratch[:0], o.ID...))
	w.add(w.inputs.Orders, w.orders, w.lane.scratch[:len(o.ID)], w.lane.scratch[len(o.ID):])
	w.filling.records++
	return w.sendIfFull(ctx)
}

// Item adds an item.
func (w *Writer) Item(ctx context.Context, it order.Item) error {
	if w.foreignItems != nil {
		return w.foreignItems
	}
	w.lane.scratch = it.AppendJSON(append(w.lane.scratch[:0], it.OrderID...))
	w.add(w.inputs.Items, w.items, w.lane.scratch[:len(it.OrderID)], w.lane.scratch[len(it.OrderID):])
	w.filling.records++
	return w.sendIfFull(ctx)
}

func (w *Writer) ownsBoth() error { return cmp.Or(w.foreignOrders, w.foreignItems) }

// deleteAt adds a delete with a time for an order and for its items. A tombstone has no room for one, so they are values.
func (w *Writer) deleteAt(ctx context.Context, d TimedDelete) error {
	if err := w.ownsBoth(); err != nil {
		return err
	}
	key := []byte(d.ID)
	w.add(w.inputs.Orders, w.orders, key, order.Order{ID: d.ID, UpdatedAt: d.At, Deleted: true}.AppendJSON(nil))
	w.add(w.inputs.Items, w.items, key, order.Item{OrderID: d.ID, OrderUpdatedAt: d.At, Deleted: true, WithOrder: true}.AppendJSON(nil))
	w.filling.records++
	return w.sendIfFull(ctx)
}

// Delete adds tombstones for an order and for its items.
func (w *Writer) Delete(ctx context.Context, id string) error {
	if err := w.ownsBoth(); err != nil {
		return err
	}
	// A tombstone's key is read as JSON or as binary where it looks so. Such an id goes in a value, which both topics read.
	var value []byte
	if strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r == '"' || r == '{' || r == '\ufeff' }) {
		value = order.Order{ID: id, Deleted: true}.AppendJSON(nil)
	}
	w.lane.scratch = append(w.lane.scratch[:0], id...)
	w.add(w.inputs.Orders, w.orders, w.lane.scratch, value)
	w.add(w.inputs.Items, w.items, w.lane.scratch, value)
	w.filling.records++
	return w.sendIfFull(ctx)
}

// DeadLetter adds a dead letter.
func (w *Writer) DeadLetter(ctx context.Context, d pipeline.DeadLetter) error {
	const otherHeaders = 500
	d.AddTo(w.filling.outbox.CompressedTo(w.inputs.DeadLetters.Partition(0)))
	w.filling.bytes += len(d.Key) + len(d.Value) + len(d.Reason) + len(d.File) + len(d.Columns) + len(d.Reading) + otherHeaders
	return w.sendIfFull(ctx)
}

// CloseLetter adds the end of a dead letter. Whatever mends the letter must have been flushed.
func (w *Writer) CloseLetter(ctx context.Context, c pipeline.Closing) error {
	const size = 64
	c.AddTo(w.filling.outbox.CompressedTo(w.inputs.DeadLetters.Partition(0)))
	w.filling.bytes += size
	return w.sendIfFull(ctx)
}

// SetHeaders gives the orders and items that are added from now on some headers.
func (w *Writer) SetHeaders(headers ...kafka.Header) { w.headers = headers }

// Ends flushes, and returns where the input topics end.
func (w *Writer) Ends(ctx context.Context) (kafka.TopicOffsets, error) {
	if err := w.Flush(ctx); err != nil {
		return nil, err
	}
	ends, err := w.publisher.client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(w.inputs.Orders, w.inputs.Items))
	return ends.ByTopic(), err
}

func (w *Writer) add(topic kafka.Topic, logs []*kafka.Log, key, value []byte) {
	const framing = 8
	home := murmur2.Partition(key, topic.Partitions)
	if logs[home] == nil {
		logs[home] = w.filling.outbox.CompressedTo(topic.Partition(home))
	}
	logs[home].Add(key, value, w.headers...)
	w.filling.bytes += len(key) + len(value) + framing
}

func (w *Writer) sendIfFull(ctx context.Context) error {
	if w.filling.bytes < batchBytes {
		return w.err
	}
	return w.send(ctx)
}

// send starts sending the filling batch, once the one before it is acknowledged.
func (w *Writer) send(ctx context.Context) error {
	if w.wait() != nil || w.filling.bytes == 0 {
		return w.err
	}
	w.filling, w.sending = w.sending, w.filling
	clear(w.orders)
	clear(w.items)
	w.sent = make(chan error, 1)
	go func() { w.sent <- w.publisher.send(ctx, w.lane, w.sending) }()
	return nil
}

func (w *Writer) wait() error {
	if w.sent != nil {
		if w.err = <-w.sent; w.err == nil {
			w.published += w.sending.records
			w.sending.reset()
		}
		w.sent = nil
	}
	return w.err
}

// Flush returns when everything that was added is acknowledged.
func (w *Writer) Flush(ctx context.Context) error {
	if err := w.send(ctx); err != nil {
		return err
	}
	return w.wait()
}

// Published counts the orders, items and deletes, from the first on, that are known to be acknowledged.
func (w *Writer) Published() int64 { return w.published }

// acknowledged reports, after an error, whether the nth record reached the topics all the same.
func (w *Writer) acknowledged(n int64, id string, topics []kafka.Topic) bool {
	if n < w.published {
		return true
	}
	unsent, tried := errors.AsType[*kafka.UnsentError](w.err)
	return tried && n < w.published+w.sending.records && !slices.ContainsFunc(topics, func(t kafka.Topic) bool {
		return slices.Contains(unsent.Partitions, t.Partition(murmur2.Partition(id, t.Partitions)))
	})
}

// Close waits for the batch being sent, and drops what has not been flushed. It must be called exactly once.
func (w *Writer) Close() {
	_ = w.wait() // whoever needs the outcome calls Flush
	w.filling.reset()
	w.sending.reset()
	w.publisher.idle <- w.lane
}
