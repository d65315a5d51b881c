package mapping

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/cell"
)

// These parts of headers only rank what is proposed to the user. No column is read because of them.
var (
	stems = map[field]*regexp.Regexp{
		orderID:   regexp.MustCompile(`order|invoice|command|bestell|auftrag|pedido|ordine|factur|rechnung|订单|单号|注文`),
		goodsID:   regexp.MustCompile(`produ|prodot|item|arti[ck]|goods|sku|商品|产品`),
		address:   regexp.MustCompile(`add?res|city|town|state$|countr|provin|regi[oó]|ville|pays|stadt|ort$|land$|ciudad|cidade|citt|地址|省|市|住所`),
		createdAt: regexp.MustCompile(`order|creat|purchas|command|bestell|pedido|ordine|^datum$|^data$|^fecha$|下单|提交`),
		total:     regexp.MustCompile(`total|amount|gross|price|sum|montant|pri[xs]|betrag|preis|import|precio|valor|额|价`),
	}
	mentionsPayable  = regexp.MustCompile(`payable|owed|due$|topay|应付|应收`)
	mentionsLine     = regexp.MustCompile(`total|line|sales|revenue|extended|gesamt|小计|总|销售|成交`)
	mentionsDiscount = regexp.MustCompile(`discount|coupon|rebate|promo|rabat|remise|descuento|desconto|sconto|korting|折扣|优惠`)
	mentionsCharge   = regexp.MustCompile(mentionsDiscount.String() +
		`|^(total|order|item|line|unit|price|sales)*(tax|vat|gst|shipping|freight|postage)|(^|[^f])fees?(amount|total)?$|commission|refund|profit|balance|weight` +
		`|^(montant|total)?(tva|frais)|mwst|steuer|gebühr|versand|^iva|税额|税费|运费|邮费|手续费|佣金|退款`)
	mentionsLabel = regexp.MustCompile(`(id|no|nr|number|code|zip|phone|status|statut|type|号|状态)$`)
)

// mostGuesses is how many columns are proposed for a field.
const mostGuesses = 3

// unused lists the columns that the mapping does not read.
func (m *mapper) unused() (columns []int) {
	for column := range m.headers {
		if !slices.Contains(m.columns[:], column) && column != m.goodsName {
			columns = append(columns, column)
		}
	}
	return columns
}

// cells returns how many of a column's cells are filled, how many of those pass a test, and how many are different.
func (m *mapper) cells(column int, test func(string) bool) (filled, passed, distinct int) {
	seen := map[string]bool{}
	for _, row := range m.records {
		if text := row.At(column).Text; !cell.Absent(text) {
			if filled, seen[text] = filled+1, true; test(text) {
				passed++
			}
		}
	}
	return filled, passed, len(seen)
}

func isDate(text string) bool {
	_, err := cell.ParseStamp(text)
	return err == nil && !isAmount(text)
}

func isFraction(d decimal.Decimal) bool { return !d.IsInteger() }

// likeliest returns the unused columns that could hold a field, the best first. The content must fit. Among those that
// do, a telling header beats the rest, and then comes the content's score.
func (m *mapper) likeliest(f field) []int {
	if m.chosen[f] && f != total {
		return nil
	}
	const named = 10
	scores := map[int]int{}
	var columns []int
	for _, column := range m.unused() {
		if score, fits := m.fit(f, column); fits {
			if stems[f].MatchString(m.names[column]) {
				score += named
			}
			columns, scores[column] = append(columns, column), score
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return scores[b] - scores[a] })
	if len(columns) > 0 && scores[columns[0]] >= named {
		columns = slices.DeleteFunc(columns, func(column int) bool { return scores[column] < named })
	}
	return columns[:min(len(columns), mostGuesses)]
}

