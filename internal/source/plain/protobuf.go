package plain

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoReader reads each message in two steps, since fields come in any order and any number of times: scan chains
// the occurrences of each field, and the fields are then written in the schema's order. Its slices are stacks that
// nested messages share.
type protoReader struct {
	output
	data   []byte
	values []occurrence // 0 stands for none
	chains []chain      // of a message: one for each field, then one for each oneof
	keys   []mapKey
}

// occurrence is one value on the wire: a number, or the bytes from start to end.
type occurrence struct {
	number           uint64
	start, end, next int
	packed           bool
}

// chain holds indexes of occurrences. For a oneof, last is the index of the field that is set, plus one.
type chain struct{ first, last int }

type mapKey struct{ start, end, entry int }

var protoReaders = sync.Pool{New: func() any { return new(protoReader) }}

var errIndexes = errors.New("the message's indexes name no type of the schema")

// nestedAt returns the type that an index names, or nil. Confluent's Java serializer counts the types that the schema
// spells out. Others also count the entry that each map implies, which shows only where the index is too large otherwise.
func (m *protoMessage) nestedAt(index int64) *protoMessage {
	switch {
	case index < 0 || index >= int64(len(m.nested)):
		return nil
	case index < int64(len(m.spelledOut)):
		return m.spelledOut[index]
	}
	return m.nested[index]
}

// appendJSON takes the file's messages as nested in m. A body starts with the path to its type: a count and indexes.
func (m *protoMessage) appendJSON(dst, body []byte) ([]byte, error) {
	count, at := binary.Varint(body)
	if at <= 0 || count < 0 {
		return nil, errIndexes
	}
	for range max(count, 1) {
		index, size := int64(0), 0 // no path is short for the first message
		if count > 0 {
			if index, size = binary.Varint(body[at:]); size <= 0 {
				return nil, errIndexes
			}
		}
		if m, at = m.nestedAt(index), at+size; m == nil || m.entry {
			return nil, errIndexes
		}
	}
	r := protoReaders.Get().(*protoReader)
	defer protoReaders.Put(r)
	r.output, r.data = newOutput(dst), body
	r.values = append(r.values[:0], occurrence{}, occurrence{start: at, end: len(body)})
	r.message(m, chain{1, 1})
	out, err := r.finish()
	r.output, r.data = output{}, nil
	return out, err
}

func (r *protoReader) bytes(i int) []byte { return r.data[r.values[i].start:r.values[i].end] }

// scan pushes the chains of a message, and returns where they start. A message that came in parts is their merger.
func (r *protoReader) scan(m *protoMessage, parts chain) (base int) {
	base, size := len(r.chains), len(m.fields)+m.oneofs
	r.chains = slices.Grow(r.chains, size)[:base+size]
	chains := r.chains[base:]
	clear(chains)
	for part := parts.first; part != 0 && r.err == nil; part = r.values[part].next {
		r.scanPart(m, chains, r.values[part].start, r.values[part].end)
		if part == parts.last {
			break
		}
	}
	return base
}

func (r *protoReader) scanPart(m *protoMessage, chains []chain, at, end int) {
	for at < end {
		tag, size := protowire.ConsumeVarint(r.data[at:end])
		number, wire := protowire.DecodeTag(tag)
		if size < 0 || !number.IsValid() {
			r.fail(errors.New("a field's tag is not valid"))
			return
		}
		at += size
		var v occurrence
		var content []byte
		switch wire {
		case protowire.BytesType:
			content, size = protowire.ConsumeBytes(r.data[at:end])
			v.start, v.end = at+size-len(content), at+size
		case protowire.StartGroupType:
			content, size = protowire.ConsumeGroup(number, r.data[at:end])
			v.start, v.end = at, at+len(content)
		default:
			v.number, size = consumeNumber(wire, r.data[at:end])
		}
		if at += size; size < 0 {
			r.fail(fmt.Errorf("field %d is cut short or malformed", number))
			return
		}
		i := m.index(number)
		if i < 0 {
			continue
		}
		f := &m.fields[i]
		// Libraries skip a field of the wrong wire type, which would read an amount as 0.
		if v.packed = wire != f.wire; v.packed && (!f.list || wire != protowire.BytesType || f.message != nil) {
			r.fail(fmt.Errorf("wire type %d does not hold a %s", wire, f.kind))
			r.okAfter(f.place)
			return
		}
		if f.oneof >= 0 {
			set := &chains[len(m.fields)+f.oneof].last
			if *set != 0 && *set != i+1 {
				chains[*set-1] = chain{}
			}
			*set = i + 1
		}
		if c := &chains[i]; c.first == 0 {
			c.first = len(r.values)
		} else {
			r.values[c.last].next = len(r.values)
		}
		chains[i].last = len(r.values)
		r.values = append(r.values, v)
	}
}

