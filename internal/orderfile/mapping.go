package orderfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const none = -1

// errMissing marks a table that lacks a field, as a workbook's other sheets do.
var errMissing = errors.New("no column")

// mapping says which column holds each field.
type mapping struct {
	columns [bareAmount]int
	// goodsName stands in where the goods id is blank.
	goodsName int
	// unsure is the quantity beside a bare price, which is the cost only as long as every quantity is 1.
	unsure int
}

func (m *mapping) has(f field) bool   { return m.columns[f] != none }
func (m *mapping) hasCost() bool      { return m.has(cost) || m.has(unitPrice) }
func (m *mapping) yieldsItems() bool  { return m.has(goodsID) && m.hasCost() }
func (m *mapping) yieldsOrders() bool { return m.has(address) }
func (m *mapping) sumsLines() bool    { return m.has(address) && !m.has(total) }

// mapper chooses a table's columns, and keeps the first problem.
type mapper struct {
	*table
	candidates [fieldCount][]candidate
	chosen     [fieldCount]bool // by the user
	err        error
}

type candidate struct{ column, rank, filled int }

func (t *table) mapColumns() error {
	m := mapper{table: t}
	t.goodsName, t.unsure = none, none
	for f := range bareAmount {
		t.columns[f] = none
		if choice := t.settings.columns[f]; choice != nil {
			t.columns[f] = t.find(choice)
			if t.columns[f] == none && (choice.column == "" || strings.EqualFold(choice.column, "none")) {
				choice.found, m.chosen[f] = true, true
			}
			m.chosen[f] = m.chosen[f] || t.has(f)
		}
	}
	t.totalChosen = m.chosen[total]
	m.gather()
	m.pick(orderID, orderID)
	m.pick(goodsID, goodsID)
	m.pick(address, address)
	m.pickMoney()
	m.pick(currency, currency)
	for _, f := range []field{total, paid, refund, createdAt, paidAt, updatedAt} {
		if t.yieldsOrders() {
			m.pick(f, f)
		} else {
			t.columns[f] = none
		}
	}
	return m.verdict()
}

// find returns the column that the user has named by its header or its number.
func (t *table) find(c *choice) int {
	index := none
	for _, same := range []func(header string) bool{
		func(header string) bool { return header == c.column },
		func(header string) bool {
			return headerName(header) == headerName(c.column) && headerName(header) != ""
		},
	} {
		if index == none && c.column != "" {
			index = slices.IndexFunc(t.headers, same)
		}
	}
	if number, err := strconv.Atoi(c.column); index == none && err == nil && number >= 1 && number <= len(t.headers) {
		index = number - 1
	}
	c.found = c.found || index != none
	return index
}

// gather lists the columns that could hold each field, leaving out those that the user has given another meaning.
func (m *mapper) gather() {
	byPosition, _ := m.byPosition()
	lineitems := slices.ContainsFunc(m.headers, func(h string) bool { return strings.HasPrefix(headerName(h), "lineitem") })
	for column, header := range m.headers {
		name := headerName(header)
		if name == "name" && lineitems {
			name = lineitemName
		}
		meant, known := meanings[name]
		if m.header.Line == 0 && column < len(byPosition) {
			meant, known = meaning{field: byPosition[column]}, true
		}
		if !known || slices.Contains(m.columns[:], column) {
			continue
		}
		c := candidate{column: column, rank: meant.rank}
		for _, row := range m.body() {
			if row.At(column).Text != "" {
				c.filled++
			}
		}
		m.candidates[meant.field] = append(m.candidates[meant.field], c)
	}
}

// pick gives a field the best of the candidates of some kinds, unless it has a column.
func (m *mapper) pick(f field, kinds ...field) {
	var all []candidate
	fullest := 0
	for _, kind := range kinds {
		for _, c := range m.candidates[kind] {
			all, fullest = append(all, c), max(fullest, c.filled)
		}
	}
	if m.chosen[f] || m.has(f) || len(all) == 0 {
		return
	}
	all = slices.DeleteFunc(all, func(c candidate) bool { return 2*c.filled < fullest })
	slices.SortStableFunc(all, func(a, b candidate) int { return a.rank - b.rank })
	m.columns[f] = all[0].column
	var flags []string
	for _, c := range all {
		if c.rank == all[0].rank {
			flags = append(flags, m.flag(f, c.column))
		}
	}
	if len(flags) > 1 && m.err == nil {
		m.err = fmt.Errorf("%d columns could be the %s: add one of %s. %s", len(flags), f, strings.Join(flags, ", "), m.listHeaders())
	} else if f == goodsID && len(all) > 1 {
		m.goodsName = all[1].column
	}
}

