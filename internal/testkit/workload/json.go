package workload

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// OrderJSON returns r as a message value, which is nil for a tombstone. Records
// differ in which of the contract's spellings they use.
func OrderJSON(r oracle.Order) []byte {
	if r.Tombstone {
		return nil
	}
	o := newObject(r.ID + r.Total)
	o.id("orderId", r.ID)
	if r.Deleted {
		o.add("deleted", "true")
	} else {
		o.amount("total", r.Total)
		o.add("address", quote(r.Address))
		o.amount("paid", r.Paid)
		o.amount("refund", r.Refund)
		if r.Currency != "" {
			o.add("currency", quote(r.Currency))
		}
		if !r.CreatedAt.IsZero() {
			o.add("createdAt", quote(r.CreatedAt.Format(time.RFC3339Nano)))
		}
		var lines []string
		for _, line := range r.Lines {
			inner := newObject(line.Cost)
			inner.id("goodsId", line.GoodsID)
			inner.amount("cost", line.Cost)
			lines = append(lines, string(inner.bytes()))
		}
		if lines != nil {
			o.add("items", "["+strings.Join(lines, ",")+"]")
		}
	}
	if r.UpdatedAt.IsZero() {
		o.absent("updatedAt")
	} else {
		o.add("updatedAt", quote(r.UpdatedAt.Format(time.RFC3339Nano)))
	}
	return o.bytes()
}

// ItemJSON is OrderJSON for an item.
func ItemJSON(r oracle.Item) []byte {
	if r.Tombstone {
		return nil
	}
	o := newObject(r.OrderID + r.Cost)
	o.id("orderId", r.OrderID)
	o.id("goodsId", r.GoodsID)
	o.amount("cost", r.Cost)
	if r.Currency != "" {
		o.add("currency", quote(r.Currency))
	}
	if r.Replaces {
		o.add("replaces", "true")
	}
	if !r.OrderUpdatedAt.IsZero() {
		o.add("orderUpdatedAt", quote(r.OrderUpdatedAt.Format(time.RFC3339Nano)))
	}
	return o.bytes()
}

// RowsSource is the source file that reads RowJSON's messages.
const RowsSource = "items:\n  debezium: true\n  fields: {order-id: orderId, goods-id: goodsId, cost: cost}\n"

// RowJSON returns a change as Debezium's key and value. One row's keys differ in their bytes, and a delete names the
// wrong order, as PostgreSQL's do.
func RowJSON(r oracle.Row) (key, value []byte) {
	style := crc32.ChecksumIEEE([]byte(r.Cost))
	key = fmt.Appendf(nil, []string{`{"id":%d}`, `{"schema":{"type":"struct"},"payload":{"id": %d}}`}[style%2], r.Key)
	switch {
	case !r.Tombstone:
		return key, fmt.Appendf(nil, `{"before":null,"after":%s,"op":"u"}`, ItemJSON(r.Item))
	case style%3 == 0:
		return key, nil
	}
	return key, []byte(`{"before":{"orderId":0},"after":null,"op":"d"}`)
}

// LoggedRowJSON is RowJSON with a position in the database's log, for changes of one row that go to several partitions.
func LoggedRowJSON(r oracle.Row, lsn int) (key, value []byte) {
	key, _ = RowJSON(r)
	if r.Tombstone {
		return key, fmt.Appendf(nil, `{"before":{"orderId":0},"after":null,"op":"d","source":{"lsn":%d}}`, lsn)
	}
	return key, fmt.Appendf(nil, `{"before":null,"after":%s,"op":"u","source":{"lsn":%d}}`, ItemJSON(r.Item), lsn)
}

// object is a JSON object in one style, chosen by a hash of the record so that it is repeatable.
type object struct {
	fields         []string
	numbers, nulls bool
}

func newObject(content string) *object {
	style := crc32.ChecksumIEEE([]byte(content))
	o := &object{numbers: style&3 == 0, nulls: style>>2&3 == 0}
	if style>>4&7 == 0 {
		o.add("unknown", `{"orderId":"decoy","total":[1,"}"]}`)
	}
	return o
}

func (o *object) add(name, raw string) { o.fields = append(o.fields, quote(name)+":"+raw) }

func (o *object) absent(name string) {
	if o.nulls {
		o.add(name, "null")
	}
}

func (o *object) id(name, id string) {
	if n, err := strconv.Atoi(id); o.numbers && err == nil && strconv.Itoa(n) == id {
		o.add(name, id)
	} else {
		o.add(name, quote(id))
	}
}

func (o *object) amount(name, amount string) {
	switch {
	case amount == "":
		o.absent(name)
	case o.numbers:
		o.add(name, amount)
	default:
		o.add(name, quote(amount))
	}
}

func (o *object) bytes() []byte { return []byte("{" + strings.Join(o.fields, ",") + "}") }

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}
