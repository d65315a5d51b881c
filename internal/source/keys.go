package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// key is a message's key. It is decoded when it is first needed.
type key struct {
	decoder plain.Decoder
	raw     []byte
	in      *input // nil for the product's own JSON

	decoded bool
	fields  []keyField
	whole   []byte // the text of an array or a Struct
	untyped bool   // it is text that is not JSON
	err     error  // it reads on after "it"

	id, row, names []byte
	lastNames      string
}

// keyField is a field of a key. That of a key that is one value has no name, nor have those of an array.
type keyField struct {
	name  []byte
	value jsonscan.Value
}

func (k *key) reset(raw []byte, in *input) { k.raw, k.in, k.decoded = raw, in, false }

// decode finds the key's fields.
func (k *key) decode(ctx context.Context) error {
	if !k.decoded {
		k.fields, k.whole, k.untyped = k.fields[:0], nil, false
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
	case plain.GlueFramed(raw):
		return fmt.Errorf("has an unreadable key: %w", plain.ErrGlue)
	case !framed && (!utf8.Valid(raw) || slices.ContainsFunc(raw, isControl)):
		return fmt.Errorf("has a binary key, %.16x: for a big-endian integer, set `key: integer` in a --source file; for Avro or Protobuf, set --schema-registry", raw)
	}
	decoded, encoding, err := k.decoder.Decode(ctx, raw)
	if err != nil {
		return fmt.Errorf("has an unreadable key (for a big-endian integer, set `key: integer` in a --source file): %w", err)
	}
	if encoding != plain.JSON && string(decoded) == "null" {
		return errors.New("has no key")
	}
	if !k.readJSON(decoded) {
		k.fields, k.untyped = k.fields[:0], true
		return k.readText(decoded)
	}
	if len(k.fields) == 1 && k.fields[0].name != nil && k.fields[0].value.IsString() && k.in != nil && k.in.log != nil {
		// MongoDB's id is JSON in a string.
		text, _ := k.fields[0].value.Text(nil)
		if text = bytes.TrimSpace(text); len(text) == 0 || text[0] != '{' && text[0] != '"' {
			return nil
		} else if inner, err := jsonscan.Parse(text); err == nil {
			k.fields[0].value = unbox(inner)
		}
	}
	return nil
}

// readJSON reads a key that is a string, an integer or an object. With a source it may be an array, as CockroachDB's is.
func (k *key) readJSON(text []byte) bool {
	s := jsonscan.New(text)
	switch {
	case s.Enter('{'):
		for name, more := s.Member(); more; name, more = s.Member() {
			k.fields = append(k.fields, keyField{name, unbox(s.Value())})
		}
	case k.in != nil && s.Enter('['):
		k.whole = text
		for s.Element() {
			k.fields = append(k.fields, keyField{value: unbox(s.Value())})
		}
	default:
		v := s.Value()
		if k.fields = append(k.fields, keyField{value: v}); !v.IsString() && !v.IsInteger() {
			return false
		}
	}
	return s.Finish() == nil
}

// structField finds where a field begins in Struct{shop=1,id=7}, which Kafka Connect's StringConverter writes.
var structField = regexp.MustCompile(`(?:^|,)([\pL_][\pL\pN_$]*)=`)

// readText reads a key that is not JSON: a Struct, or else one value as it stands.
func (k *key) readText(text []byte) error {
	inside, isStruct := bytes.CutPrefix(text, []byte("Struct{"))
	inside, closed := bytes.CutSuffix(inside, []byte("}"))
	if !isStruct || !closed {
		k.fields = append(k.fields, keyField{value: textValue(text)})
		return nil
	}
	starts := structField.FindAllSubmatchIndex(inside, -1)
	if starts == nil || starts[0][0] != 0 || bytes.Contains(inside, []byte("Struct{")) || bytes.Contains(inside, []byte("=[B@")) {
		return fmt.Errorf("has the key %.100q, whose fields cannot be read: set key.converter to JsonConverter", text)
	}
	k.whole = text
	for i, at := range starts {
		end := len(inside)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		k.fields = append(k.fields, keyField{inside[at[2]:at[3]], textValue(inside[at[1]:end])})
	}
	return nil
}

// textValue returns text as an integer if it is one, and else as a string.
func textValue(text []byte) jsonscan.Value {
	v, err := jsonscan.Parse(text)
	if err != nil || !v.IsInteger() {
		v, _ = jsonscan.Parse(jsonscan.AppendString(nil, text))
	}
	return v
}

// asNumber returns the other order that a key may name, or nil. A key of plain text does not say whether 7.0 is the
// text "7.0" or the number 7. Without a point, as in 12e4, it is more likely a hexadecimal id.
func (k *key) asNumber(id []byte) []byte {
	if !k.decoded || !k.untyped || !bytes.Contains(id, []byte(".")) {
		return nil
	}
	whole, _ := wholeNumber(id)
	return whole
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
		if len(k.fields) > 1 && len(k.fields) == len(id.columns) && k.fields[0].name == nil {
			i = part // an array has the parts in their order
		}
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
	if k.whole != nil { // stored rows are known by the whole text of such a key
		fields = append(fields[:0], keyField{value: jsonscan.Value{Raw: k.whole}})
	}
	slices.SortFunc(fields, func(a, b keyField) int { return bytes.Compare(a.name, b.name) })
	k.row = k.row[:0]
	for _, f := range fields {
		text, _ := f.value.Text(nil)
		k.row = tally.AppendKeyValue(k.row, text)
	}
	if len(k.row) == 0 || len(k.row) > order.MaxTextBytes {
		return nil, fmt.Errorf("a row's key is empty or longer than %d bytes", order.MaxTextBytes)
	}
	return k.row, nil
}

// lookupKey is rowKey for a row that orders name.
func (k *key) lookupKey(ctx context.Context) ([]byte, error) {
	if _, err := k.rowKey(ctx); err != nil {
		return nil, err
	} else if len(k.fields) != 1 {
		return nil, fmt.Errorf("the key has the columns %s, and `by` can name a row only by one", k.columns())
	}
	text, _ := k.fields[0].value.Text(nil)
	k.row = appendLookupKey(k.row[:0], k.fields[0].value, text)
	return k.row, nil
}

// of returns the key by which a section knows a row that is not an order.
func (k *key) of(ctx context.Context, m *mapping) (key []byte, err error) {
	if m.section >= tally.FirstLookup {
		key, err = k.lookupKey(ctx)
	} else {
		key, err = k.rowKey(ctx)
	}
	m.keyText = append(m.keyText[:0], key...) // another section may read the same message
	return m.keyText, err
}
