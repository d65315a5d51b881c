package plain

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// builtInImports holds files that Confluent's registry knows, and so does not list as references. The compiler has
// those of google/protobuf, and googletype.go those of google/type.
var builtInImports = map[string]string{
	"confluent/meta.proto":         `syntax = "proto3"; package confluent;`, // only options, which are dropped
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
}

// wellKnown is a type of message that is written as one value.
type wellKnown uint8

const (
	ordinary wellKnown = iota
	protoTimestamp
	protoWrapper
	googleDate
	googleDecimal
	confluentDecimal
)

// wellKnownTypes goes by the fields too, since a reference may define another type under the same name.
var wellKnownTypes = map[string]wellKnown{
	"google.protobuf.Timestamp 1:int64 2:int32":       protoTimestamp,
	"google.protobuf.DoubleValue 1:double":            protoWrapper,
	"google.protobuf.FloatValue 1:float":              protoWrapper,
	"google.protobuf.Int64Value 1:int64":              protoWrapper,
	"google.protobuf.UInt64Value 1:uint64":            protoWrapper,
	"google.protobuf.Int32Value 1:int32":              protoWrapper,
	"google.protobuf.UInt32Value 1:uint32":            protoWrapper,
	"google.protobuf.BoolValue 1:bool":                protoWrapper,
	"google.protobuf.StringValue 1:string":            protoWrapper,
	"google.protobuf.BytesValue 1:bytes":              protoWrapper,
	"google.type.Date 1:int32 2:int32 3:int32":        googleDate,
	"google.type.Decimal 1:string":                    googleDecimal,
	"confluent.type.Decimal 1:bytes 2:uint32 3:int32": confluentDecimal,
}

func wellKnownOf(d protoreflect.MessageDescriptor) wellKnown {
	shape := []byte(d.FullName())
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		if f.IsList() {
			return ordinary
		}
		shape = fmt.Appendf(shape, " %d:%s", f.Number(), f.Kind())
	}
	return wellKnownTypes[string(shape)]
}

// wellKnown writes a message as one value. It declines a time that is in no calendar: that stays an object, and so
// costs the message only if a mapping reads it.
func (r *protoReader) wellKnown(m *protoMessage, fields []chain) bool {
	int32At := func(i int) int { return int(int32(r.values[fields[i].last].number)) }
	switch m.known {
	case protoWrapper:
		r.field(&m.fields[0], fields[0])
	case protoTimestamp:
		const year1, year10000 = -62135596800, 253402300800
		seconds, nanos := int64(r.values[fields[0].last].number), int32At(1)
		if seconds < year1 || seconds >= year10000 || nanos < 0 || nanos >= 1e9 {
			return false
		}
		r.out = append(time.Unix(seconds, int64(nanos)).UTC().AppendFormat(append(r.out, '"'), time.RFC3339Nano), '"')
	case googleDate:
		date := time.Date(int32At(0), time.Month(int32At(1)), int32At(2), 0, 0, 0, 0, time.UTC)
		if year, month, day := date.Date(); year < 1 || year > 9999 || year != int32At(0) || int(month) != int32At(1) || day != int32At(2) {
			return false
		}
		r.out = append(date.AppendFormat(append(r.out, '"'), time.DateOnly), '"')
	case googleDecimal:
		r.decimalText(r.bytes(fields[0].last))
	case confluentDecimal:
		if unscaled := r.bytes(fields[0].last); len(unscaled) == 0 {
			r.put('0')
		} else {
			r.out = AppendDecimal(r.out, unscaled, int32At(2))
		}
	}
	return true
}

// looseDecimal has what google.type.Decimal allows and JSON does not: +1, 007, .5 and 5. with no fraction.
var looseDecimal = regexp.MustCompile(`^(?:\+|(-))?([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)

// decimalText writes a number if the text is one, and else the text.
func (o *output) decimalText(text []byte) {
	if len(text) == 0 {
		o.put('0')
		return
	}
	if v, err := jsonscan.Parse(text); err == nil && (text[0] == '-' || '0' <= text[0] && text[0] <= '9') {
		o.out = append(o.out, v.Raw...)
		return
	}
	parts := looseDecimal.FindStringSubmatch(string(text))
	if parts == nil || parts[2]+parts[3] == "" {
		o.string(text)
		return
	}
	sign, whole, fraction, exponent := parts[1], cmp.Or(strings.TrimLeft(parts[2], "0"), "0"), parts[3], parts[4]
	o.raw(sign + strings.TrimSuffix(whole+"."+fraction, ".") + exponent)
}
