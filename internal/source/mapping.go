package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// mapping is a Section, compiled. It is for one goroutine.
type mapping struct {
	*Section
	section tally.Section
	values

	join   string // its name, if it is one
	joined bool   // it is the orders, and they have joins

	orderID, goodsID, lineID, paidAt, updatedAt                 field
	address, currencyCode, createdAt, cost, unitPrice, quantity output
	amounts, labels, references                                 []output
	conditions                                                  []compiledCondition

	where, skip, only, deleted matcher

	// An order's own lines are each found by a finder of their own.
	linesNode  *node
	lines      *mapping
	lineFinder *finder
	dearest    tally.Cells

	idText, keyText []byte
	paidTime        time.Time // of the last message; only files use it
}

func (in *input) compile(t Table, zone *time.Location) *mapping {
	s := t.Section
	m := newMapping(&in.row, s, zone)
	if m.section, m.joined, m.conditions = t.Stored, t.joined, compileConditions(&in.row, t.conditions); t.IsJoin() {
		m.join = t.Name
	}
	for _, mention := range s.mentions() {
		in.watch(mention)
	}
	for _, section := range slices.Sorted(maps.Keys(t.references)) {
		m.references = append(m.references, newOutput(&in.row, "by", tally.Reference(section), t.references[section], zone))
		in.watch(pathsOf(t.references[section]))
	}
	for _, c := range t.conditions {
		for key := range c.match {
			if !c.ofOrder {
				in.watch(PathsOf(key))
			}
		}
	}
	if s.Lines != nil {
		m.linesNode, m.lineFinder = in.row.add(s.Lines.Path), new(finder)
		m.lines = newMapping(m.lineFinder, s.Lines, zone)
		in.watch([]string{s.Lines.Path})
	}
	return m
}

// mentions lists the paths of each field and each condition.
func (s *Section) mentions() (all [][]string) {
	for _, fields := range []map[string][]Ref{s.Fields, s.Labels, s.Amounts} {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			var paths []string
			for _, ref := range fields[name] {
				if ref.Path != "" {
					paths = append(paths, ref.Path)
				}
				for _, part := range ref.Parts {
					all = append(all, []string{part})
				}
				for _, term := range slices.Concat(ref.Add, ref.Subtract) {
					all = append(all, pathsOf(term))
				}
			}
			if paths != nil {
				all = append(all, paths)
			}
		}
	}
	for _, match := range []Match{s.Where, s.Skip, s.Deleted} {
		for _, key := range slices.Sorted(maps.Keys(match)) {
			all = append(all, PathsOf(key))
		}
	}
	return all
}

func newMapping(f *finder, s *Section, zone *time.Location) *mapping {
	m := &mapping{Section: s}
	for name, into := range map[string]*field{"order-id": &m.orderID, "goods-id": &m.goodsID, "line-id": &m.lineID, "paid-at": &m.paidAt, "updated-at": &m.updatedAt} {
		*into = newField(f, name, s.Fields[name], zone)
	}
	compile := func(name string, cell tally.Field, required bool) output {
		o := newOutput(f, name, cell, s.Fields[name], zone)
		o.required = required
		return o
	}
	m.address, m.currencyCode = compile("address", tally.Address, false), compile("currency", tally.Currency, false)
	m.createdAt, m.cost = compile("created-at", tally.CreatedAt, false), compile("cost", tally.Cost, true)
	m.unitPrice, m.quantity = compile("unit-price", "", true), compile("quantity", tally.Quantity, s.Fields["cost"] == nil)
	for _, name := range []string{"total", "paid", "refund"} {
		if s.Fields[name] != nil {
			m.amounts = append(m.amounts, compile(name, tally.AmountField(name), name == "total"))
		}
	}
	m.amounts, m.labels = append(m.amounts, newOutputs(f, s.Amounts, tally.Amount, zone)...), newOutputs(f, s.Labels, tally.Label, zone)
	m.where, m.skip, m.only, m.deleted = newMatcher(f, s.Where), newMatcher(f, s.Skip), newMatcher(f, s.Only), newMatcher(f, s.Deleted)
	return m
}

