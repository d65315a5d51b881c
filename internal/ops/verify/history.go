package verify

import (
	"context"
	"iter"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/migrate"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
)

// The first byte of a sorted value says what the rest is.
const (
	isOrder  = 'o' // an event
	isItem   = 'i' // an event
	isRow    = 'r' // an event; under an order's id, what a row has come to
	isResult = 'g' // a description of what the result topic holds
	isSum    = 's' // a part of a sum
	isOpen   = '?' // an order that leaves a sum open
	isMoving = '~'
)

// history holds every valid input record on disk, in log order within each partition.
type history struct {
	rules  source.Rules
	reader *source.Reader
	orders spill.Sorter // by order id, with their items and max costs
	rows   spill.Sorter // by their own key
	packed []byte
}

func (h *history) close() {
	h.orders.Close()
	h.rows.Close()
}

func (h *history) keep(into *spill.Sorter, key string, kind byte, e event) error {
	h.packed = e.append(append(h.packed[:0], kind))
	into.Add(key, h.packed)
	return into.Err()
}

func (h *history) keepRow(e event) error {
	switch {
	case len(e.Key) > 0:
		return h.keep(&h.rows, string(e.Key)+string(rune(e.Section)), isRow, e)
	case e.Section == tally.Head:
		return h.keep(&h.orders, string(e.OrderID), isOrder, e)
	}
	return h.keep(&h.orders, string(e.OrderID), isItem, e)
}

// add leaves out a record that is a dead letter. The checkpoint is that of the shard that has read it.
func (h *history) add(ctx context.Context, r *kafka.Record, input int, checkpoint *pipeline.Checkpoint, late bool) error {
	if r.Fault != nil {
		return nil
	}
	read, refused := h.reader.Read(ctx, &tally.Origin{Input: input, Partition: r.Partition.Index, Key: r.Key, Value: r.Value}, r.Time())
	if source.Away(refused) || lifecycle.Stops(refused) {
		return refused
	}
	for _, row := range read.Rows {
		if migrate.AsRead(checkpoint, r.Partition, r.Offset, &row, refused) != nil {
			continue
		}
		if err := h.keepRow(event{Row: row, partition: r.Partition.Index, late: late}); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) addSaved(key, message []byte) error {
	e := event{saved: true}
	if err := e.Decode(key, message); err != nil {
		return err
	}
	e.partition = e.Partition
	return h.keepRow(e)
}

// placeRows tells each order that a row has ever been part of what has become of that row.
func (h *history) placeRows(ctx context.Context, progress pipeline.Progress) error {
	return h.rows.Groups(ctx, progress.Of("sorting the lines"), func(_ string, values iter.Seq[[]byte]) (err error) {
		var events []event
		for value := range values {
			events = append(events, unpack(value[1:]))
		}
		last, told := latest(events), map[string]bool{}
		for _, e := range events {
			if id := string(e.OrderID); !e.Deleted && !told[id] {
				there := last.event
				there.Deleted = last.Deleted || string(last.OrderID) != id
				there.late, there.open, told[id] = last.moving(), !last.certain, true
				err = h.keep(&h.orders, id, isRow, there)
			}
		}
		return err
	})
}

// settle finds each order's current version for the sums, and compares its max cost.
func (h *history) settle(ctx context.Context, progress pipeline.Progress, costs *Comparison, totals []*sums) error {
	var versions, items []event
	var rows []outcome
	return h.orders.Groups(ctx, progress.Of("comparing the orders"), func(id string, values iter.Seq[[]byte]) error {
		var got string
		versions, items, rows = versions[:0], items[:0], rows[:0]
		for value := range values {
			switch value[0] {
			case isResult:
				got = string(value[1:])
			case isOrder:
				versions = append(versions, unpack(value[1:]))
			case isItem:
				items = append(items, unpack(value[1:]))
			case isRow:
				e := unpack(value[1:])
				rows = append(rows, outcome{e, []event{e}, !e.open})
			}
		}
		current := latest(versions)
		for _, s := range totals {
			s.count(id, current)
		}
		if len(items) > 0 {
			rows = append(rows, accumulated(items)...)
		}
		costs.add(id, got, maxCost(id, h.rules.Plan, current, rows))
		return nil
	})
}
