package repair

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/pkg/order"
)

// mendsHeader is on a record that a repair sends. It holds the offset of its letter, which is where the record belongs
// in time: the repair of an earlier letter is no later change.
const mendsHeader = "ordertally-mends"

var errExpired = errors.New("input that came after it has expired, so a later change to its order cannot be ruled out: " +
	"dismiss its dead letter, and send the order anew if it is still right")

// watch is a mend's interest in one order. A record is later than the mend by its offset, or where that is not known by its timestamp.
type watch struct {
	*mend
	from  kafka.TopicOffsets
	since time.Time
	// foreign says that the mend has named another order than its letter did, so that the order's other rows may be beside it.
	foreign bool
}

func (m *mend) watch(id string) watch {
	switch d := m.rows[0].letter; {
	case d.Partition.Topic != "" && d.Sent.IsZero():
		return watch{mend: m, from: kafka.Offsets{d.Partition: d.Offset + 1}.ByTopic(), since: d.Time}
	case d.Partition.Topic != "":
		return watch{mend: m, from: kafka.Offsets{d.Partition: d.Offset + 1}.ByTopic(), since: d.Sent}
	case id != d.Order && d.Part != pipeline.AddedLine && d.Load.Before != nil:
		return watch{mend: m, from: d.Load.Before, since: d.Load.Began, foreign: true}
	default:
		return watch{mend: m, from: d.Load.After, since: d.Time}
	}
}

func (w watch) isBefore(r *kafka.Record) bool {
	if offset, err := strconv.ParseInt(string(r.Header(mendsHeader)), 10, 64); err == nil {
		return offset > w.rows[0].letter.At || offset < w.rows[0].letter.At && w.foreign
	} else if from, known := w.from[r.Partition.Topic][r.Partition.Index]; known {
		return r.Offset >= from
	}
	return r.Time().After(w.since)
}

// note takes a later record that the mend would undo.
func (w watch) note() {
	if w.superseded = true; w.foreign && w.rows[0].letter.Part == pipeline.WithOthers {
		w.rows[0].err = errEntangled
	}
}

// undoesOrder reports whether sending the mend would undo a later version of an order.
func (m *mend) undoesOrder(later *order.Order) bool {
	return slices.ContainsFunc(m.rows, func(r *mendedRow) bool {
		return slices.ContainsFunc(r.orders, func(o order.Order) bool {
			return o.ID == later.ID && (later.UpdatedAt.IsZero() || !o.UpdatedAt.After(later.UpdatedAt))
		}) || slices.ContainsFunc(r.items, func(item order.Item) bool {
			return item.OrderID == later.ID && len(r.orders) == 0 && (later.Deleted || later.Items != nil)
		})
	})
}

// undoesItem reports whether sending the mend would undo a later change to an order's lines. Lines that are only added do not clash.
func (m *mend) undoesItem(later *order.Item) bool {
	return slices.ContainsFunc(m.rows, func(r *mendedRow) bool {
		return slices.ContainsFunc(r.items, func(item order.Item) bool {
			isNewer := !later.OrderUpdatedAt.IsZero() && item.OrderUpdatedAt.After(later.OrderUpdatedAt)
			clashes := later.Deleted || later.Replaces || item.Deleted || item.Replaces || item.LineID != "" && item.LineID == later.LineID
			return item.OrderID == later.OrderID && clashes && !isNewer
		})
	})
}

// findLater reads the input from the oldest letter on, and marks the mends whose orders have changed since.
func findLater(ctx context.Context, client *kafka.Client, in pipeline.Inputs, mends []*mend) error {
	byOrder := watches(mends)
	if len(byOrder) == 0 {
		return nil
	}
	var topics []kafka.Topic
	if !in.Foreign.Orders {
		topics = append(topics, in.Orders)
	}
	if !in.Foreign.Items {
		topics = append(topics, in.Items)
	}
	starts, err := whereToStart(ctx, client, kafka.PartitionsOf(topics...), byOrder)
	if err != nil {
		return err
	}
	reader, admission := source.NewReader(source.Rules{}), in.Admission()
	var o source.Order
	var item source.Item
	return client.Scan(ctx, starts.ByTopic(), kafka.LastStable, func(_, _ int64) {}, func(r *kafka.Record) error {
		// A message that cannot be read, or is not admitted, is a dead letter and has changed nothing.
		message, id, undoes := &source.Message{Key: r.Key, Value: r.Value}, "", func(m *mend) bool { return m.undoesOrder(&o.Order) }
		if r.Partition.Topic == in.Orders.Name {
			if reader.Order(ctx, message, &o) == nil && !o.Ignored && byOrder[o.ID] != nil && admission.AdmitOrder(&o.Order, time.Now()) == nil {
				id = o.ID
			}
		} else if reader.Item(ctx, message, &item) == nil && !item.Ignored && byOrder[item.OrderID] != nil && admission.AdmitItem(&item.Item, time.Now()) == nil {
			id, undoes = item.OrderID, func(m *mend) bool { return m.undoesItem(&item.Item) }
		}
		for _, w := range byOrder[id] {
			if w.isBefore(r) && undoes(w.mend) {
				w.note()
			}
		}
		return nil
	}, topics...)
}

// watches lists the good mends by the orders that they would change.
func watches(mends []*mend) map[string][]watch {
	byOrder := map[string][]watch{}
	for _, m := range mends {
		ids := map[string]bool{}
		for _, r := range m.rows {
			for _, o := range r.orders {
				ids[o.ID] = true
			}
			for _, item := range r.items {
				ids[item.OrderID] = true
			}
		}
		for id := range ids {
			if m.fault() == nil {
				byOrder[id] = append(byOrder[id], m.watch(id))
			}
		}
	}
	return byOrder
}

// whereToStart returns the first offsets that may be later than some mend. It fails the mends for which those have expired.
func whereToStart(ctx context.Context, client *kafka.Client, partitions []kafka.Partition, byOrder map[string][]watch) (kafka.Offsets, error) {
	first, err := client.Offsets(ctx, kafka.LogStart, partitions)
	if err != nil {
		return nil, err
	}
	starts, err := client.Offsets(ctx, kafka.LastStable, partitions)
	if err != nil {
		return nil, err
	}
	earliest := time.Now()
	for _, all := range byOrder {
		for _, w := range all {
			for _, p := range partitions {
				if from, known := w.from[p.Topic][p.Index]; known && from < first[p] {
					w.rows[0].err = errExpired
				} else if known {
					starts[p] = min(starts[p], from)
				} else if w.since.Before(earliest) {
					earliest = w.since
				}
			}
		}
	}
	byTime, err := client.OffsetsAt(ctx, earliest, partitions)
	for p, offset := range byTime {
		if offset >= 0 {
			starts[p] = min(starts[p], offset)
		}
	}
	return starts, err
}
