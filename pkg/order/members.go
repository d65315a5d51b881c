package order

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// field is a member name that some message knows.
type field uint8

const (
	fieldOrderID field = iota
	fieldTotal
	fieldAddress
	fieldPaid
	fieldRefund
	fieldCurrency
	fieldCreatedAt
	fieldPaidAt
	fieldUpdatedAt
	fieldDeleted
	fieldGoodsID
	fieldCost
	fieldItems
	fieldRewritten
	fieldReplaces
	fieldOrderUpdatedAt
	fieldLineID
	fieldQuantity
	fieldLabels
	fieldAmounts
	fieldCount
)

var fieldNames = [fieldCount]string{
	"orderId", "total", "address", "paid", "refund", "currency", "createdAt", "paidAt", "updatedAt", "deleted",
	"goodsId", "cost", "items", "__deleted", "replaces", "orderUpdatedAt", "lineId", "quantity", "labels", "amounts",
}

func (f field) String() string { return fieldNames[f] }

func (f field) bit() uint32 { return 1 << (f % 32) }

// members holds the values of an object's known members, and the first error met in reading them.
type members struct {
	values         [fieldCount]jsonscan.Value
	repeated, used uint32 // a bit for each field
	err            error
}

func (m *members) split(data []byte, usual *jsonscan.Layout) error {
	if len(data) > MaxMessageBytes {
		return fmt.Errorf("the message is larger than %d bytes", MaxMessageBytes)
	}
	s := jsonscan.New(data)
	isObject := m.scan(&s, usual)
	if err := s.Finish(); err != nil {
		return fmt.Errorf("the message %w", err)
	} else if !isObject {
		return errors.New("the message is not a JSON object")
	}
	return nil
}

func layoutOf(usual ...field) *jsonscan.Layout {
	var slots []int
	for _, f := range usual {
		slots = append(slots, int(f))
	}
	return jsonscan.FixedLayout(fieldNames[:], slots...)
}

// These are the orders in which AppendJSON writes. Any other is read too, only more slowly.
var (
	orderLayout = layoutOf(fieldOrderID, fieldTotal, fieldAddress, fieldPaid, fieldRefund, fieldCurrency, fieldCreatedAt, fieldPaidAt, fieldUpdatedAt)
	itemLayout  = layoutOf(fieldOrderID, fieldGoodsID, fieldCost, fieldCurrency)
	lineLayout  = layoutOf(fieldGoodsID, fieldCost)
)

// scan passes the next value, and reports whether it is an object.
func (m *members) scan(s *jsonscan.Scanner, usual *jsonscan.Layout) bool {
	if !s.Enter('{') {
		s.Value()
		return false
	}
	s.Extract(usual, m.values[:], func(slot int) {
		m.repeated |= field(slot).bit()
		if again := s.Value(); !again.Null() {
			m.values[slot] = again
		}
	})
	return true
}

func (m *members) fail(f field, problem error) {
	if m.err == nil {
		m.err = fmt.Errorf("%s %w", f, problem)
	}
}

func (m *members) wrong(f field, want string) {
	m.fail(f, fmt.Errorf("%s is not %s", quote(strings.Trim(string(m.values[f].Raw), `"`)), want))
}

// has reports whether a member is there and not null.
func (m *members) has(f field) bool {
	m.used |= f.bit()
	raw := m.values[f].Raw // a call of Null would copy the value
	return len(raw) > 0 && raw[0] != 'n'
}

// verdict returns the first error. Only a field that was used must not be given twice.
func (m *members) verdict() error {
	if twice := m.repeated & m.used; twice != 0 {
		return fmt.Errorf("%s %w", field(bits.TrailingZeros32(twice)), errRepeated)
	}
	return m.err
}

func (m *members) require(fields ...field) {
	for _, f := range fields {
		if !m.has(f) {
			m.fail(f, errMissing)
		}
	}
}

