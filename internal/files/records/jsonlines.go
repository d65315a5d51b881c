package records

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/pkg/order"
)

// jsonLines is a file of JSON records: messages as the topics hold them, unless it is mapped.
type jsonLines struct {
	name     string
	settings *settings
	// open passes the text to use.
	open   func(use func(io.Reader) error) error
	stream bool // it can be read only once, so there is no survey
	form   rows.JSONForm
	mapped *jsonMapping // nil for the product's own names

	hasOrders, hasItems bool // from the survey
	contents            Contents
}

func (j *jsonLines) YieldsOrders() bool { return j.hasOrders }
func (j *jsonLines) YieldsItems() bool  { return j.hasItems }

// message is a line's records.
type message struct {
	order           order.Order
	item            order.Item
	isOrder, isItem bool
	mark            Mark // the last above it, if any
	skipped         string
	dropped         error // why a time was left out
	undated         error // why the created time was
	zoneless        bool  // the created time names no zone, and has been given none
	otherCase       bool  // a field that every record needs is in another letter case, so the rest may have other names too
}

func (j *jsonLines) each(visit func(line int64, text string, m *message, err error) error) error {
	return j.open(func(in io.Reader) error {
		if j.form.Document {
			return j.eachElement(in, visit)
		}
		lines := bufio.NewReaderSize(in, rows.MaxRowBytes+len("\r\n"))
		var m message
		var mark Mark
		for number := int64(1); ; number++ {
			text, err := lines.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				return fmt.Errorf("line %d is longer than %d bytes", number, rows.MaxRowBytes)
			} else if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			text = trimLine(text)
			if found := MarkOf(text); found != "" {
				if err := found.check(); err != nil {
					return fmt.Errorf("line %d: %w", number, err)
				}
				mark = found
			} else if len(text) > 0 {
				if err := visit(number, string(text), &m, j.parse(text, mark, &m)); err != nil {
					return err
				}
			}
			if err != nil {
				return nil
			}
		}
	})
}

// eachElement names a bad element by its number too, since a whole array may stand on one line.
func (j *jsonLines) eachElement(in io.Reader, visit func(line int64, text string, m *message, err error) error) error {
	var m message
	return j.form.Elements(in, func(e rows.Element) error {
		err := j.parse(e.Text, "", &m)
		if err != nil {
			err = fmt.Errorf("element %d: %w", e.Number, err)
		}
		return visit(e.Line, string(e.Text), &m, err)
	})
}

// kindLayout has the members that tell an order from an item.
var kindLayout = jsonscan.FixedLayout([]string{"total", "address", "goodsId", "cost", "orderUpdatedAt", "orderId"}).AnyCase()

// kindOf goes by a line's own members, and not by those of its items or of an unknown field.
func kindOf(text []byte) message {
	var has, exact [6]bool
	if s := jsonscan.New(text); s.Enter('{') { // the decoders say what is wrong
		s.Extract(kindLayout, nil, func(slot int) {
			has[slot%len(has)] = true
			if slot < len(exact) {
				exact[slot] = true
			}
			s.Value()
		})
	}
	total, address, goods, likeItem := has[0], has[1], has[2], has[3] || has[4]
	isItem := goods || likeItem && !total && !address
	return message{isItem: isItem, isOrder: total || !isItem, otherCase: has != exact}
}

func (j *jsonLines) parse(text []byte, mark Mark, m *message) error {
	if err := j.decode(text, mark, m); err != nil {
		return err
	}
	if j.mapped == nil || mark != "" {
		if j.settings.Timezone != "" {
			m.order, m.item = m.order.In(j.settings.zone), m.item.In(j.settings.zone)
		}
		created, updated := m.order.Zoneless()
		if updated || m.item.Zoneless() {
			return fmt.Errorf("the updated time %w, and decides which version of an order counts: add --timezone", ErrNoZone)
		}
		m.undated, m.dropped, m.zoneless = m.order.Undated(), m.order.Undated(), created
	}
	if m.skipped != "" {
		return nil
	} else if m.zoneless && j.settings.calendar().Ambiguous() {
		return fmt.Errorf("the created time %w, %s", ErrNoZone, severalZones)
	}
	return j.settings.calendar().AdmitCreated(m.undated, false)
}

func (j *jsonLines) decode(text []byte, mark Mark, m *message) (err error) {
	if j.mapped != nil && mark == "" {
		return j.mapped.read(text, j.settings.IDPrefix, m)
	}
	if *m = (message{isOrder: mark == OrdersMark, isItem: mark == ItemsMark, mark: mark}); mark == "" {
		*m = kindOf(text)
	}
	var orderErr, itemErr error
	if m.isOrder {
		if orderErr = m.order.UnmarshalJSON(text); orderErr == nil && j.settings.IDPrefix != "" {
			m.order.ID, orderErr = order.NormalizeID(j.settings.IDPrefix + m.order.ID)
		}
	}
	if m.isItem {
		if itemErr = m.item.UnmarshalJSON(text); itemErr == nil && j.settings.IDPrefix != "" {
			m.item.OrderID, itemErr = order.NormalizeID(j.settings.IDPrefix + m.item.OrderID)
		}
	}
	if err = cmp.Or(orderErr, itemErr); (err != nil || j.settings.Encoding != "") && cell.Garbled(string(text)) {
		return fmt.Errorf("the line %w", cell.ErrGarbled)
	}
	return err
}

func (j *jsonLines) survey(ids *idSet) error {
	if j.stream {
		return nil
	}
	return j.each(func(line int64, text string, m *message, err error) error {
		if errors.Is(err, ErrNoZone) && m.mark == "" {
			return fmt.Errorf("line %d: %w", line, err)
		} else if err != nil {
			return nil
		}
		j.hasOrders, j.hasItems = j.hasOrders || m.isOrder, j.hasItems || m.isItem
		j.contents.addMessage(m)
		if digest := j.itemDigest(text, m); digest != "" {
			ids.add(ids.hash(digest))
		}
		if m.isOrder {
			ids.add(ids.hash(m.order.ID))
		}
		return nil
	})
}

func (j *jsonLines) read(p *pass) error {
	p.streaming = j.stream
	defer func() { p.streaming = false }()
	return j.each(func(line int64, text string, m *message, err error) error {
		row := p.begin(j.name, line, text)
		if err == nil {
			row.Skipped, row.Undated = m.skipped, m.undated != nil
		}
		if err == nil && m.dropped != nil {
			p.warn("time", func() string { return fmt.Sprintf("%v, so the order counts without that time", m.dropped) })
		}
		if err == nil && m.isOrder {
			err = p.addOrder(&m.order, j.stream || p.ids.repeated(m.order.ID), false)
		}
		if row.Err = err; err == nil && m.isItem {
			m.item.LineID = cmp.Or(m.item.LineID, p.lineID(j.itemDigest(text, m)))
			p.addItem(m.item)
		} else if err != nil {
			row.Rejection = j.reject(p, m)
		}
		return p.end()
	})
}
