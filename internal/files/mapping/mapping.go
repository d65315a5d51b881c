package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/files/rows"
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
	unsure      int
	pieces      int  // the quantity, even where the cost does not need it
	addressless bool // it holds orders though it has no address
}

func (m *mapping) has(f field) bool   { return m.columns[f] != none }
func (m *mapping) hasCost() bool      { return m.has(cost) || m.has(unitPrice) }
func (m *mapping) yieldsItems() bool  { return m.has(goodsID) && m.hasCost() }
func (m *mapping) yieldsOrders() bool { return m.has(address) || m.addressless }
func (m *mapping) sumsLines() bool    { return m.yieldsOrders() && !m.has(total) }

func (m *mapping) holdsWholeOrders() bool { return m.yieldsOrders() && m.yieldsItems() }

// mapper chooses a table's columns, and keeps the first problem.
type mapper struct {
	*table
	candidates [fieldCount][]candidate
	chosen     [fieldCount]bool // by the user
	tie        *question        // the first

	names []string // the headers, as headerName spells them
	// What the sample shows: its records, the place of the first one of each record's order, and the columns' numbers.
	records      []rows.Row
	firstOfOrder []int
	parsed       map[int][]decimal.Decimal
}

type candidate struct{ column, rank, filled int }

func (t *table) mapColumns() error {
	m := mapper{table: t, parsed: map[int][]decimal.Decimal{}}
	for _, header := range t.headers {
		m.names = append(m.names, headerName(header))
	}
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
	t.addressless = !t.has(address) && t.settings.Purpose.By != nil && (t.settings.itemsMakeOrders || !t.has(goodsID))
	m.pickMoney()
	m.findOwn()
	m.pick(currency, currency)
	for _, f := range []field{total, paid, refund, createdAt, paidAt, updatedAt} {
		if t.yieldsOrders() {
			m.pick(f, f)
		} else {
			t.columns[f] = none
		}
	}
	m.findRecords()
	return m.verdict()
}

// findRecords picks the sample's rows that would be read, and groups them by order.
func (m *mapper) findRecords() {
	firsts := map[string]int{}
	for _, row := range m.body() {
		if isRemark(&row) || m.checkShape(&row) != nil || m.filtered(&row).byFlag || m.has(orderID) && m.classify(&row).skipped != "" {
			continue
		}
		id := row.At(m.columns[orderID]).Text
		if _, seen := firsts[id]; !seen || id == "" {
			firsts[id] = len(m.records)
		}
		m.records, m.firstOfOrder = append(m.records, row), append(m.firstOfOrder, firsts[id])
	}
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
	lineitems := slices.ContainsFunc(m.names, func(name string) bool { return strings.HasPrefix(name, "lineitem") })
	for column, name := range m.names {
		if name == "name" && lineitems {
			name = lineitemName
		}
		meant, known := meanings[name]
		if !known && mentionsQuantity.MatchString(name) {
			meant, known = meaning{field: likeQuantity}, true
		}
		if m.header.Line == 0 && column < len(byPosition) {
			meant, known = meaning{field: byPosition[column]}, true
		}
		if !known || slices.Contains(m.columns[:], column) {
			continue
		}
		c := candidate{column: column, rank: meant.rank}
		for _, row := range m.body() {
			if row.At(column).Text != "" && !m.filtered(&row).byFlag {
				c.filled++
			}
		}
		m.candidates[meant.field] = append(m.candidates[meant.field], c)
	}
}

