package tally

import (
	"bytes"
	"encoding/binary"

	"github.com/ordertally/ordertally/pkg/order"
)

// FirstFormat is the released format, and NewestFormat the one that new pipelines get.
const (
	FirstFormat  = 1
	NewestFormat = 2
)

// A value of the state or shuffle topic is its format, its kind, and then its fields. Numbers are varints. Text and
// amounts are a varint length and that many bytes; amounts are in decimal. A time is seconds and nanoseconds, and a
// line is a goods id and a cost. What is marked + is absent from format 1.
//
//	header: flags; updatedAt if timed; + partition if logged; + fields and origin if some are unavailable
//	order:  header; if live: address, total, paid, refund, + flags, currency, createdAt, own dearest line, day
//	item:   line; + flags, its order's updatedAt
//	delta:  orders, total, paid, refund; + the same for a day
//	row:    + header; if live: order id, line, offset
//	line:   + key, line, partition, offset
//	receipt: + the sending shard, and how many receipts it has sent here
//	basket: + own line, accumulated line, their time, and a key and a line for each row
const (
	kindOrder    = 'o'
	kindItem     = 'i'
	kindDelta    = 's'
	kindDayDelta = 'd'
	kindRow      = 'r'
	kindLine     = 'l'
	kindBasket   = 'b'
	kindReceipt  = 'q'
	kindOwn      = 0 // never leaves its shard
)

func (h *header) append(dst []byte, kind byte) []byte {
	timed, logged := !h.updatedAt.IsZero(), h.Logged
	dst = append(dst, h.format, kind, flags(h.live, timed, logged, h.Skipped, h.Echo, h.origin != nil))
	if timed {
		dst = appendTime(dst, h.updatedAt)
	}
	if logged {
		dst = binary.AppendVarint(dst, int64(h.partition))
	}
	if o := h.origin; o != nil {
		dst = append(dst, byte(h.Unavailable), flags(o.Items, o.Cut))
		dst = appendText(appendText(binary.AppendVarint(binary.AppendVarint(dst, int64(o.Partition)), o.Offset), o.Key), o.Value)
	}
	return dst
}

func (d *decoder) header() header {
	set := d.flags()
	h := header{format: d.format, live: set[0], Change: Change{Logged: set[2], Skipped: set[3], Echo: set[4]}}
	if set[1] {
		h.updatedAt = d.time()
	}
	if h.Logged {
		h.partition = int32(d.number())
	}
	if set[5] {
		h.Unavailable = Fields(d.byte())
		set = d.flags()
		h.origin = &Origin{set[0], int32(d.number()), d.number(), bytes.Clone(d.text()), bytes.Clone(d.text()), set[1]}
	}
	return h
}

func (v *version) append(dst []byte) []byte {
	if dst = v.header.append(dst, kindOrder); !v.live {
		return dst
	}
	if dst = appendAmounts(appendText(dst, v.address), v.total, v.paid, v.refund); v.format == FirstFormat {
		return dst
	}
	named, created, lined := v.currency != "", !v.createdAt.IsZero(), v.dearest.GoodsID != ""
	if dst = append(dst, flags(named, created, lined, v.day != 0)); named {
		dst = appendText(dst, v.currency)
	}
	if created {
		dst = appendTime(dst, v.createdAt)
	}
	if lined {
		dst = appendLine(dst, order.Line(v.dearest))
	}
	if v.day != 0 {
		dst = binary.AppendVarint(dst, int64(v.day))
	}
	return dst
}

func (d *decoder) version(id string) version {
	v := version{id: id, header: d.header()}
	if !v.live {
		return v
	}
	if v.address, v.total, v.paid, v.refund = d.string(), d.amount(), d.amount(), d.amount(); v.format == FirstFormat {
		return v
	}
	set := d.flags()
	if set[0] {
		v.currency = d.string()
	}
	if set[1] {
		v.createdAt = d.time()
	}
	if set[2] {
		v.dearest = dearest(d.line())
	}
	if set[3] {
		v.day = day(d.number())
	}
	return v
}

func decodeVersion(id string, value []byte) (version, error) {
	d := decoder{rest: value}
	d.expect(kindOrder)
	return d.version(id), d.finish()
}

func (r *row) append(dst []byte) []byte {
	if dst = r.header.append(dst, kindRow); !r.live {
		return dst
	}
	return binary.AppendVarint(appendLine(appendText(dst, r.id), r.line), r.offset)
}

func (d *decoder) row(key string) row {
	r := row{key: key, header: d.header()}
	if r.live {
		r.id, r.line, r.offset = d.string(), d.line(), d.number()
	}
	return r
}

func decodeRow(key string, value []byte) (row, error) {
	d := decoder{rest: value}
	d.expect(kindRow)
	return d.row(key), d.finish()
}

func (e *edit) append(dst []byte) []byte {
	switch timed := !e.at.IsZero(); {
	case e.kind == kindLine:
		dst = appendLine(appendText(append(dst, NewestFormat, kindLine), e.key), e.line)
		return binary.AppendVarint(binary.AppendVarint(dst, int64(e.partition)), e.offset)
	case e.kind == kindOwn:
		return appendLine(append(dst, FirstFormat, kindOwn), e.line)
	case timed || e.replaces:
		return appendTime(append(appendLine(append(dst, NewestFormat, kindItem), e.line), flags(e.replaces)), e.at)
	}
	return appendLine(append(dst, FirstFormat, kindItem), e.line)
}

func (d *decoder) edit(kind byte, id string) edit {
	if kind == kindLine {
		return edit{kind: kind, id: id, key: d.string(), line: d.line(), partition: int32(d.number()), offset: d.number()}
	}
	e := edit{kind: kind, id: id, line: d.line()}
	if d.format > FirstFormat {
		e.replaces, e.at = d.flags()[0], d.time()
	}
	return e
}

func (b *basket) append(dst []byte) []byte {
	dst = appendLine(appendLine(append(dst, NewestFormat, kindBasket), order.Line(b.own)), order.Line(b.accumulated))
	dst = appendTime(dst, b.at)
	for _, r := range b.rows {
		dst = appendLine(appendText(dst, r.key), r.line)
	}
	return dst
}

func decodeBasket(value []byte) (basket, error) {
	d := decoder{rest: value}
	d.expect(kindBasket)
	b := basket{own: dearest(d.line()), accumulated: dearest(d.line()), at: d.time()}
	for len(d.rest) > 0 {
		r := basketRow{d.string(), d.line()}
		b.rows, b.rowBytes = append(b.rows, r), b.rowBytes+r.size()
	}
	return b, d.finish()
}

func appendDelta(dst []byte, kind byte, delta *order.AddressTotal) []byte {
	format := byte(NewestFormat)
	if kind == kindDelta {
		format = FirstFormat
	}
	return appendAmounts(binary.AppendVarint(append(dst, format, kind), delta.Orders), delta.Total, delta.Paid, delta.Refund)
}

func (d *decoder) delta() order.AddressTotal {
	return order.AddressTotal{Orders: d.number(), Total: d.amount(), Paid: d.amount(), Refund: d.amount()}
}
