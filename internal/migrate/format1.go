package migrate

import (
	"errors"
	"time"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/wire"
	"github.com/ordertally/ordertally/pkg/order"
)

// Format 1 is format 2 without these:
//
//	order:  the flags after its amounts, and so its currency, its created time, its own line and its day
//	item:   the flags and the time after its line
//
// It has no rows, no baskets and no receipts. Format 2 went on writing plain items and deltas in format 1.

func message1(value []byte) ([]byte, error) {
	if len(value) < 3 {
		return nil, errUnreadable
	}
	next := append([]byte{2}, value[1:]...)
	switch kind := value[1]; {
	case kind == kindOrder && value[2]&isLive != 0:
		return append(next, 0), nil
	case kind == kindItem:
		return wire.AppendTime(append(next, 0), time.Time{}), nil
	}
	return next, nil
}

func checkpoint1(c *pipeline.Checkpoint, old *oldCheckpoint) { old.Upgraded = c.Positions }

func read1(row *tally.Row, err error) error {
	if _, badLines := errors.AsType[*order.LineError](err); badLines {
		err = nil
	}
	if row.Origin != nil {
		return errors.New("format 1 cannot keep a value that Debezium left out")
	}
	row.Cells = without(row.Cells, tally.Currency, tally.CreatedAt, tally.Line)
	if row.Section == tally.Items {
		row.Replaces, row.UpdatedAt = false, time.Time{}
	}
	return err
}