// pick gives a field the best of the candidates of some kinds, unless it has a column.
//
// For the address among Address (filled in 3 rows of 100), State and City (both full): Address has the best name, but
// is filled less than half as often as the fullest, so it loses with a warning. State and City are then equally good,
// which is a tie for the user to settle.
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
	slices.SortStableFunc(all, func(a, b candidate) int { return a.rank - b.rank })
	sparse := func(c candidate) bool { return 2*c.filled < fullest }
	named := all[max(0, slices.IndexFunc(all, sparse))] // the best of those that lose, if any do
	all = slices.DeleteFunc(all, sparse)
	m.columns[f] = all[0].column
	isMoney := slices.Contains(amountFields, f)
	if sparse(named) && f != goodsID && (named.rank < all[0].rank || named.rank == all[0].rank && named.filled > 0 && isMoney) {
		state, ways := "empty", []way(nil)
		if named.filled > 0 {
			state, ways = "mostly blank", []way{when("if that is wrong", m.flag(f, named.column))}
		}
		m.doubt(ask(ways, "%s is %s, so %s is taken for the %s", m.label(named.column), state, m.label(all[0].column), f))
	}
	var ways []way
	for _, c := range all {
		if c.rank == all[0].rank {
			ways = append(ways, when(fmt.Sprintf("if the %s is %s, column %d", f, m.label(c.column), c.column+1), m.flag(f, c.column)))
		}
	}
	if len(ways) > 1 {
		for i := range ways {
			if !isMoney { // the money is the same, so one can be proposed
				ways[i].when = ""
			}
		}
		m.tie = cmp.Or(m.tie, ask(ways, "%d columns could be the %s", len(ways), f).orElse("choose one with --column "+f.String()+"=HEADER"))
	} else if f == goodsID && len(all) > 1 {
		m.goodsName = all[1].column
	}
}

// first returns the first column that could hold one of some kinds.
func (m *mapper) first(kinds ...field) int {
	for _, kind := range kinds {
		if len(m.candidates[kind]) > 0 {
			return m.candidates[kind][0].column
		}
	}
	return none
}

// pickMoney decides what the money columns mean. The same header differs by its company:
//
//	Order, Address, Amount              total=Amount: with no goods, any amount is the order's
//	Order, SKU, Amount                  cost=Amount
//	Order, SKU, Unit price, Qty         unit-price and quantity, whose product is the cost
//	Order, SKU, Unit price, Qty, Cost   cost=Cost, which needs no product
//	Order, SKU, Price, Qty              cost=Price, but unsure: the survey stops at a Qty other than 1
func (m *mapper) pickMoney() {
	if !m.has(goodsID) {
		// With no sign of order lines, any amount is the order's.
		if m.pick(total, total); !m.hasCost() {
			if m.pick(total, bareAmount); len(m.candidates[quantity])+len(m.candidates[likeQuantity]) == 0 && !m.has(quantity) {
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
			if m.unsure = m.columns[quantity]; !m.has(quantity) && !m.chosen[quantity] {
				m.unsure = m.first(likeQuantity)
			}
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
	missing := func(f field, ways []way, otherwise string) error {
		return ask(ways, "%w is known as the %s", errMissing, f).orElse("add --column " + f.String() + "=HEADER" + otherwise)
	}
	guesses := func(f field) []way { return m.columnWays(f, m.likeliest(f)) }
	switch {
	case !m.has(orderID):
		return missing(orderID, guesses(orderID), "")
	case !m.yieldsOrders() && !m.has(goodsID):
		return missing(address, append(guesses(address), guesses(goodsID)...), " for orders, or --column goods-id=HEADER for items")
	case !m.has(total) && !m.hasCost() && m.has(goodsID):
		return missing(cost, m.moneyWays(m.likeliest(total)), ", or --column unit-price=HEADER with a quantity")
	case !m.has(total) && !m.hasCost():
		return missing(total, m.moneyWays(m.likeliest(total)), "")
	case m.tie != nil:
		return m.tie
	case m.has(unitPrice) && !m.has(quantity):
		return missing(quantity, append(m.columnWays(quantity, m.likeCounts()), when("if each row is one piece", m.flag(cost, m.columns[unitPrice]))), "")
	case m.has(discount) && !m.hasCost():
		return errors.New("a discount is taken off a line's cost, and no column is read as one: give the lines' amounts with --column cost=HEADER and --column total=none")
	}
	if err := m.weighCost(); err != nil {
		return err
	}
	m.weighTotal()
	if m.has(discount) && m.has(total) {
		m.doubt(ask(nil, "the discount is taken off the lines' costs, and %s counts as it stands", m.label(m.columns[total])))
	}
	m.doubtRows()
	m.doubtResults()
	m.doubtMoney()
	return nil
}