// literal returns a string's content, in the room if it has escapes, or another value as it is written.
func (m *members) literal(f field, room []byte) []byte {
	text, ok := m.values[f].Text(room)
	if !ok {
		m.wrong(f, "valid Unicode")
	}
	return text
}

func (m *members) text(f field) string {
	if !m.has(f) {
		return ""
	} else if text, ok := m.values[f].Unescaped(); ok {
		return string(text)
	} else if !m.values[f].IsString() {
		m.wrong(f, "a string")
	}
	var room [64]byte
	return string(m.literal(f, room[:0]))
}

func (m *members) id(f field) string {
	v := &m.values[f]
	if !m.has(f) || v.IsString() {
		return m.text(f)
	}
	if !v.IsInteger() {
		m.wrong(f, "a string or an integer")
	}
	return string(v.Raw)
}

func (m *members) flag(f field) bool { return m.has(f) && m.isTrue(f) }

func (m *members) isTrue(f field) bool {
	text := m.values[f].Raw
	if f == fieldRewritten {
		text = m.literal(f, nil) // Debezium writes this one as a string
	}
	if string(text) != "true" && string(text) != "false" {
		m.wrong(f, "true or false")
	}
	return string(text) == "true"
}

func (m *members) amount(f field) Amount {
	if !m.has(f) {
		return Amount{}
	}
	text, ok := m.values[f].Unescaped()
	if !ok {
		text = m.literal(f, nil)
	}
	if a, ok := parseSmall(text); ok {
		return a
	}
	a, err := parseGeneral(string(text))
	if err != nil {
		m.fail(f, err)
	}
	return a
}

// looseTime leaves out a time that it cannot read. It is for those that decide no money.
func (m *members) looseTime(f field) (t time.Time, ok bool) {
	if !m.has(f) {
		return t, true
	}
	text, _ := m.values[f].Text(nil)
	if t, ok := wholeSecondUTC(text); ok {
		return t, true
	}
	// RFC 3339 allows a lower-case t and z, which Go does not read.
	if t.UnmarshalText(text) != nil && t.UnmarshalText(bytes.ToUpper(text)) != nil {
		return time.Time{}, false
	}
	return t, true
}

func (m *members) time(f field) time.Time {
	if !m.has(f) {
		return time.Time{}
	}
	t, ok := m.looseTime(f)
	if !ok {
		m.wrong(f, "an RFC 3339 time such as 2020-02-21T08:30:00Z")
	} else if t.IsZero() {
		return t.Add(1) // the zero time would mean none, and a version with none replaces any other
	}
	return t
}

// wholeSecondUTC reads the usual form of a time, 2020-02-21T08:30:00Z, in a third of time.Parse's time.
func wholeSecondUTC(v []byte) (t time.Time, ok bool) {
	if len(v) != len("2020-02-21T08:30:00Z") || v[4] != '-' || v[7] != '-' || v[10] != 'T' || v[13] != ':' || v[16] != ':' || v[19] != 'Z' {
		return t, false
	}
	var highest byte
	pair := func(i int) int64 {
		a, b := v[i]-'0', v[i+1]-'0'
		highest = max(highest, a, b)
		return int64(10*a + b)
	}
	year, month, day, hour, minute, second := 100*pair(0)+pair(2), pair(5), pair(8), pair(11), pair(14), pair(17)
	// From 1901 to 2099 every fourth year is a leap year. The days that not every month has are left to time.Parse.
	if highest > 9 || year < 1970 || year > 2099 || month < 1 || month > 12 || day < 1 || day > 28 && month == 2 || day > 30 || hour > 23 || minute > 59 || second > 59 {
		return t, false
	}
	if month < 3 { // a year that starts in March ends with its leap day
		year, month = year-1, month+12
	}
	days := (year-1968)*1461/4 + (153*(month-3)+2)/5 + day - 672
	return time.Unix(((days*24+hour)*60+minute)*60+second, 0).UTC(), true
}
