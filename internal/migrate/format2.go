package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/wire"
	"github.com/ordertally/ordertally/pkg/order"
)

// A value of format 2 is its format, its kind and then these fields, in package wire's form. An amount is its decimal
// text, and a line is a goods id and a cost, with a blank goods id for none.
//
//	header:  flags; updatedAt if timed; the partition if logged; the fields and the origin if some were left out
//	order:   header; if live: address, total, paid, refund, flags, and by those currency, createdAt, own line and day
//	row:     header; if live: order id, line, offset
//	item:    line, flags, its order's updatedAt
//	line:    a row's key, line, partition, offset
//	basket:  own line, accumulated line, the time of those, and a key and a line for each row
//	delta:   orders, total, paid, refund
//	receipt: the sending shard, and how many receipts it has sent here
const (
	kindOrder    = 'o'
	kindRow      = 'r'
	kindItem     = 'i'
	kindLine     = 'l'
	kindBasket   = 'b'
	kindDelta    = 's'
	kindDayDelta = 'd'
	kindReceipt  = 'q'
)

// The flags of a header.
const (
	isLive = 1 << iota
	isTimed
	isLogged
	isSkipped
	isRepeated
	hasLeftOut
)

// The flags after an order's amounts.
const (
	hasCurrency = 1 << iota
	hasCreatedAt
	hasOwnLine
	hasDay
)

// These give the field that each bit of a header's left-out fields stands for.
var (
	orderFields = [8]tally.Field{tally.Address, tally.Total, tally.Paid, tally.Refund, tally.Currency, tally.CreatedAt, tally.Line, tally.Skip}
	rowFields   = [8]tally.Field{1: tally.Cost, 6: tally.GoodsID}
)

type reader2 struct{ wire.Reader }

func (r *reader2) amount() (a order.Amount) {
	if a.UnmarshalText(r.Text()) != nil {
		r.Fail()
	}
	return a
}

func (r *reader2) line() order.Line { return order.Line{GoodsID: string(r.Text()), Cost: r.amount()} }

func lineRow(section tally.Section, key []byte, line order.Line) tally.Row {
	return tally.Row{Section: section, Key: key, Deleted: line.GoodsID == "", Cells: tally.Cells(nil).WithItem(line, "")}
}

// version reads a header, and then the cells of a live order or row.
func (r *reader2) version(row *tally.Row, fields [8]tally.Field, readCells func()) {
	flags, leftOut := r.Byte(), byte(0)
	row.Deleted, row.Logged = flags&isLive == 0, flags&isLogged != 0
	row.Repeated = row.Deleted && flags&(isRepeated|isSkipped) != 0
	if flags&isTimed != 0 {
		row.UpdatedAt = r.Time()
	}
	if row.Logged {
		row.Partition = int32(r.Number())
	}
	if flags&hasLeftOut != 0 {
		leftOut = r.Byte()
		of := r.Byte() // whether it is of the items topic, and whether it was cut
		row.Origin = &tally.Origin{Input: int(of & 1), Cut: of&2 != 0, Partition: int32(r.Number()), Offset: r.Number(), Key: r.Text(), Value: r.Text()}
	}
	if row.Deleted {
		return
	}
	readCells()
	for bit, field := range fields {
		if leftOut>>bit&1 != 0 && field != "" {
			row.Cells = without(row.Cells, field).WithLeftOut(field)
		}
	}
	if flags&isSkipped != 0 {
		row.Cells = without(row.Cells, tally.Skip).WithSkip()
	}
}

func (r *reader2) order() (row tally.Row) {
	r.version(&row, orderFields, func() {
		o := order.Order{Address: string(r.Text()), Total: r.amount(), Paid: r.amount(), Refund: r.amount()}
		flags := r.Byte()
		if flags&hasCurrency != 0 {
			o.Currency = string(r.Text())
		}
		if flags&hasCreatedAt != 0 {
			o.CreatedAt = r.Time()
		}
		if row.Cells = row.Cells.WithOrder(&o); flags&hasOwnLine != 0 {
			row.Cells = row.Cells.WithLine(r.line())
		}
		if flags&hasDay != 0 {
			r.Number() // the tallies are summed anew, from the created time
		}
	})
	return row
}

