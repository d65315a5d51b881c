package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/pkg/order"
)

// key is a message's key. It is decoded when it is first needed.
type key struct {
	decoder plain.Decoder
	raw     []byte
	in      *input // nil for the product's own JSON

	decoded bool
	fields  []keyField
	err     error // it reads on after "it"

	id, row, names []byte
	lastNames      string
}

// keyField is a field of a key. A key that is one value has a field with no name.
type keyField struct {
	name  []byte
	value jsonscan.Value
}

func (k *key) reset(raw []byte, in *input) { k.raw, k.in, k.decoded = raw, in, false }

// decode finds the key's fields. Text that is no JSON string or object is the key's one value, as it stands.
func (k *key) decode(ctx context.Context) error {
	if !k.decoded {
		k.fields = k.fields[:0]
		k.decoded, k.err = true, k.readFields(ctx)
	}
	return k.err
}

func (k *key) setValue(raw []byte) error {
	k.fields = append(k.fields[:0], keyField{value: jsonscan.Value{Raw: raw}})
	return nil
}

func (k *key) readFields(ctx context.Context) error {
	raw := k.raw
	integer, framed := k.in != nil && k.in.integerKeys, plain.Framed(raw) && k.decoder.Registry != nil
	switch {
	case raw == nil:
		return errors.New("has no key")
	case integer && len(raw) == 8:
		return k.setValue(strconv.AppendInt(nil, int64(binary.BigEndian.Uint64(raw)), 10))
	case integer && len(raw) == 4:
		return k.setValue(strconv.AppendInt(nil, int64(int32(binary.BigEndian.Uint32(raw))), 10))
	case !framed && (!utf8.Valid(raw) || slices.ContainsFunc(raw, isControl)):
		return fmt.Errorf("has a binary key, %.16x: for a big-endian integer, set `key: integer` in a --source file; for Avro or Protobuf, set --schema-registry", raw)
	}
	decoded, _, err := k.decoder.Decode(ctx, raw)
	if err != nil {
		return fmt.Errorf("has an unreadable key (for a big-endian integer, set `key: integer` in a --source file): %w", err)
	}
	s := jsonscan.New(decoded)
	isObject := s.Enter('{')
	if isObject {
		for name, more := s.Member(); more; name, more = s.Member() {
			k.fields = append(k.fields, keyField{name, unbox(s.Value())})
		}
	} else {
		k.fields = append(k.fields, keyField{value: s.Value()})
	}
	if s.Finish() != nil || !isObject && !k.fields[0].value.IsString() && !k.fields[0].value.IsInteger() {
		v, _ := jsonscan.Parse(jsonscan.AppendString(nil, decoded))
		k.fields = append(k.fields[:0], keyField{value: v})
	} else if isObject && k.in != nil && k.in.log != nil && len(k.fields) == 1 && k.fields[0].value.IsString() {
		// MongoDB's id is JSON in a string.
		if inner, err := jsonscan.Parse([]byte(k.fields[0].value.String())); err == nil && (inner.IsObject() || inner.IsString()) {
			k.fields[0].value = unbox(inner)
		}
	}
	return nil
}

func isControl(c byte) bool { return c < ' ' && !unicode.IsSpace(rune(c)) }

// isBare reports whether the decoded key is a value with no name.
func (k *key) isBare() bool { return len(k.fields) == 1 && k.fields[0].name == nil }

// named returns the place of the decoded key's field that is named as a column is, or -1. MongoDB's keys call _id "id".
func (k *key) named(column string) int {
	return slices.IndexFunc(k.fields, func(f keyField) bool {
		return strings.EqualFold(string(f.name), column) || column == "_id" && string(f.name) == "id"
	})
}

// has reports whether the decoded key has a field for each column that an id is read from.
func (k *key) has(id *field) bool {
	return id.columns != nil && !slices.ContainsFunc(id.columns, func(column string) bool { return k.named(column) < 0 })
}

// is reports whether it has those and no others. That cannot be known of an id that has several paths to choose from.
func (k *key) is(id *field) bool {
	return len(id.places) == 1 && len(k.fields) == len(id.columns) && k.has(id)
}

// columns names the decoded key's fields, in their order.
func (k *key) columns() string {
	k.names = k.names[:0]
	for i, f := range k.fields {
		if i > 0 {
			k.names = append(k.names, ", "...)
		}
		k.names = append(k.names, f.name...)
	}
	if string(k.names) != k.lastNames {
		k.lastNames = string(k.names)
	}
	return k.lastNames
}

var ownID = &field{columns: []string{"orderId"}, places: []place{{}}}

// orderID returns the order that the key names: by the fields that are named as the id's columns are, or else by its
// only one. The id is nil for the product's own JSON.
func (k *key) orderID(ctx context.Context, id *field) ([]byte, error) {
	if err := k.decode(ctx); err != nil {
		return nil, fmt.Errorf("a delete names no order, since it %w", err)
	}
	id, k.id = cmp.Or(id, ownID), k.id[:0]
	for part, column := range id.columns {
		i := k.named(column)
		if i < 0 && len(k.fields) != 1 || i < 0 && len(id.columns) > 1 && !k.isBare() {
			return nil, fmt.Errorf("the key of a delete, %.100q, has no field %s: key the topic by the order id", k.raw, column)
		}
		value := k.fields[max(i, 0)].value
		text, valid := value.Text(nil)
		text, ok := idText(value, text, id.places[0].Base64)
		if !ok || !valid {
			return nil, fmt.Errorf("the key of a delete, %.100q, does not hold a string or an integer", k.raw)
		}
		if i < 0 || len(id.columns) == 1 { // it is the whole id
			k.id = append(k.id, text...)
			break
		}
		k.id = appendIDPart(k.id, part, text)
	}
	normal, err := orderIDs.normalize(k.id)
	if err != nil {
		err = fmt.Errorf("the key of a delete: %w", err)
	}
	return normal, err
}

// rowKey returns what tells a row from the table's others: its key's values, whatever their encoding or order.
func (k *key) rowKey(ctx context.Context) ([]byte, error) {
	if err := k.decode(ctx); err != nil {
		return nil, fmt.Errorf("a row cannot be told from the table's others, since it %w (the table needs a primary key)", err)
	}
	var room [4]keyField
	fields := append(room[:0], k.fields...)
	slices.SortFunc(fields, func(a, b keyField) int { return bytes.Compare(a.name, b.name) })
	k.row = k.row[:0]
	for _, f := range fields {
		text, _ := f.value.Text(nil)
		k.row = appendKeyValue(k.row, text)
	}
	if len(k.row) == 0 || len(k.row) > order.MaxTextBytes {
		return nil, fmt.Errorf("a row's key is empty or longer than %d bytes", order.MaxTextBytes)
	}
	return k.row, nil
}

func appendKeyValue(dst, text []byte) []byte {
	return append(append(strconv.AppendInt(dst, int64(len(text)), 10), ':'), text...)
}
