package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/pkg/order"
)

// keyField is a field of a key. A key that is one value has a field with no name.
type keyField struct {
	name  []byte
	value jsonscan.Value
}

// keyFields decodes a key. Text that is no JSON string or object is the key's one value, as it stands. The fields are
// valid until the next call.
func (r *Reader) keyFields(ctx context.Context, key []byte, m *mapping) (fields []keyField, err error) {
	scalar := func(raw []byte) []keyField { return []keyField{{value: jsonscan.Value{Raw: raw}}} }
	integer, framed := m != nil && m.Key == "integer", plain.Framed(key) && r.keys.Registry != nil
	switch {
	case key == nil:
		return nil, errors.New("has no key")
	case integer && len(key) == 8:
		return scalar(strconv.AppendInt(nil, int64(binary.BigEndian.Uint64(key)), 10)), nil
	case integer && len(key) == 4:
		return scalar(strconv.AppendInt(nil, int64(int32(binary.BigEndian.Uint32(key))), 10)), nil
	case !framed && (!utf8.Valid(key) || slices.ContainsFunc(key, isControl)):
		return nil, fmt.Errorf("has a binary key, %.16x: for a big-endian integer, set `key: integer` in a --source file; for Avro or Protobuf, set --schema-registry", key)
	}
	decoded, _, err := r.keys.Decode(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("has an unreadable key (for a big-endian integer, set `key: integer` in a --source file): %w", err)
	}
	s := jsonscan.New(decoded)
	isObject := s.Enter('{')
	if fields = r.fields[:0]; isObject {
		for name, more := s.Member(); more; name, more = s.Member() {
			fields = append(fields, keyField{name, unbox(s.Value())})
		}
	} else {
		fields = append(fields, keyField{value: s.Value()})
	}
	if r.fields = fields; s.Finish() != nil || !isObject && !fields[0].value.IsString() && !fields[0].value.IsInteger() {
		quoted, _ := json.Marshal(string(decoded)) // a string always marshals
		v, _ := jsonscan.Parse(quoted)
		return []keyField{{value: v}}, nil
	} else if !isObject {
		return fields, nil
	}
	if m != nil && m.Debezium && len(fields) == 1 && fields[0].value.IsString() { // MongoDB's id is JSON in a string
		if inner, err := jsonscan.Parse([]byte(fields[0].value.String())); err == nil && (inner.IsObject() || inner.IsString()) {
			fields[0].value = unbox(inner)
		}
	}
	return fields, nil
}

func isControl(c byte) bool { return c < ' ' && !unicode.IsSpace(rune(c)) }

// keyID returns the order that a key names: by the field that is named as the order id is, or else by its only one.
func (r *Reader) keyID(ctx context.Context, key []byte, m *mapping) (id string, named bool, err error) {
	fields, err := r.keyFields(ctx, key, m)
	if err != nil {
		return "", false, fmt.Errorf("a delete names no order, since it %w", err)
	}
	name, isBase64 := "orderId", false
	if m != nil {
		name, isBase64 = m.idName, m.orderID.places[0].Base64
	}
	i := slices.IndexFunc(fields, func(f keyField) bool { return string(f.name) == name })
	if i < 0 && len(fields) != 1 {
		return "", false, fmt.Errorf("the key of a delete, %.100q, has no field %s: key the topic by the order id", key, name)
	}
	value := fields[max(i, 0)].value
	text, valid := value.Text(nil)
	id, ok := idText(value, text, isBase64)
	if !ok || !valid {
		return "", false, fmt.Errorf("the key of a delete, %.100q, does not hold a string or an integer", key)
	}
	if id, err = order.NormalizeID(id); err != nil {
		err = fmt.Errorf("the key of a delete: %w", err)
	}
	return id, i >= 0, err
}

// KeyID returns the order that a tombstone with that key would delete.
func (r *Reader) KeyID(ctx context.Context, key []byte) (string, error) {
	id, _, err := r.keyID(ctx, key, r.orders)
	return id, err
}

// lineKey returns what tells a row from the table's others: its key's values, whatever their encoding or order.
func (r *Reader) lineKey(ctx context.Context, key []byte) (string, error) {
	fields, err := r.keyFields(ctx, key, r.items)
	if err != nil {
		return "", fmt.Errorf("a row cannot be told from the table's others, since it %w (the table needs a primary key)", err)
	}
	slices.SortFunc(fields, func(a, b keyField) int { return bytes.Compare(a.name, b.name) })
	line := make([]byte, 0, 64)
	for _, f := range fields {
		text, _ := f.value.Text(nil)
		line = append(append(strconv.AppendInt(line, int64(len(text)), 10), ':'), text...)
	}
	if len(line) == 0 || len(line) > order.MaxTextBytes {
		return "", fmt.Errorf("a row's key is empty or longer than %d bytes", order.MaxTextBytes)
	}
	return string(line), nil
}