// readSection fills in a section's row, and reports whether the message concerns that section.
func (r *Reader) readSection(ctx context.Context, m *mapping, does action, row *tally.Row, logged *lifecycle.Message) (concerns bool, err error) {
	m.reset("")
	if does <= inserts && m.deleted.any(nil) {
		does = deletes
	}
	switch {
	case does >= deletes:
		return true, r.readDelete(ctx, m, does, row)
	case m.only != nil && !m.only.any(nil):
		return false, nil
	case m.section == tally.Head:
		err = r.readOrder(m, row)
	case m.skips(nil):
		row.Deleted, row.UpdatedAt, err = true, m.updated(), m.err
		if m.section == tally.Items {
			return false, err
		}
	case m.join != "":
		err = r.readJoined(m, row)
	default:
		err = r.readItem(m, row)
	}
	if err == nil && (row.Logged || m.join != "") {
		err = r.readKey(ctx, m, does, row, logged)
	}
	if err != nil {
		return true, err
	}
	return true, r.admit(m.currency, row.UpdatedAt)
}

// skips reports whether a version does not count. It sets unknown, unless that is nil, if a value was left out.
func (m *mapping) skips(unknown *bool) bool { return m.skip.any(unknown) || !m.where.all(unknown) }

func (r *Reader) readOrder(m *mapping, row *tally.Row) error {
	m.idText = m.appendID(m.idText[:0], &m.orderID, orderIDs)
	if row.OrderID, row.UpdatedAt = m.idText, m.updated(); m.err != nil {
		return m.err
	}
	if m.joined {
		m.cells = m.cells.WithValue(tally.Joined, nil)
	}
	r.readValues(m)
	m.readLines(r.rules.AllLines)
	err := r.readTimes(m)

	var unknown bool
	switch skips := m.skips(&unknown); {
	case skips && err != nil && !lifecycle.Stops(err): // nothing of it counts, so a draft's gaps must not leave the last version counting
		row.Deleted, row.Repeated, m.cells, err = true, true, m.cells[:0].WithSkip(), nil
	case skips:
		m.cells = m.cells.WithSkip()
	case unknown:
		m.leaveOut(tally.Skip)
	}
	row.Cells = m.cells
	return err
}

// readValues adds the cells that an order and its joined rows have in common, but for times.
func (r *Reader) readValues(m *mapping) {
	m.addText(&m.address, addresses)
	r.readCurrency(m)
	m.addOwn()
	for i := range m.references {
		m.addReference(&m.references[i])
	}
	for i := range m.conditions {
		m.addOutcome(&m.conditions[i])
	}
}

// addOwn adds the amounts and the labels.
func (m *mapping) addOwn() {
	for i := range m.amounts {
		m.addAmount(&m.amounts[i])
	}
	for i := range m.labels {
		m.addText(&m.labels[i], labels)
	}
}

// readTimes adds the times that decide no money. It returns the error of the fields before them, or else
// why the pipeline refuses the created time.
func (r *Reader) readTimes(m *mapping) error {
	err := m.err
	m.err, m.zoneless = nil, false
	if created := m.looseTime(&m.createdAt.field, tally.CreatedAt); !created.IsZero() {
		rank, _ := m.rank(&m.createdAt)
		m.cells = m.cells.WithRank(rank).WithTime(tally.CreatedAt, created)
	}
	r.gaps.undated, r.gaps.zonelessCreated = cmp.Or(r.gaps.undated, m.err), r.gaps.zonelessCreated || m.zoneless
	err = cmp.Or(err, r.rules.Calendar.AdmitCreated(m.err, m.zoneless))
	if r.wholeRecords {
		m.paidTime = m.looseTime(&m.paidAt, "")
	}
	r.dropped = cmp.Or(r.dropped, m.err)
	return err
}

// readJoined reads a row of a join. One that names no order is as if it were not there.
func (r *Reader) readJoined(m *mapping, row *tally.Row) error {
	if m.section < tally.FirstLookup {
		m.idText = m.appendID(m.idText[:0], &m.orderID, orderIDs)
		if _, blank := errors.AsType[*missingError](m.err); blank && m.orderID.given() {
			row.Deleted = true
			return nil
		}
		row.OrderID = m.idText
	}
	r.readValues(m)
	var unknown bool
	if m.skips(&unknown); unknown {
		m.leaveOut(tally.Skip)
	}
	err := r.readTimes(m)
	row.Cells = m.cells
	return err
}

