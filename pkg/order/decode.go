package order

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

var (
	errMissing  = errors.New("is missing")
	errRepeated = errors.New("is given twice")
)

// UnmarshalJSON reads, checks and normalises a message of the orders topic. Amounts may be strings or numbers, ids
// strings or integers, and optional fields absent or null. Unknown fields are ignored.
func (o *Order) UnmarshalJSON(data []byte) error {
	if o.readUsual(data) {
		return nil
	}
	return o.readAny(data)
}

func (o *Order) readAny(data []byte) error {
	var m members
	if err := m.split(data); err != nil {
		return err
	}
	m.require(fieldOrderID)
	read := Order{ID: m.id(fieldOrderID), Deleted: m.flag(fieldDeleted), UpdatedAt: m.time(fieldUpdatedAt)}
	if !read.Deleted {
		m.require(fieldTotal, fieldAddress)
		read.Total, read.Paid, read.Refund = m.amount(fieldTotal), m.amount(fieldPaid), m.amount(fieldRefund)
		read.Address, read.Currency = string(m.text(fieldAddress)), string(m.text(fieldCurrency))
		read.CreatedAt, read.PaidAt = m.time(fieldCreatedAt), m.time(fieldPaidAt)
	}
	if m.err == nil {
		*o, m.err = read.Normalize()
	}
	return m.err
}

// UnmarshalJSON reads, checks and normalises a message of the items topic, by the rules of [Order.UnmarshalJSON].
func (it *Item) UnmarshalJSON(data []byte) error {
	if read, ok := usualItem(data); ok {
		*it = Item{OrderID: read.OrderID, GoodsID: read.GoodsID, Cost: read.Cost}
		return nil
	}
	return it.readAny(data)
}

func (it *Item) readAny(data []byte) error {
	var m members
	if err := m.split(data); err != nil {
		return err
	}
	m.require(fieldOrderID)
	read := Item{OrderID: m.id(fieldOrderID), GoodsID: m.id(fieldGoodsID), Deleted: m.flag(fieldDeleted)}
	if !read.Deleted {
		m.require(fieldGoodsID, fieldCost)
		read.Cost, read.Currency = m.amount(fieldCost), string(m.text(fieldCurrency))
	}
	if m.err == nil {
		*it, m.err = read.Normalize()
	}
	return m.err
}

// UnmarshalJSON reads a message of the max-cost topic.
func (c *MaxCost) UnmarshalJSON(data []byte) error {
	if read, ok := usualItem(data); ok {
		*c = read
		return nil
	}
	var m members
	if err := m.split(data); err != nil {
		return err
	}
	m.require(fieldOrderID, fieldGoodsID, fieldCost)
	*c = MaxCost{OrderID: m.id(fieldOrderID), GoodsID: m.id(fieldGoodsID), Cost: m.sum(fieldCost)}
	return m.err
}

// UnmarshalJSON reads a message of the address-totals topic.
func (t *AddressTotal) UnmarshalJSON(data []byte) error {
	var m members
	if err := m.split(data); err != nil {
		return err
	}
	m.require(fieldAddress, fieldTotal, fieldOrders, fieldPaid, fieldRefund)
	orders, err := strconv.ParseInt(string(m.value(fieldOrders)), 10, 64)
	if err != nil {
		m.wrong(fieldOrders, "an integer")
	}
	*t = AddressTotal{
		Address: string(m.text(fieldAddress)), Orders: orders,
		Total: m.sum(fieldTotal), Paid: m.sum(fieldPaid), Refund: m.sum(fieldRefund),
	}
	return m.err
}

func (m *members) fail(f field, problem error) {
	if m.err == nil {
		m.err = fmt.Errorf("%s %w", f, problem)
	}
}

func (m *members) wrong(f field, want string) {
	m.fail(f, fmt.Errorf("%s is not %s", quote(strings.Trim(string(m.raw[f]), `"`)), want))
}

// value returns a member's raw JSON, or nil if it is absent or null.
func (m *members) value(f field) []byte {
	raw := m.raw[f]
	if m.repeated[f] {
		m.fail(f, errRepeated)
	}
	if raw == nil || raw[0] == 'n' {
		return nil
	}
	return raw
}

func (m *members) require(fields ...field) {
	for _, f := range fields {
		if m.value(f) == nil {
			m.fail(f, errMissing)
		}
	}
}

func (m *members) text(f field) []byte {
	raw := m.value(f)
	switch {
	case raw == nil:
		return nil
	case raw[0] != '"':
		m.wrong(f, "a string")
		return nil
	case !m.escaped || bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	var text string
	if err := json.Unmarshal(raw, &text); err != nil {
		m.wrong(f, "a string")
	}
	// encoding/json turns half a surrogate pair into U+FFFD, which would merge different ids.
	if written := strings.ReplaceAll(strings.ToLower(string(raw)), `\\`, " "); strings.Count(text, "\ufffd") >
		strings.Count(written, "\ufffd")+strings.Count(written, `\ufffd`) {
		m.wrong(f, "valid Unicode")
	}
	return []byte(text)
}

func (m *members) id(f field) string {
	raw := m.value(f)
	if raw == nil || raw[0] == '"' {
		return string(m.text(f))
	}
	if digits := bytes.TrimPrefix(raw, []byte("-")); skipDigits(digits, 0) != len(digits) {
		m.wrong(f, "a string or an integer")
	}
	return string(raw)
}

func (m *members) flag(f field) bool {
	raw := m.value(f)
	if raw != nil && raw[0] != 't' && raw[0] != 'f' {
		m.wrong(f, "true or false")
	}
	return raw != nil && raw[0] == 't'
}

func (m *members) amount(f field) Amount {
	raw := m.value(f)
	if raw == nil {
		return Amount{}
	}
	if raw[0] == '"' {
		raw = m.text(f)
	}
	if a, ok := parseSmall(raw); ok {
		return a
	}
	a, err := parseGeneral(string(raw))
	if err != nil {
		m.fail(f, err)
	}
	return a
}

func (m *members) sum(f field) (a Amount) {
	if err := a.UnmarshalText(m.text(f)); err != nil {
		m.fail(f, err)
	}
	return a
}

func (m *members) time(f field) (t time.Time) {
	if m.value(f) == nil {
		return t
	}
	// RFC 3339 allows a lower-case t and z, which Go does not read.
	if text := m.text(f); t.UnmarshalText(text) != nil && t.UnmarshalText(bytes.ToUpper(text)) != nil {
		m.wrong(f, "an RFC 3339 time such as 2020-02-21T08:30:00Z")
	}
	return t
}
