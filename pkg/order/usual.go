package order

import (
	"bytes"
	"time"
)

// usual reads a message in just the form that AppendJSON writes: these members in this order, no spaces, no escapes,
// small amounts and whole seconds in UTC. For anything else, valid or not, it fails and leaves the general decoder to
// it.
type usual struct {
	rest   []byte
	failed bool
}

func newUsual(data []byte) usual {
	return usual{data, len(data) > MaxTextBytes || bytes.IndexByte(data, '\\') >= 0}
}

// member returns the string after start, which ends with the opening quote.
func (u *usual) member(start string) (value []byte, found bool) {
	if len(u.rest) < len(start) || string(u.rest[:len(start)]) != start {
		return nil, false
	}
	value = u.rest[len(start):]
	end := bytes.IndexByte(value, '"')
	if end < 0 {
		return nil, false
	}
	u.rest = value[end+1:]
	return value[:end], true
}

func (u *usual) text(start string, limit int) string {
	value, _ := u.member(start)
	text := string(value)
	u.failed = u.failed || text == "" || len(text) > limit || !plainlyNormal(text)
	return text
}

func (u *usual) amount(start string, required bool) Amount {
	value, found := u.member(start)
	a, ok := parseSmall(value)
	u.failed = u.failed || !ok && (found || required)
	return a
}

func (u *usual) time(start string) time.Time {
	v, found := u.member(start)
	if !found {
		return time.Time{}
	}
	if len(v) != len("2020-02-21T08:30:00Z") || v[4] != '-' || v[7] != '-' || v[10] != 'T' || v[13] != ':' || v[16] != ':' || v[19] != 'Z' {
		u.failed = true
		return time.Time{}
	}
	var highest byte
	pair := func(i int) int {
		a, b := v[i]-'0', v[i+1]-'0'
		highest = max(highest, a, b)
		return int(10*a + b)
	}
	year, month, day, hour, minute, second := 100*pair(0)+pair(2), pair(5), pair(8), pair(11), pair(14), pair(17)
	t := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC)
	u.failed = u.failed || highest > 9 || month < 1 || month > 12 || day < 1 || day > 28 && t.Day() != day || hour > 23 || minute > 59 || second > 59
	return t
}

func (u *usual) done() bool { return !u.failed && string(u.rest) == "}" }

func (o *Order) readUsual(data []byte) bool {
	u := newUsual(data)
	read := Order{
		ID: u.text(`{"orderId":"`, MaxIDBytes), Total: u.amount(`,"total":"`, true), Address: u.text(`,"address":"`, MaxTextBytes),
		Paid: u.amount(`,"paid":"`, false), Refund: u.amount(`,"refund":"`, false),
		CreatedAt: u.time(`,"createdAt":"`), PaidAt: u.time(`,"paidAt":"`), UpdatedAt: u.time(`,"updatedAt":"`),
	}
	if u.done() {
		*o = read
	}
	return u.done()
}

func usualItem(data []byte) (MaxCost, bool) {
	u := newUsual(data)
	read := MaxCost{OrderID: u.text(`{"orderId":"`, MaxIDBytes), GoodsID: u.text(`,"goodsId":"`, MaxTextBytes), Cost: u.amount(`,"cost":"`, true)}
	return read, u.done()
}
