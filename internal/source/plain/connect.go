package plain

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

const (
	connectDecimal = "org.apache.kafka.connect.data.Decimal"
	scaledDecimal  = "io.debezium.data.VariableScaleDecimal"

	// mostWrappers is how many schemas a decoder remembers: a table's key and value, before and after a few changes.
	mostWrappers = 8
)

// connectType is the part of a Kafka Connect schema that changes how values read. It is nil where nothing does.
type connectType struct {
	name     string
	scale    int
	clock    Clock
	fields   map[string]*connectType
	elements *connectType
}

func parseConnectType(schema jsonscan.Value) *connectType {
	t := &connectType{name: schema.Member("name").String(), fields: map[string]*connectType{}}
	t.scale, _ = strconv.Atoi(schema.Member("parameters").Member("scale").String()) // only a decimal has one
	if t.clock = connectClocks[t.name]; t.clock.Unit != 0 || t.name == connectDecimal || t.name == scaledDecimal || t.name == isoTimestamp {
		return t
	}
	for field := range schema.Member("fields").Elements {
		if inner := parseConnectType(field); inner != nil {
			t.fields[field.Member("field").String()] = inner
		}
	}
	if items := schema.Member("items"); items.IsObject() {
		t.elements = parseConnectType(items)
	}
	if len(t.fields) == 0 && t.elements == nil {
		return nil
	}
	return t
}

// wrapper is a schema that has been seen, with all that stood before its payload.
type wrapper struct {
	start []byte
	root  *connectType
}

// unwrap takes off {"schema":…,"payload":…}, and reports whether it was there. The schema is most of each message and
// seldom changes, so one that has been seen is only compared.
func (d *Decoder) unwrap(data []byte) (payload []byte, wrapped bool, err error) {
	if len(data) > 2 && string(data[:2]) == `{"` && data[2] != 's' && data[2] != 'p' && data[2] != '\\' {
		return data, false, nil // most messages show by their first letter that they have none
	}
	s := jsonscan.New(data)
	if !s.Enter('{') {
		return data, false, nil
	}
	if first, _ := s.Member(); string(first) != "schema" && string(first) != "payload" {
		return data, false, nil
	}
	for _, w := range d.wrappers {
		if bytes.HasPrefix(data, w.start) && data[len(data)-1] == '}' {
			if payload, ok := d.resolve(w.root, data[len(w.start):len(data)-1]); ok {
				return payload, true, nil
			}
		}
	}
	whole, err := jsonscan.Parse(data)
	schema, inner := whole.Member("schema"), whole.Member("payload")
	members := 0
	for range whole.Members {
		members++
	}
	if err != nil || members != 2 || inner.Raw == nil || !schema.IsObject() && string(schema.Raw) != "null" {
		return data, false, nil // its reader says what is wrong with it
	}
	if len(schema.Raw) > MaxSchemaBytes {
		return nil, true, fmt.Errorf("the message's schema is larger than %d bytes", MaxSchemaBytes)
	}
	w := wrapper{root: parseConnectType(schema)}
	if start, last := bytes.CutSuffix(data[:len(data)-1], inner.Raw); last && bytes.HasSuffix(start, []byte(`"payload":`)) {
		w.start = bytes.Clone(start)
		d.wrappers = append(d.wrappers[max(0, len(d.wrappers)+1-mostWrappers):], w)
	}
	payload, _ = d.resolve(w.root, inner.Raw)
	return payload, true, nil
}

// resolve writes a payload again with its decimals as numbers and its times as text. It fails on what is not JSON.
func (d *Decoder) resolve(t *connectType, payload []byte) ([]byte, bool) {
	r := resolver{Scanner: jsonscan.New(payload), payload: payload, out: d.resolved[:0]}
	if r.value(t); r.copied == 0 {
		return payload, r.Finish() == nil
	}
	d.resolved = append(r.out, payload[r.copied:]...)
	return d.resolved, r.Finish() == nil
}

type resolver struct {
	jsonscan.Scanner
	payload, out []byte
	copied       int // the payload before this is in out
}

func (r *resolver) value(t *connectType) {
	switch {
	case t == nil:
		r.Value()
	case len(t.fields) > 0 && r.Enter('{'):
		for name, more := r.Member(); more; name, more = r.Member() {
			r.value(t.fields[string(name)])
		}
	case t.elements != nil && r.Enter('['):
		for r.Element() {
			r.value(t.elements)
		}
	default:
		v := r.Value()
		start := r.Offset() - len(v.Raw)
		r.out, r.copied = append(r.out, r.payload[r.copied:start]...), start
		if out, replaced := t.append(r.out, v); replaced {
			r.out, r.copied = out, r.Offset()
		}
	}
}

func (t *connectType) append(dst []byte, v jsonscan.Value) ([]byte, bool) {
	switch text, _ := v.Text(nil); {
	case t.name == scaledDecimal:
		return AppendScaledDecimal(dst, v)
	case t.name == connectDecimal && v.IsString():
		return AppendBase64Decimal(dst, text, t.scale)
	case t.name == isoTimestamp && v.IsString():
		return append(append(dst, v.Raw...), assumed), true
	case t.clock.Unit != 0 && v.IsInteger():
		n, err := strconv.ParseInt(string(text), 10, 64)
		return t.clock.Append(dst, n), err == nil
	}
	return dst, false
}
