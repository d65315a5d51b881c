package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// ErrTruncate says that an upstream table was emptied.
var ErrTruncate = errors.New("the table was truncated, which deletes nothing here: its rows still count. Delete rows with DELETE, or start a new pipeline from a new snapshot")

// mapping is a Section, compiled. It is for one goroutine.
type mapping struct {
	*Section
	finder
	values

	orderID, goodsID, cost, unitPrice, quantity, total, paid, refund field
	address, currencyCode, createdAt, paidAt, updatedAt              field

	skip, only, deleted matcher
	rewritten           matcher // Debezium's marks on the row of a delete
	idName              string  // the last name in the order id's path
	op, before, after   *node
	linesNode           *node
	lines               *mapping
	ownLines            []order.Line
}

func compile(s *Section, zone *time.Location) *mapping {
	if s == nil {
		return nil
	}
	m := &mapping{Section: s}
	for name, f := range map[string]*field{
		"order-id": &m.orderID, "goods-id": &m.goodsID, "cost": &m.cost, "unit-price": &m.unitPrice, "quantity": &m.quantity,
		"total": &m.total, "paid": &m.paid, "refund": &m.refund, "address": &m.address, "currency": &m.currencyCode,
		"created-at": &m.createdAt, "paid-at": &m.paidAt, "updated-at": &m.updatedAt,
	} {
		f.name = name
		for _, ref := range s.Fields[name] {
			p := place{Ref: ref, node: m.add(ref.Path), zone: time.UTC, dateZone: zone, factor: factorOf(ref.Scale)}
			if ref.Timezone != "" {
				p.zone, _ = cell.Zone(ref.Timezone) // Parse has checked it
				p.dateZone = p.zone
			}
			f.places = append(f.places, p)
		}
	}
	m.skip, m.only, m.deleted = m.matcher(s.Skip), m.matcher(s.Only), m.matcher(s.Deleted)
	m.rewritten = m.matcher(Match{"__deleted": {"true"}, "__op": {"d"}})
	if s.Debezium {
		m.op, m.before, m.after = m.add("op"), m.add("before"), m.add("after")
	}
	if m.orderID.places != nil {
		m.idName = m.orderID.places[0].name
	}
	if s.Lines != nil {
		m.linesNode, m.lines = m.add(s.Lines.Path), compile(s.Lines, zone)
	}
	if s.Debezium {
		m.after.inner = m.twin()
	}
	return m
}

func (m *mapping) matcher(match Match) (compiled matcher) {
	for path, values := range match {
		compiled = append(compiled, condition{m.add(path), values, slices.Contains(values, "null") || slices.Contains(values, "")})
	}
	return compiled
}

// load finds the fields of a message, or of the row inside a change event, and says what it does.
func (m *mapping) load(message []byte) (deletes, ignored bool, err error) {
	m.reset("")
	if err := m.find(message); err != nil {
		return false, false, err
	}
	if m.Debezium && m.op.IsString() && (m.after.Raw != nil || m.before.Raw != nil || m.orderID.places[0].Raw == nil) {
		switch op, before, after := m.op.String(), m.before.Value, m.after.Value; {
		case op == "t":
			return false, false, ErrTruncate
		case op == "d" && before.Null():
			return true, false, m.find([]byte("{}"))
		case op == "d":
			return true, false, m.find(before.Raw)
		case after.Null():
			return false, false, fmt.Errorf("a change event with op %.10q has no row after it", op)
		default:
			if err := m.descend(m.after); err != nil {
				return false, false, err
			}
		}
	}
	deletes = m.holds(m.rewritten, "") || m.holds(m.deleted, "")
	return deletes, !deletes && m.only != nil && !m.holds(m.only, ""), nil
}