func message2(value []byte) (next []byte, err error) {
	r := reader2{wire.Reader{Rest: value[1:]}}
	switch r.Byte() {
	case kindOrder:
		row := r.order()
		next = row.AppendPart(nil)
	case kindRow:
		row := tally.Row{Section: tally.Lines}
		r.version(&row, rowFields, func() {
			row.OrderID, row.Cells, _ = r.Text(), tally.Cells(nil).WithItem(r.line(), ""), r.Number()
		})
		next = row.AppendKeyed(nil)
	case kindItem:
		row := lineRow(tally.Items, nil, r.line())
		row.Replaces, row.UpdatedAt = r.Byte()&1 != 0, r.Time()
		next = row.AppendPart(nil)
	case kindLine:
		row := lineRow(tally.Lines, r.Text(), r.line())
		_, _, next = r.Number(), r.Number(), row.AppendPart(nil)
	case kindReceipt:
		next = tally.AppendReceipt(nil, int32(r.Number()), r.Number())
	case kindDelta, kindDayDelta:
		return nil, nil // the tallies are summed anew, from the orders
	default:
		r.Fail()
	}
	if !r.Done() {
		return nil, errUnreadable
	}
	return next, nil
}

// Row returns a stored row of an earlier format in today's, with the key that it now has in its table.
func Row(key string, stored []byte) (newKey, value []byte, err error) {
	value, err = Message(stored)
	return append([]byte(key), byte(tally.Lines)), value, err
}

// Order returns the messages that make an order's record in today's format. It takes the order's values in the tables
// that are now Orders, Parts and MaxCost; any of them may be empty.
//
// Up to format 2, Parts held an order's lines as one value, its basket. An order with only its own lines, or with only
// items that had no time, had no basket: its max cost stood for it.
func Order(stored, basket, cost []byte) (messages [][]byte, err error) {
	var head tally.Row
	if len(stored) > 0 {
		message, err := Message(stored)
		if err = cmp.Or(err, head.Decode(nil, message)); err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	if len(basket) > 0 {
		return appendBasket(messages, basket)
	}
	if len(cost) > 0 && (!head.Counts() || !head.Cells.Has(tally.Line)) {
		var dearest order.MaxCost
		if err := dearest.UnmarshalJSON(cost); err != nil {
			return nil, fmt.Errorf("%w: %w", errUnreadable, err)
		}
		item := lineRow(tally.Items, nil, order.Line{GoodsID: dearest.GoodsID, Cost: dearest.Cost})
		messages = append(messages, item.AppendPart(nil))
	}
	return messages, nil
}

func appendBasket(messages [][]byte, basket []byte) ([][]byte, error) {
	r := reader2{wire.Reader{Rest: basket}}
	if r.Byte() != 2 || r.Byte() != kindBasket {
		r.Fail()
	}
	r.line() // the order's own, which its version has too
	item := lineRow(tally.Items, nil, r.line())
	item.UpdatedAt = r.Time()
	messages = append(messages, item.AppendPart(nil))
	for len(r.Rest) > 0 {
		row := lineRow(tally.Lines, r.Text(), r.line())
		messages = append(messages, row.AppendPart(nil))
	}
	if r.Failed {
		return nil, errUnreadable
	}
	return messages, nil
}

func checkpoint2(c *pipeline.Checkpoint, old *oldCheckpoint) {
	c.ReadIn = map[int]kafka.TopicOffsets{1: old.Upgraded, 2: c.Positions}
	maps.DeleteFunc(c.ReadIn, func(_ int, positions kafka.TopicOffsets) bool { return len(positions) == 0 })
	c.Flaws = flaws2(old.Counts.Truncates)
	c.Seeding = old.shard < min(len(c.Relay.Sent), len(c.Relay.Received)) && c.Relay.Sent[old.shard] > c.Relay.Received[old.shard]
	if len(old.currencies) > 1 {
		c.Notices = append(c.Notices, fmt.Sprintf("orders in %s were stored by an early release without their currencies, so their amounts are still added together: "+
			"read them again with `aggregator reset --yes`", strings.Join(old.currencies, ", ")))
	}
	c.Keys = c.Keys.Add(tally.Keys{"baskets": -c.Keys["baskets"], tally.Parts.Counted: c.Keys["baskets"]})
}

// flaws2 takes how many truncates the pipeline had read. Format 2 made them dead letters.
func flaws2(truncates int64) pipeline.Flaws {
	flaws := pipeline.Flaws{Keyless: true}
	if truncates > 0 {
		flaws.Notices = []string{"an upstream table was truncated under an earlier release, so its rows still count: read them again with `aggregator reset --yes`"}
	}
	return flaws
}

func read2(row *tally.Row, err error) error {
	if row.Section != tally.Head {
		row.Cells = without(row.Cells, tally.Currency)
	}
	return err
}