// updated takes the first moment of year 1, which some systems write for "never", for a time and not for none.
func (m *mapping) updated() time.Time {
	t := m.time(&m.updatedAt, "")
	if !t.IsZero() {
		if year := t.UTC().Year(); year < 0 || year > 9999 {
			m.wrong(&m.updatedAt, &m.updatedAt.places[0], "is beyond the calendar: check its unit")
		}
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

func (r *Reader) readCurrency(m *mapping) {
	if text := m.text(&m.currencyCode.field, tally.Currency); len(text) > 0 {
		if string(text) != m.lastCurrency.text {
			code, err := order.NormalizeCurrency(string(text))
			if err != nil {
				m.fail(err)
				return
			}
			m.lastCurrency.text, m.lastCurrency.code = string(text), r.rules.Resolve(code)
		}
		m.currency = m.lastCurrency.code
		if m.currency != "" {
			rank, _ := m.rank(&m.currencyCode)
			m.cells = m.cells.WithRank(rank).WithText(tally.Currency, m.currency)
		}
	}
}

// readLines adds an order's own lines, or only the dearest.
func (m *mapping) readLines(all bool) {
	if m.lines == nil || m.linesNode.Null() || m.err != nil {
		return
	}
	array, _ := m.linesNode.Text(nil) // a json column holds them as text
	if isUnavailable(array) {
		m.leaveOut(tally.Line)
		return
	}
	s, l := jsonscan.New(array), m.lines
	m.lineFinder.encoding = m.orderID.finder.encoding
	if m.dearest = m.dearest[:0]; !s.Enter('[') {
		m.fail(fmt.Errorf("the lines at %s are not an array", l.Path))
		return
	}
	const besideCells = len(`{"goodsId":"","cost":""},`)
	for i, count, size := 0, 0, 0; s.Element(); i++ {
		l.reset(m.currency)
		if l.fail(m.lineFinder.findNext(&s, array)); l.err == nil && l.skips(nil) {
			continue
		}
		l.readLine(false)
		if count, size = count+1, size+len(l.cells)+besideCells; count > order.MaxLines || size > order.MaxLinesBytes {
			l.fail(fmt.Errorf("an order may have at most %d lines, of %d bytes in all", order.MaxLines, order.MaxLinesBytes))
		}
		switch {
		case l.err != nil:
			m.fail(fmt.Errorf("%s[%d]: %w", l.Path, i, l.err))
			return
		case all:
			m.cells = m.cells.WithValue(tally.Line, l.cells)
		case tally.Dearer(l.cells, m.dearest):
			m.dearest = append(m.dearest[:0], l.cells...)
		}
	}
	if len(m.dearest) > 0 {
		m.cells = m.cells.WithValue(tally.Line, m.dearest)
	}
	if err := s.Finish(); err != nil {
		m.fail(fmt.Errorf("the text of %s %w", l.Path, err))
	}
}

// readLine adds a line's cells. Only a row of a table has an earlier version to keep a value from.
func (m *mapping) readLine(isRow bool) {
	var goods, cost tally.Field
	if isRow {
		goods, cost = tally.GoodsID, tally.Cost
	}
	if id := m.appendIDOrKeep(m.idRoom[:0], &m.goodsID, goodsIDs, goods); len(id) > 0 {
		m.cells = m.cells.WithValue(tally.GoodsID, id)
	}
	quantity := m.money(&m.quantity, "")
	var a order.Amount
	if m.cost.places != nil {
		a = m.money(&m.cost, cost)
	} else if a = m.money(&m.unitPrice, "").Mul(quantity); a.Validate() != nil {
		m.fail(fmt.Errorf("cost %.60q %w", a, a.Validate()))
	}
	m.cells = m.cells.WithAmount(tally.Cost, a).WithAmount(tally.Quantity, quantity)
	m.addOwn()
}

func (r *Reader) readItem(m *mapping, row *tally.Row) error {
	r.readCurrency(m)
	m.readLine(row.Logged)
	if r.rules.AllLines && m.lineID.places != nil {
		m.cells = m.cells.WithValue(tally.LineID, m.appendID(m.idRoom[:0], &m.lineID, orderIDs))
	}
	m.idText = m.appendID(m.idText[:0], &m.orderID, orderIDs)
	row.OrderID, row.UpdatedAt, row.Cells = m.idText, m.updated(), m.cells
	return m.err
}
