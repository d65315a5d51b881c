package source

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// field is where a mapping finds one field.
type field struct {
	name   string
	places []place
}

type place struct {
	Ref
	*node
	zone, dateZone *time.Location // a date with no time must stay that day in the daily totals
	factor         order.Amount   // 10 to the minus Scale
}

func factorOf(scale int) order.Amount { return order.NewAmount(decimal.New(1, int32(-scale))) }

// boxes are the names under which Avro's JSON and MongoDB's put a value.
var boxes = []string{"value", "string", "int", "long", "float", "double", "$oid", "$date", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal"}

// unbox returns the value inside an object such as {"$oid":"…"}, and any other value as it is.
func unbox(v jsonscan.Value) jsonscan.Value {
	if !v.IsObject() {
		return v
	}
	var inner jsonscan.Value
	for name, value := range v.Members {
		if inner.Raw != nil || !slices.Contains(boxes, string(name)) {
			return v
		}
		inner = value
	}
	if inner.Raw == nil {
		return v
	}
	return unbox(inner)
}

// IsOneValue reports whether an object is read as a single value: a decimal, money, or a value in a box.
func IsOneValue(v jsonscan.Value) bool {
	_, isDecimal := plain.AppendScaledDecimal(nil, v)
	_, isMoney := unitsAndNanos(v)
	return isDecimal || isMoney && v.Member("nanos").Raw != nil || !unbox(v).IsObject()
}

// values reads the fields of one message, and keeps the first error.
type values struct {
	err          error
	leftOut      []tally.Field
	currency     string
	room, digits [64]byte
}

// reset begins a message, or a line in its order's currency.
func (r *values) reset(currency string) { r.err, r.leftOut, r.currency = nil, nil, currency }

// leaveOut notes that a field keeps its earlier value. A blank field is one that the state does not keep.
func (r *values) leaveOut(kept tally.Field) {
	if kept != "" && !slices.Contains(r.leftOut, kept) {
		r.leftOut = append(r.leftOut, kept)
	}
}

var unavailableBytes = base64.StdEncoding.EncodeToString([]byte(plain.Unavailable))

func isUnavailable(text []byte) bool {
	return string(text) == plain.Unavailable || string(text) == unavailableBytes
}

// pick returns the first of a field's places that is not blank, with its value unboxed, and its text. It returns nil if
// all are, or if the value is unavailable: then the field, as kept, stays as it was.
func (r *values) pick(f *field, kept tally.Field, required bool) (*place, []byte) {
	for i := range f.places {
		p := &f.places[i]
		text, ok := p.Raw, true
		if p.IsObject() {
			p.Value = unbox(p.Value)
			text = p.Raw
		}
		if p.IsString() {
			text, ok = p.Text(r.room[:0])
		}
		switch {
		case !ok:
			r.wrong(f, p, "is not valid Unicode")
		case len(text) == 0 || p.Raw[0] == 'n':
		case !isUnavailable(text):
			if text[0]-'!' <= '~'-'!' || len(bytes.TrimSpace(text)) > 0 {
				return p, text
			}
		case kept == "" && required:
			r.wrong(f, p, "was left out by Debezium: set REPLICA IDENTITY FULL on the table")
		default:
			r.leaveOut(kept)
			return nil, nil
		}
	}
	if required && r.err == nil {
		r.err = &missingError{f.name, f.places[0].Path}
	}
	return nil, nil
}

type missingError struct{ field, path string }

func (e *missingError) Error() string {
	return fmt.Sprintf("%s is missing or blank at %s", e.field, e.path)
}

func (r *values) wrong(f *field, p *place, problem string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s %.60q at %s %s", f.name, bytes.Trim(p.Raw, `"`), p.Path, problem)
	}
}

func (r *values) text(f *field, kept tally.Field) string {
	p, text := r.pick(f, kept, false)
	if p != nil && (p.IsObject() || p.IsArray()) {
		r.wrong(f, p, "is not text: name a path inside it")
	}
	return string(text)
}

func (r *values) id(f *field, kept tally.Field) string {
	p, text := r.pick(f, kept, true)
	if p == nil {
		return ""
	}
	id, ok := idText(p.Value, text, p.Base64)
	if !ok {
		r.wrong(f, p, "is not a string or an integer")
	}
	return id
}

// idText reads an id from a value and its text. A database may hold one as a decimal.
func idText(v jsonscan.Value, text []byte, isBase64 bool) (string, bool) {
	ok := true
	switch {
	case v.IsObject():
		text, ok = plain.AppendScaledDecimal(nil, v)
	case v.IsString() && isBase64:
		text, ok = plain.AppendBase64Decimal(nil, text, 0)
	case v.IsString():
		return string(text), ok
	}
	return string(text), ok && jsonscan.Value{Raw: text}.IsInteger()
}

func (r *values) amount(f *field, kept tally.Field, required bool) (a order.Amount) {
	p, text := r.pick(f, kept, required)
	if p == nil {
		return a
	}
	scale, differs := p.Scales[r.currency]
	if !differs {
		scale = p.Scale
	}
	ok := true
	switch {
	case p.IsObject():
		if text, ok = plain.AppendScaledDecimal(r.digits[:0], p.Value); !ok {
			text, ok = unitsAndNanos(p.Value)
		}
	case p.Base64 && p.IsString():
		text, ok = plain.AppendBase64Decimal(r.digits[:0], text, scale)
	}
	if !ok || !parseAmount(text, &a) {
		r.wrong(f, p, "is not an amount"+amountHint(p.Value, p.Base64))
	}
	switch {
	case p.Base64 || scale == 0: // a decimal that arrives as a number has been scaled already
		return a
	case differs:
		return a.Mul(factorOf(scale))
	}
	return a.Mul(p.factor)
}

func parseAmount(text []byte, into *order.Amount) bool {
	const longestPlain = 40
	if len(text) <= longestPlain && into.UnmarshalText(text) == nil {
		return true
	}
	var err error
	*into, err = order.ParseAmount(string(text))
	return err == nil
}

// unitsAndNanos reads google.type.Money, either part of which may be left out when it is 0.
func unitsAndNanos(v jsonscan.Value) ([]byte, bool) {
	whole, fraction := v.Member("units"), v.Member("nanos")
	units, unitsErr := strconv.ParseInt(cmp.Or(whole.String(), "0"), 10, 64)
	nanos, nanosErr := strconv.ParseInt(cmp.Or(fraction.String(), "0"), 10, 32)
	sum := decimal.NewFromInt(units).Add(decimal.New(nanos, -9))
	return []byte(sum.String()), unitsErr == nil && nanosErr == nil && (whole.Raw != nil || fraction.Raw != nil)
}

func (r *values) time(f *field, kept tally.Field) (t time.Time) {
	p, text := r.pick(f, kept, false)
	if p == nil {
		return t
	}
	if t, ok := p.count(text); ok {
		return t
	}
	if len(text) > len(time.DateTime) && t.UnmarshalText(text) == nil {
		return t
	}
	stamp, err := cell.ParseStamp(string(text))
	if err == nil {
		t, err = stamp.Time(cell.AnyOrder, p.zoneOf(!bytes.Contains(text, []byte(":"))))
	}
	if err != nil && parseAmount(text, new(order.Amount)) {
		r.wrong(f, p, "is a number: give its unit (s, ms, us, ns or days)")
	} else if err != nil {
		r.wrong(f, p, err.Error())
	}
	return t
}

func (p *place) zoneOf(isDate bool) *time.Location {
	if isDate {
		return p.dateZone
	}
	return p.zone
}

// count reads a time that is a number of the place's units. A date, or a number with a timezone, is a wall clock's.
func (p *place) count(text []byte) (t time.Time, ok bool) {
	if p.Unit == "" {
		return t, false
	}
	clock := plain.Clock{Unit: units[p.Unit]}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if t = clock.Time(n); err == nil && fraction != nil {
		var part float64
		part, err = strconv.ParseFloat("0."+string(fraction), 64)
		t = t.Add(time.Duration(math.Copysign(part, float64(n)) * float64(clock.Unit)))
	}
	if p.Timezone != "" || clock.Unit == plain.Day {
		t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), p.zoneOf(clock.Unit == plain.Day))
	}
	return t, err == nil
}

// matcher is a Match, compiled.
type matcher []condition

type condition struct {
	node      *node
	values    []string
	byAbsence bool // it may hold of a message that lacks the path
}

// holds notes, as kept, that it cannot tell.
func (r *values) holds(m matcher, kept tally.Field) bool {
	for i := range m {
		c := &m[i]
		if c.node.Raw == nil && !c.byAbsence {
			continue
		}
		v := unbox(c.node.Value)
		text, _ := v.Text(r.room[:0])
		if isUnavailable(text) {
			r.leaveOut(kept)
		}
		for _, value := range c.values {
			if value == "*" && !v.Null() && len(text) > 0 || value == "null" && v.Null() || strings.EqualFold(value, string(text)) {
				return true
			}
		}
	}
	return false
}
