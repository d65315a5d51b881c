package order

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"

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
	fieldWithOrder
	fieldCount
)

var fieldNames = [fieldCount]string{
	"orderId", "total", "address", "paid", "refund", "currency", "createdAt", "paidAt", "updatedAt", "deleted",
	"goodsId", "cost", "items", "__deleted", "replaces", "orderUpdatedAt", "lineId", "quantity", "labels", "amounts",
	"withOrder",
}

func (f field) String() string { return fieldNames[f] }

func (f field) bit() uint32 { return 1 << (f % 32) }

// members holds the values of an object's known members, and the first error met in reading them.
type members struct {
	values         [fieldCount]jsonscan.Value
	repeated, used uint32 // a bit for each field
	err            error
	written        *writtenTimes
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
	return jsonscan.FixedLayout(fieldNames[:], slots...).AnyCase()
}

// These are the orders in which AppendJSON writes. Any other is read too, only more slowly.
var (
	orderLayout = layoutOf(fieldOrderID, fieldTotal, fieldAddress, fieldPaid, fieldRefund, fieldCurrency, fieldCreatedAt, fieldPaidAt, fieldUpdatedAt)
	itemLayout  = layoutOf(fieldOrderID, fieldGoodsID, fieldCost, fieldCurrency, fieldLineID, fieldQuantity)
	lineLayout  = layoutOf(fieldGoodsID, fieldCost)
)

// scan passes the next value, and reports whether it is an object.
func (m *members) scan(s *jsonscan.Scanner, usual *jsonscan.Layout) bool {
	if !s.Enter('{') {
		s.Value()
		return false
	}
	start, otherCase := *s, false
	s.Extract(usual, m.values[:], func(slot int) {
		if slot >= int(fieldCount) {
			otherCase = true
			s.Value()
			return
		}
		m.repeated |= field(slot).bit()
		if again := s.Value(); !again.Null() {
			m.values[slot] = again
		}
	})
	if otherCase {
		m.takeOtherCases(start, usual)
	}
	return true
}

// takeOtherCases passes an object again, for the fields that it has only in another letter case.
func (m *members) takeOtherCases(s jsonscan.Scanner, layout *jsonscan.Layout) {
	var taken uint32
	for name, more := s.Member(); more; name, more = s.Member() {
		slot, value := layout.Slot(name)-int(fieldCount), s.Value()
		if slot < 0 || value.Null() {
			continue
		}
		if f := field(slot); m.values[f].Null() {
			m.values[f], taken = value, taken|f.bit()
		} else if taken&f.bit() != 0 {
			m.repeated |= f.bit()
		}
	}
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