func consumeNumber(wire protowire.Type, data []byte) (n uint64, size int) {
	switch wire {
	case protowire.VarintType:
		return protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		n, size := protowire.ConsumeFixed32(data)
		return uint64(n), size
	}
	return 0, -1
}

func (r *protoReader) message(m *protoMessage, parts chain) {
	values := len(r.values)
	base := r.scan(m, parts)
	if m.known == ordinary || !r.wellKnown(m, r.chains[base:]) {
		r.open('{')
		for i := 0; i < len(m.fields) && r.err == nil; i++ {
			f := &m.fields[i]
			r.raw(f.label)
			r.field(f, r.chains[base+i])
			if r.chains[base+i].first == 0 && f.absent != "null" {
				r.put(assumed)
			}
			r.put(',')
			r.okAfter(f.place)
		}
		r.close('}')
	}
	r.values, r.chains = r.values[:values], r.chains[:base]
}

func (r *protoReader) field(f *protoField, c chain) {
	switch {
	case f.isMap:
		r.entries(f.message, c)
	case f.list:
		r.open('[')
		for i := c.first; i != 0 && r.ok(); i = r.values[i].next {
			if r.values[i].packed {
				r.unpack(f, r.bytes(i))
			} else {
				r.value(f, chain{i, i})
				r.put(',')
			}
		}
		r.close(']')
	case c.first == 0:
		r.raw(f.absent)
	default:
		r.value(f, c)
	}
}

func (r *protoReader) unpack(f *protoField, data []byte) {
	for len(data) > 0 && r.ok() {
		n, size := consumeNumber(f.wire, data)
		if size < 0 {
			r.fail(errShort)
			return
		}
		f.number(&r.output, n)
		r.put(',')
		data = data[size:]
	}
}

func (r *protoReader) value(f *protoField, c chain) {
	switch {
	case f.message != nil:
		r.message(f.message, c)
	case f.kind == protoreflect.StringKind:
		r.string(r.bytes(c.last))
	case f.kind == protoreflect.BytesKind:
		r.base64(r.bytes(c.last))
	default:
		f.number(&r.output, r.values[c.last].number)
	}
}

// entries writes a map, with the last value of each key. The keys are first written past the end of the output and
// sorted there, which finds those that repeat without allocating; the members then move down over them.
func (r *protoReader) entries(m *protoMessage, c chain) {
	r.open('{')
	first, start, values, key, value := len(r.keys), len(r.out), len(r.values), &m.fields[0], &m.fields[1]
	for i := c.first; i != 0 && r.ok(); i = r.values[i].next {
		base, at := r.scan(m, chain{i, i}), len(r.out)
		r.field(key, r.chains[base])
		r.keys = append(r.keys, mapKey{at, len(r.out), i})
		r.values, r.chains = r.values[:values], r.chains[:base]
	}
	keys, members := r.keys[first:], len(r.out)
	text := func(k mapKey) []byte { return r.out[k.start:k.end] }
	slices.SortFunc(keys, func(a, b mapKey) int { return cmp.Or(bytes.Compare(text(a), text(b)), a.entry-b.entry) })
	r.limit += members - start
	for i, k := range keys {
		if !r.ok() || i+1 < len(keys) && bytes.Equal(text(k), text(keys[i+1])) {
			continue
		}
		if text(k)[0] == '"' {
			r.out = append(append(r.out, text(k)...), ':')
		} else {
			r.out = append(append(append(r.out, '"'), text(k)...), '"', ':')
		}
		base := r.scan(m, chain{k.entry, k.entry})
		if value.message != nil {
			r.message(value.message, r.chains[base+1]) // an absent one is empty, not null
		} else {
			r.field(value, r.chains[base+1])
		}
		r.put(',')
		r.values, r.chains = r.values[:values], r.chains[:base]
	}
	r.limit -= members - start
	r.out, r.keys = append(r.out[:start], r.out[members:]...), r.keys[:first]
	r.close('}')
}

// number writes a value that is not of a length on the wire.
func (f *protoField) number(o *output, n uint64) {
	switch f.kind {
	case protoreflect.BoolKind:
		o.out = strconv.AppendBool(o.out, n != 0)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		o.int(int64(int32(n)))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		o.int(int64(uint32(n)))
	case protoreflect.Sint32Kind:
		o.int(protowire.DecodeZigZag(n & math.MaxUint32))
	case protoreflect.Sint64Kind:
		o.int(protowire.DecodeZigZag(n))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		o.out = strconv.AppendUint(o.out, n, 10)
	case protoreflect.FloatKind:
		o.float(float64(math.Float32frombits(uint32(n))), 32)
	case protoreflect.DoubleKind:
		o.float(math.Float64frombits(n), 64)
	case protoreflect.EnumKind:
		if symbol, known := f.symbols[int32(n)]; known {
			o.raw(symbol)
		} else {
			o.int(int64(int32(n)))
		}
	default:
		o.int(int64(n))
	}
}
