package verify

import (
	"cmp"
	"context"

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
	isDoubt  = 'd' // an event; a version of a row that the order may have in the results
	isAsk    = 'a' // under a row's key, the id of an order that names it
	isMaybe  = 'm' // the same, of an order that may have named it
	isResult = 'g' // a description of what the result topic holds
	isSum    = 's' // a part of a sum
	isOpen   = '?' // an order that leaves a sum open
	isMoving = '~'
)

// history holds every valid input record on disk, in log order within each partition.
type history struct {
	rules   source.Rules
	reader  *source.Reader
	earlier *source.Reader               // for what was read before an upgrade
	orders  *spill.Sorter                // by order id, with their items and max costs
	rows    spill.Sorter                 // by their own key
	named   [tally.MaxJoins]spill.Sorter // likewise, the rows of each lookup
	tables  *tables
	cuts    []cut // the tables', once the input is read
	packed  []byte
}

func (h *history) close() {
	h.orders.Close()
	h.rows.Close()
	for i := range h.named {
		h.named[i].Close()
	}
}

// keep leaves a failure for the sorter's Err to report.
func (h *history) keep(into *spill.Sorter, key string, kind byte, e event) {
	h.packed = e.append(append(h.packed[:0], kind))
	into.Add(key, h.packed)
}

func (h *history) keepRow(e event) error {
	switch {
	case e.Section >= tally.FirstLookup:
		h.keep(h.lookup(e.Section), string(e.Key), isRow, e)
		return h.lookup(e.Section).Err()
	case len(e.Key) > 0:
		h.keep(&h.rows, string(e.Key)+string(rune(e.Section)), isRow, e)
	case e.Section == tally.Head:
		h.keep(h.orders, string(e.OrderID), isOrder, e)
	default:
		h.keep(h.orders, string(e.OrderID), isItem, e)
	}
	return cmp.Or(h.rows.Err(), h.orders.Err())
}

// add leaves out a record that is a dead letter. The checkpoint is that of the shard that has read it.
func (h *history) add(ctx context.Context, r *kafka.Record, input int, checkpoint *pipeline.Checkpoint, late bool) error {
	if r.Fault != nil {
		return nil
	}
	reader := h.reader
	if migrate.ReadEarlier(checkpoint, r.Partition, r.Offset) {
		reader = h.earlier
	}
	read, refused := reader.Read(ctx, &tally.Origin{Input: input, Partition: r.Partition.Index, Key: r.Key, Value: r.Value}, r.Time())
	if source.Away(refused) || lifecycle.Stops(refused) {
		return refused
	}
	if read.Logged != nil && h.tables.read(read.Logged, late) {
		return nil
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
