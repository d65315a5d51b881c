package tally

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/pkg/order"
)

var (
	// ErrDamaged marks state or a forwarded message that no shard could have written.
	ErrDamaged = errors.New("the pipeline's own records are damaged")
	// ErrNewerFormat marks state or a forwarded message that a later release wrote.
	ErrNewerFormat = errors.New("written by a newer ordertally: upgrade this one")

	errUnreadable = fmt.Errorf("%w: a value is unreadable", ErrDamaged)
)

// decoder reads a value's fields and keeps the first error.
type decoder struct {
	rest   []byte
	whole  string // the value again, if its texts are to be parts of that
	format byte
	err    error
}

func (d *decoder) fail(err error) {
	if d.rest = nil; d.err == nil {
		d.err = err
	}
}

func (d *decoder) finish() error {
	if len(d.rest) > 0 {
		d.fail(errUnreadable)
	}
	return d.err
}

func (d *decoder) byte() (b byte) {
	if len(d.rest) == 0 {
		d.fail(errUnreadable)
		return 0
	}
	b, d.rest = d.rest[0], d.rest[1:]
	return b
}

func (d *decoder) kind() byte {
	switch d.format = d.byte(); {
	case d.format > NewestFormat && d.format < ' ': // text is more likely someone's stray message
		d.fail(fmt.Errorf("format %d was %w", d.format, ErrNewerFormat))
	case d.format < FirstFormat || d.format > NewestFormat:
		d.fail(errUnreadable)
	}
	return d.byte()
}

func (d *decoder) number() int64 {
	if len(d.rest) > 0 && d.rest[0] < 0x80 { // most are one byte
		b := int64(d.rest[0])
		d.rest = d.rest[1:]
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail(errUnreadable)
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) text() (text []byte) {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		d.fail(errUnreadable)
		return nil
	}
	text, d.rest = d.rest[:n], d.rest[n:]
	return text
}

func (d *decoder) string() string {
	text := d.text()
	if d.whole == "" {
		return string(text)
	}
	end := len(d.whole) - len(d.rest)
	return d.whole[end-len(text) : end]
}

func (d *decoder) amount() (a order.Amount) {
	if a.UnmarshalText(d.text()) != nil {
		d.fail(errUnreadable)
	}
	return a
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func appendAmounts(dst []byte, amounts ...order.Amount) []byte {
	var buffer [24]byte
	for _, a := range amounts {
		text, _ := a.AppendText(buffer[:0]) // never fails
		dst = appendText(dst, text)
	}
	return dst
}

func appendTime(dst []byte, t time.Time) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, t.Unix()), int64(t.Nanosecond()))
}

func (d *decoder) time() time.Time { return time.Unix(d.number(), d.number()) }

func appendLine(dst []byte, line order.Line) []byte {
	return appendAmounts(appendText(dst, line.GoodsID), line.Cost)
}

func (d *decoder) line() order.Line { return order.Line{GoodsID: d.string(), Cost: d.amount()} }

// flags packs conditions into a byte, the first in its lowest bit.
func flags(conditions ...bool) (packed byte) {
	for i, set := range conditions {
		if set {
			packed |= 1 << i
		}
	}
	return packed
}

func (d *decoder) flags() [6]bool {
	packed := d.byte()
	return [6]bool{packed&1 != 0, packed&2 != 0, packed&4 != 0, packed&8 != 0, packed&16 != 0, packed&32 != 0}
}

func (d *decoder) expect(kind byte) {
	if d.kind() != kind {
		d.fail(errUnreadable)
	}
}
