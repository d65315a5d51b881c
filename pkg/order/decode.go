package order

import (
	"errors"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

var (
	errMissing  = errors.New("is missing")
	errRepeated = errors.New("is given twice")
)

// UnmarshalJSON reads, checks and normalises a message of the orders topic. Amounts may be strings or numbers, ids
// strings or integers, and optional fields absent or null. Names may be in any letter case, and times in the ordinary
// spellings. Unknown fields are ignored, and so are a createdAt or a paidAt that cannot be read, and "items" of another
// shape than [Line]'s. See also [Order.In], [Order.Undated] and [Order.Unread].
func (o *Order) UnmarshalJSON(data []byte) error {
	var m members
	if err := m.split(data, orderLayout); err != nil {
		return err
	}
	m.require(fieldOrderID)
	read := Order{ID: m.id(fieldOrderID), Deleted: m.flag(fieldDeleted) || m.flag(fieldRewritten), UpdatedAt: m.time(fieldUpdatedAt)}
	if !read.Deleted {
		m.require(fieldTotal, fieldAddress)
		read.Total, read.Paid, read.Refund = m.amount(fieldTotal), m.amount(fieldPaid), m.amount(fieldRefund)
		read.Address, read.Currency = m.text(fieldAddress), m.text(fieldCurrency)
		read.CreatedAt, _ = m.looseTime(fieldCreatedAt)
		read.PaidAt, _ = m.looseTime(fieldPaidAt)
	}
	if err := m.verdict(); err != nil {
		return err
	}
	var linesErr error
	if !read.Deleted {
		var more own
		more, read.unread = m.own(false)
		read.Labels, read.Amounts = more.labels, more.amounts
	}
	if !read.Deleted && m.values[fieldItems].Raw != nil {
		read.Items, linesErr = m.lines(&read.unread)
	}
	read.written = m.written
	*o = read
	return firstError(o.normalize(), linesErr)
}

// lines reads "items", if any of its elements has both goodsId and cost.
func (m *members) lines(unread *error) (lines []Line, err error) {
	s, ours := jsonscan.New(m.values[fieldItems].Raw), false
	for isArray := s.Enter('['); isArray && s.Element() && (err == nil || !ours); {
		var line members
		line.scan(&s, lineLayout)
		ours = ours || line.values[fieldGoodsID].Raw != nil && line.values[fieldCost].Raw != nil
		if line.require(fieldGoodsID, fieldCost); err == nil && len(lines) <= MaxLines {
			goods, cost := line.id(fieldGoodsID), line.amount(fieldCost)
			if line.verdict() != nil {
				err = &LineError{len(lines), line.verdict()}
			}
			line.values[fieldLineID].Raw = nil // an order's own lines need none
			more, ownErr := line.own(true)
			if ownErr != nil && ours && *unread == nil {
				*unread = &LineError{len(lines), ownErr}
			}
			lines = append(lines, Line{goods, cost, more.quantity, more.labels, more.amounts})
		}
	}
	switch {
	case !ours:
		return nil, nil
	case err != nil:
		return nil, err
	case m.repeated&fieldItems.bit() != 0:
		return nil, &LineError{0, errRepeated}
	}
	return lines, nil
}

// UnmarshalJSON reads, checks and normalises a message of the items topic, by the rules of [Order.UnmarshalJSON].
func (it *Item) UnmarshalJSON(data []byte) error {
	var m members
	if err := m.split(data, itemLayout); err != nil {
		return err
	}
	m.require(fieldOrderID)
	read := Item{OrderID: m.id(fieldOrderID), GoodsID: m.id(fieldGoodsID), Deleted: m.flag(fieldDeleted)}
	read.Replaces, read.OrderUpdatedAt = m.flag(fieldReplaces), m.time(fieldOrderUpdatedAt)
	if m.flag(fieldRewritten) {
		m.fail(fieldRewritten, errors.New("is true, but one item cannot be deleted"))
	}
	if read.Deleted {
		read.WithOrder = m.flag(fieldWithOrder)
	} else {
		m.require(fieldGoodsID, fieldCost)
		read.Cost, read.Currency = m.amount(fieldCost), m.text(fieldCurrency)
	}
	if err := m.verdict(); err != nil {
		return err
	}
	if !read.Deleted {
		var more own
		more, read.unread = m.own(true)
		read.LineID, read.Quantity, read.Labels, read.Amounts = more.lineID, more.quantity, more.labels, more.amounts
	}
	read.written = m.written
	*it = read
	return it.normalize()
}