func (m *mapper) pickMoney() {
	if !m.has(goodsID) {
		// With no sign of order lines, any amount is the order's.
		if m.pick(total, total); !m.hasCost() {
			if m.pick(total, bareAmount); len(m.candidates[quantity]) == 0 && !m.has(quantity) {
				m.pick(total, barePrice, cost)
			}
		}
		if m.has(total) {
			m.columns[cost], m.columns[unitPrice], m.columns[quantity] = none, none, none
			return
		}
	}
	if !m.has(unitPrice) && !m.has(quantity) {
		m.pick(cost, cost, bareAmount)
	}
	if !m.has(cost) {
		if m.pick(unitPrice, unitPrice); m.chosen[quantity] && m.has(quantity) {
			m.pick(unitPrice, barePrice)
		}
		if m.pick(quantity, quantity); !m.has(unitPrice) {
			m.pick(cost, barePrice)
			m.pick(cost, cost, bareAmount)
			m.unsure = m.columns[quantity]
		}
	}
	if m.has(cost) || !m.has(unitPrice) {
		m.columns[unitPrice], m.columns[quantity] = none, none
	}
	if !m.has(cost) {
		m.unsure = none
	}
}

func (m *mapper) verdict() error {
	missing := func(f field, otherwise string) error {
		return fmt.Errorf("%w is known as the %s: add --column %[2]s=HEADER%s. %s", errMissing, f, otherwise, m.listHeaders())
	}
	switch {
	case !m.has(orderID):
		return missing(orderID, "")
	case !m.has(address) && !m.has(goodsID):
		return missing(address, " for orders, or --column goods-id=HEADER for items")
	case !m.has(total) && !m.hasCost() && m.has(goodsID):
		return missing(cost, ", or --column unit-price=HEADER with a quantity")
	case !m.has(total) && !m.hasCost():
		return missing(total, "")
	case m.err == nil && m.has(unitPrice) && !m.has(quantity):
		return missing(quantity, ", or "+m.flag(cost, m.columns[unitPrice])+" if each row is one piece")
	}
	return m.err
}

var shellWord = regexp.MustCompile(`^[\pL\pN_=.-]+$`)

// flag returns the flag that gives a field a column, ready to be pasted into a shell.
func (t *table) flag(f field, column int) string {
	header := t.headers[column]
	pair := f.String() + "=" + header
	switch {
	case header == "" || slices.Index(t.headers, header) != column || slices.Contains(t.headers[column+1:], header) || strconv.Quote(header) != `"`+header+`"` || strings.Contains(header, "'"):
		return fmt.Sprintf("--column %s=%d", f, column+1)
	case shellWord.MatchString(pair):
		return "--column " + pair
	}
	return "--column '" + pair + "'"
}

func (t *table) label(column int) string {
	if t.headers[column] == "" {
		return "column " + strconv.Itoa(column+1)
	}
	return fmt.Sprintf("%.60q", t.headers[column])
}

func (t *table) listHeaders() string {
	if t.header.Line == 0 {
		return "There is no header, so give columns by number; the first row is " + t.firstRow
	}
	var labels []string
	for column := range min(len(t.headers), 200) {
		labels = append(labels, t.label(column))
	}
	return "The headers are " + strings.Join(labels, ", ")
}

// describe says what the table yields, and from which columns.
func (t *table) describe() string {
	var parts []string
	for f := range bareAmount {
		if t.has(f) {
			part := f.String() + "=" + t.label(t.columns[f])
			if f == goodsID && t.goodsName != none {
				part += " (or " + t.label(t.goodsName) + " where blank)"
			} else if t.marks[f] == ',' {
				part += " (decimal comma)"
			}
			if (f == paid || f == refund) && t.perLine[f-paid] {
				part += " (added up over the lines)"
			}
			parts = append(parts, part)
		} else if f == total && t.sumsLines() {
			parts = append(parts, "total=the sum of the lines")
		}
	}
	kind := "orders and items"
	if !t.yieldsItems() {
		kind = "orders"
	} else if !t.yieldsOrders() {
		kind = "items"
	}
	return kind + ": " + strings.Join(parts, ", ")
}
