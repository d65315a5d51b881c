package plain

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// avroReader writes JSON as it passes over a message, since Avro's fields come in the order of their schema.
type avroReader struct {
	output
	data []byte
	at   int
}

func (t *avroType) appendJSON(dst, body []byte) ([]byte, error) {
	r := avroReader{output: newOutput(dst), data: body}
	if r.value(t); r.ok() && r.at < len(body) {
		r.fail(fmt.Errorf("%d bytes are left after the value", len(body)-r.at))
	}
	return r.finish()
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.data[r.at:])
	switch {
	case size == 0:
		r.fail(errShort)
	case size < 0:
		r.fail(errors.New("a number has more than 64 bits"))
	default:
		r.at += size
		return n
	}
	return 0
}

// take returns the next n bytes, or none if it fails.
func (r *avroReader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.data)-r.at) {
		r.fail(fmt.Errorf("a value claims %d bytes, and %d are left", n, len(r.data)-r.at))
		return nil
	}
	r.at += int(n)
	return r.data[r.at-int(n) : r.at]
}

// choice reads which of n things follows.
func (r *avroReader) choice(n int, of string) (int64, bool) {
	i := r.long()
	if i < 0 || i >= int64(n) {
		r.fail(fmt.Errorf("index %d is not among the %d %s", i, n, of))
	}
	return i, r.err == nil
}

func (r *avroReader) value(t *avroType) {
	switch t.kind {
	case avroNull:
		r.raw("null")
	case avroBoolean:
		if b := r.take(1); r.err == nil && b[0] > 1 {
			r.fail(fmt.Errorf("%d is not a boolean", b[0]))
		} else if r.err == nil {
			r.out = strconv.AppendBool(r.out, b[0] == 1)
		}
	case avroInt, avroLong:
		switch n := r.long(); {
		case t.kind == avroInt && n != int64(int32(n)):
			r.fail(fmt.Errorf("%d is too large for an int", n))
		case t.clock.Unit != 0:
			r.out = t.clock.Append(r.out, n)
		default:
			r.int(n)
		}
	case avroFloat:
		if b := r.take(4); r.err == nil {
			r.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case avroDouble:
		if b := r.take(8); r.err == nil {
			r.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case avroString:
		if r.string(r.take(r.long())); t.clock.ZoneAssumed {
			r.put(assumed)
		}
	case avroBytes:
		r.bytes(t, r.take(r.long()))
	case avroFixed:
		r.bytes(t, r.take(int64(t.size)))
	case avroEnum:
		if i, ok := r.choice(len(t.symbols), "symbols of the enum"); ok {
			r.raw(t.symbols[i])
		}
	case avroUnion:
		if i, ok := r.choice(len(t.inner), "branches of the union"); ok {
			r.value(t.inner[i])
		}
	case avroArray:
		r.open('[')
		r.blocks(t)
		r.close(']')
	case avroMap:
		r.open('{')
		r.blocks(t)
		r.close('}')
	case avroRecord:
		r.record(t)
	}
}

func (r *avroReader) record(t *avroType) {
	if r.open('{'); r.err != nil {
		return
	}
	for i := range t.fields {
		f := &t.fields[i]
		r.raw(f.label)
		if r.value(f.avroType); !r.okAfter(f.place) {
			return
		}
		r.put(',')
	}
	r.close('}')
}

func (r *avroReader) bytes(t *avroType, data []byte) {
	switch {
	case t.decimal:
		r.out = AppendDecimal(r.out, data, t.scale)
	case t.bigDecimal:
		inner := avroReader{data: data}
		unscaled, scale := inner.take(inner.long()), inner.long()
		if inner.err != nil || inner.at < len(data) || scale != int64(int32(scale)) {
			r.fail(errors.New("the bytes are not a big-decimal"))
		}
		r.out = AppendDecimal(r.out, unscaled, int(int32(scale)))
	default:
		r.base64(data)
	}
}

// blocks reads what is in an array or a map.
func (r *avroReader) blocks(t *avroType) {
	for count := r.long(); count != 0 && r.ok(); count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's size, for readers that skip it
		}
		if uint64(count) > MaxJSONBytes {
			r.fail(errTooLarge)
		}
		for ; count > 0 && r.ok(); count-- {
			if t.kind == avroMap {
				r.string(r.take(r.long()))
				r.put(':')
			}
			r.value(t.inner[0])
			r.put(',')
		}
	}
}
