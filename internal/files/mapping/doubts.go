package mapping

import (
	"slices"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/files/rows"
)

// doubt notes that the table could be meant in another way than it is read.
func (t *table) doubt(q *question) { t.doubts = append(t.doubts, q) }

// doubtResults says which result the table does not give, if some column suggests that it could.
func (m *mapper) doubtResults() {
	if !m.yieldsOrders() && !m.chosen[address] {
		if ways := m.columnWays(address, m.likeliest(address)); len(ways) > 0 || m.first(total) != none {
			m.doubt(ask(ways, "it has no known address, so it gives no address totals").orElse("for those, add --column address=HEADER").followed())
		}
	}
	if !m.has(goodsID) {
		if ways := m.columnWays(goodsID, m.likeliest(goodsID)); len(ways) > 0 && (m.hasCost() || len(m.likeliest(total)) > 0) {
			m.doubt(ask(ways, "it has no known goods, so it gives no max costs").followed())
		}
	} else if !m.hasCost() && !m.chosen[cost] {
		q := ask(m.moneyWays(m.likeliest(total)), "it has goods but no known cost, so it gives no max costs")
		if !m.totalChosen || slices.ContainsFunc(m.likeliest(total), m.linesDiffer) {
			m.doubt(q.orElse("for those, add --column cost=HEADER or --column unit-price=HEADER").followed())
		}
	}
	if m.yieldsOrders() && !m.has(createdAt) {
		m.doubt(&question{ways: m.columnWays(createdAt, m.likeliest(createdAt)), follow: true})
	}
}

// doubtMoney names the unused columns that would give other totals: an amount payable, or else a discount.
func (m *mapper) doubtMoney() {
	counted := m.numbers(m.columns[total])
	if !m.has(total) {
		counted = m.lineCosts()
	}
	payable := slices.DeleteFunc(m.unused(), func(column int) bool {
		name := m.names[column]
		if !mentionsPayable.MatchString(name) && (m.has(total) || !mentionsTotal.MatchString(name)) {
			return true
		}
		_, fits := m.fit(total, column)
		values := m.numbers(column)
		return !fits || always(agreement(values, counted, nil)) || always(agreement(values, m.orderSums(counted), nil))
	})
	if len(payable) > 0 && m.yieldsOrders() && !m.chosen[total] && !m.chosen[cost] && !m.has(discount) {
		column := payable[0]
		ways := []way{when("if it is the order's", m.flag(total, column)), when("if it is the line's", m.flag(cost, column))}
		if m.linesDiffer(column) {
			ways = ways[1:]
		} else if m.linesShare(column) || m.has(total) {
			ways = ways[:1]
		}
		source := "the sum of its lines"
		if m.has(total) {
			source = m.label(m.columns[total])
		}
		m.doubt(ask(ways, "each order's total is %s, and %s is not used, though it differs", source, m.label(column)))
		return
	}
	for _, column := range m.unused() {
		if !m.has(total) && !m.chosen[discount] && mentionsDiscount.MatchString(m.names[column]) &&
			slices.ContainsFunc(m.numbers(column), func(d decimal.Decimal) bool { return !d.IsZero() }) && m.costIsListPrice() {
			m.doubt(ask([]way{when("to take it off each line", m.flag(discount, column))}, "%s looks like a discount, and is not taken off", m.label(column)))
			return
		}
	}
}

// costIsListPrice reports whether the cost is seen to be a price times a count. Any other may be after its discount.
func (m *mapper) costIsListPrice() bool {
	price := m.first(unitPrice, barePrice)
	return !m.has(cost) || price == m.columns[cost] || always(agreement(m.lineCosts(), m.product(price, m.count()), nil))
}

// doubtRows looks for the cause of rows that lack what an order has: ids in merged cells, or a ledger's other entries.
func (m *mapper) doubtRows() {
	money := m.columns[total]
	if m.hasCost() {
		money = max(m.columns[cost], m.columns[unitPrice])
	}
	blank := func(row rows.Row, column int) bool { return column != none && row.At(column).Text == "" }
	negative := func(row rows.Row) bool {
		text := row.At(money).Text
		return text != "" && (text[0] == '-' || text[0] == '(')
	}
	odd := func(row rows.Row) bool {
		noGoods := m.yieldsItems() && row.At(m.columns[goodsID]).Text+row.At(m.goodsName).Text == ""
		return blank(row, m.columns[orderID]) || blank(row, money) && !m.has(goodsID) || noGoods || blank(row, m.columns[address]) && negative(row)
	}
	if !slices.ContainsFunc(m.records, odd) {
		return
	}
	for _, column := range m.unused() {
		if kept, others := m.kinds(column, odd, negative); len(kept) > 0 {
			var flags []flag
			for _, kind := range kept {
				flags = append(flags, flag{"only", m.reference(column) + "=" + kind})
			}
			m.doubt(ask([]way{when("", flags...)}, "rows whose %s is %.40q do not look like orders", m.label(column), others).followed())
			return
		}
	}
	if !m.settings.FillDown && slices.ContainsFunc(m.records, func(row rows.Row) bool { return blank(row, m.columns[orderID]) }) {
		m.doubt(&question{ways: []way{when("if rows with no order id are lines of the order above them", flag{name: "fill-down"})}, follow: true})
	}
}

// kinds splits a column's values into those of orders and the others, if the column says what kind each row is. A Type
// of Order, Payout or Refund does so if no Order row is odd, and every other row is odd or negative.
func (m *mapper) kinds(column int, odd, negative func(rows.Row) bool) (kept, others []string) {
	const mostKinds = 12
	for _, row := range m.records {
		if kind := row.At(column).Text; !odd(row) && !negative(row) && !slices.Contains(kept, kind) {
			if kept = append(kept, kind); len(kept) > mostGuesses || kind == "" || hasDigit(kind) || !printable(kind) {
				return nil, nil
			}
		}
	}
	for _, row := range m.records {
		kind := row.At(column).Text
		if isKept := slices.Contains(kept, kind); isKept && odd(row) || kind == "" || len(others) > mostKinds {
			return nil, nil
		} else if !isKept && !slices.Contains(others, kind) {
			others = append(others, kind)
		}
	}
	return kept, others
}