// fit judges a column's content for a field. The field total stands for any money that is asked for goods.
func (m *mapper) fit(f field, column int) (score int, fits bool) {
	name := m.names[column]
	meant, known := meanings[name]
	filled, dates, distinct := m.cells(column, isDate)
	if filled == 0 || 2*dates > filled != (f == createdAt) {
		return 0, false
	}
	_, withDigits, _ := m.cells(column, hasDigit)
	values := m.numbers(column)
	points := func(conditions ...bool) int {
		return len(slices.DeleteFunc(conditions, func(c bool) bool { return !c }))
	}
	switch f {
	case orderID:
		return points(column == 0, 4*distinct > filled, mentionsLabel.MatchString(name)),
			!known && withDigits == filled && (distinct > 1 || filled < 5) && !slices.ContainsFunc(values, isFraction) && !mentionsQuantity.MatchString(name) && !stems[total].MatchString(name)
	case address:
		return points(distinct > 1, distinct < filled), !known && values == nil && !m.linesDiffer(column) && !mentionsLabel.MatchString(name) &&
			!stems[goodsID].MatchString(name) && 2*filled > len(slices.Compact(slices.Clone(m.firstOfOrder)))
	case goodsID:
		return points(values == nil), !known && !m.linesShare(column) && !mentionsQuantity.MatchString(name) && !stems[total].MatchString(name) &&
			(stems[f].MatchString(name) || values == nil && m.linesDiffer(column))
	case total:
		count := m.count()
		isLine := column != count && m.several(count) && m.proven(column, count) == perLine
		return points(slices.ContainsFunc(values, isFraction), mentionsTotal.MatchString(name), isLine, isLine, m.linesShare(column)),
			(!known || meant.field != quantity && meant.field != goodsID && meant.field != orderID) && slices.ContainsFunc(values, decimal.Decimal.IsPositive) &&
				column != count && !mentionsCharge.MatchString(name) && !mentionsLabel.MatchString(name)
	}
	return 0, !known && stems[f].MatchString(name)
}

// count returns the column of quantities, if there is one.
func (m *mapper) count() int {
	if m.has(quantity) || m.chosen[quantity] {
		return m.columns[quantity]
	}
	return m.first(quantity, likeQuantity)
}

// likeCounts lists the unused columns of small whole numbers.
func (m *mapper) likeCounts() []int {
	return slices.DeleteFunc(m.unused(), func(column int) bool {
		values := m.numbers(column)
		return !slices.ContainsFunc(values, one.Equal) || slices.ContainsFunc(values, isFraction) ||
			mentionsLabel.MatchString(m.names[column]) || mentionsCharge.MatchString(m.names[column])
	})
}

// multiplied returns the flags that make a column the price of one piece.
func (t *table) multiplied(price, count int) []flag {
	if m, known := meanings[headerName(t.headers[count])]; known && m.field == quantity || t.settings.columns[quantity] != nil {
		return []flag{t.flag(unitPrice, price)}
	}
	return []flag{t.flag(unitPrice, price), t.flag(quantity, count)}
}

func (t *table) pieceOrLine(amount, count int) []way {
	return []way{when("to multiply it by the quantity", t.multiplied(amount, count)...), when("if it covers the line", t.flag(cost, amount))}
}

// moneyWays returns the readings of some columns that their numbers leave open. One that an order's lines share is its
// total. One that differs between them is the line's, and beside a count it may be the price of one piece.
func (m *mapper) moneyWays(columns []int) (ways []way) {
	for n, column := range columns {
		count := m.count()
		if others := slices.DeleteFunc(m.likeCounts(), func(c int) bool { return c == column }); count == none && len(others) > 0 {
			count = others[0]
		}
		asLine, asOrder := when("", m.flag(cost, column)), when("", m.flag(total, column))
		reading := perLine
		if m.several(count) && !m.linesShare(column) {
			if reading = m.proven(column, count); reading == unknown && mentionsLine.MatchString(m.names[column]) {
				reading = perLine
			}
		}
		switch {
		case m.linesShare(column):
			ways = append(ways, asOrder)
		case reading == perPiece:
			ways = append(ways, when("", m.multiplied(column, count)...))
		case reading == unknown && n == 0:
			ways = append(ways, when("if "+m.label(column)+" is the price of one piece", m.multiplied(column, count)...),
				when("if "+m.label(column)+" covers the line", asLine.flags...))
		case m.linesDiffer(column):
			ways = append(ways, asLine)
		case m.has(goodsID):
			ways = append(ways, asLine, asOrder)
		default:
			ways = append(ways, asOrder)
		}
	}
	return slices.DeleteFunc(ways, func(w way) bool { return m.has(total) && strings.HasPrefix(w.flags[0].value, "total=") })
}