// readOrder reads a message that load has found not to be a delete.
func (m *mapping) readOrder(into *Order) error {
	o := order.Order{ID: m.id(&m.orderID, ""), UpdatedAt: m.updated()}
	if into.Skipped = m.holds(m.skip, tally.Skip); m.err != nil {
		return m.err
	}
	m.readCurrency()
	o.Currency, o.Address = m.currency, m.text(&m.address, tally.Address)
	o.Total, o.Paid, o.Refund = m.amount(&m.total, tally.Total, true), m.amount(&m.paid, tally.Paid, false), m.amount(&m.refund, tally.Refund, false)
	o.Items = m.readLines()
	err := m.err
	m.err = nil
	o.CreatedAt, o.PaidAt = m.looseTime(&m.createdAt, tally.CreatedAt), m.looseTime(&m.paidAt, "")
	if into.Skipped { // it does not matter then whether an earlier version was skipped
		m.leftOut = slices.DeleteFunc(m.leftOut, func(field tally.Field) bool { return field == tally.Skip })
	}
	if len(m.leftOut) > 0 {
		into.LeftOut = m.leftOut
	}
	if into.Dropped = m.err; err == nil {
		into.Order, err = o.Normalize()
	}
	if err != nil && into.Skipped { // nothing of it counts, so a draft's gaps must not leave the last version counting
		into.LeftOut = nil
		into.Order, err = order.Order{ID: o.ID, UpdatedAt: o.UpdatedAt, Deleted: true}.Normalize()
	}
	return err
}

// updated takes the first moment of year 1, which some systems write for "never", for a time and not for none.
func (m *mapping) updated() time.Time {
	t := m.time(&m.updatedAt, "")
	if !t.IsZero() {
		return t
	} else if p, _ := m.pick(&m.updatedAt, "", false); p != nil {
		return t.Add(1)
	}
	return t
}

// looseTime leaves out a time that decides no money, if it is beyond the calendar.
func (m *mapping) looseTime(f *field, kept tally.Field) time.Time {
	if t := m.time(f, kept); t.Unix() > -6e10 && t.Unix() < 25e10 {
		return t
	} else if !t.IsZero() {
		m.wrong(f, &f.places[0], "is beyond the calendar: check its unit")
	}
	return time.Time{}
}

func (m *mapping) readCurrency() {
	if m.currencyCode.places != nil {
		m.currency = strings.ToUpper(strings.TrimSpace(m.text(&m.currencyCode, tally.Currency)))
	}
}

func (m *mapping) readLines() []order.Line {
	if m.lines == nil || m.linesNode.Null() || m.err != nil {
		return nil
	}
	array, _ := m.linesNode.Text(nil) // a json column holds them as text
	if isUnavailable(array) {
		m.leaveOut(tally.Line)
		return nil
	}
	s, l := jsonscan.New(array), m.lines
	if m.ownLines = m.ownLines[:0]; !s.Enter('[') {
		m.err = fmt.Errorf("the lines at %s are not an array", l.Path)
		return nil
	}
	for i := 0; s.Element() && len(m.ownLines) <= order.MaxLines; i++ {
		l.reset(m.currency)
		err := l.findNext(&s, array)
		if err == nil && !l.holds(l.skip, "") {
			m.ownLines = append(m.ownLines, l.readLine("", ""))
			err = l.err
		}
		if err != nil {
			m.err = fmt.Errorf("%s[%d]: %w", l.Path, i, err)
			return nil
		}
	}
	if err := s.Finish(); err != nil && len(m.ownLines) <= order.MaxLines { // Normalize refuses too many
		m.err = fmt.Errorf("the text of %s %w", l.Path, err)
	}
	return m.ownLines
}

func (m *mapping) readLine(goods, cost tally.Field) order.Line {
	line := order.Line{GoodsID: m.id(&m.goodsID, goods)}
	if m.cost.places != nil {
		line.Cost = m.amount(&m.cost, cost, true)
	} else {
		line.Cost = m.amount(&m.unitPrice, "", true).Mul(m.amount(&m.quantity, "", true))
	}
	return line
}

// readItem is readOrder for the items topic.
func (m *mapping) readItem(into *Item) (err error) {
	var goods, cost tally.Field
	if m.Debezium {
		goods, cost = tally.GoodsID, tally.Cost
	}
	it := order.Item{OrderUpdatedAt: m.updated()}
	if m.holds(m.skip, "") {
		into.Deleted, into.OrderUpdatedAt, into.Ignored = true, it.OrderUpdatedAt, !m.Debezium
		return m.err
	}
	m.readCurrency()
	line := m.readLine(goods, cost)
	it.OrderID, it.GoodsID, it.Cost, it.Currency = m.id(&m.orderID, ""), line.GoodsID, line.Cost, m.currency
	if m.Debezium {
		into.LeftOut = m.leftOut
	}
	if slices.Contains(into.LeftOut, tally.GoodsID) {
		it.GoodsID = plain.Unavailable
	}
	into.Item, err = it.Normalize()
	return cmp.Or(m.err, err)
}
