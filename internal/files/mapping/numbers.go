package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
)

var one = decimal.NewFromInt(1)

// reading is what an amount beside a quantity stands for.
type reading int

const (
	unknown reading = iota
	perPiece
	perLine
)

// numbers returns a column's amount in each of the sample's records, 0 where it is blank, or nil if it holds no amounts.
func (m *mapper) numbers(column int) []decimal.Decimal {
	if values, known := m.parsed[column]; known || column == None {
		return values
	}
	m.parsed[column] = nil
	var evidence cell.MarkEvidence
	good, bad := 0, 0
	for _, row := range m.records {
		if text := strings.TrimSuffix(row.At(column).Text, "%"); cell.Absent(text) {
			continue
		} else if cell.IsAmount(text) {
			good++
			evidence.Add(text, row.Line)
		} else if bad++; 10*bad > len(m.records) {
			return nil
		}
	}
	if good <= bad {
		return nil
	}
	mark, _ := evidence.Decide() // the survey asks if it is unclear
	values := make([]decimal.Decimal, len(m.records))
	for i, row := range m.records {
		c := row.At(column)
		amount, _, _ := cell.Amount(strings.TrimSuffix(c.Text, "%"), MarkOf(c, cmp.Or(m.Mark, mark, cell.Point)))
		values[i] = amount.Decimal()
	}
	m.parsed[column] = values
	return values
}

// product returns each record's price times its count. With no count column it is the price.
func (m *mapper) product(price, count int) []decimal.Decimal {
	values, counts := slices.Clone(m.numbers(price)), m.numbers(count)
	for i := range min(len(values), len(counts)) {
		values[i] = values[i].Mul(counts[i])
	}
	return values
}

// lineCosts returns each record's cost as the table is mapped.
func (m *mapper) lineCosts() []decimal.Decimal {
	if m.Has(field.Cost) {
		return m.numbers(m.At[field.Cost])
	}
	return m.product(m.At[field.UnitPrice], m.At[field.Quantity])
}

// orderSums puts the sum of each order's values at its first record, where every export has the order's total.
func (m *mapper) orderSums(values []decimal.Decimal) []decimal.Decimal {
	sums := make([]decimal.Decimal, len(values))
	for i, value := range values {
		sums[m.firstOfOrder[i]] = sums[m.firstOfOrder[i]].Add(value)
	}
	return sums
}

// near allows a hundredth for rounding.
func near(a, b decimal.Decimal) bool { return a.Sub(b).Abs().LessThanOrEqual(a.Abs().Shift(-2)) }

// agreement returns in how many records got is what is wanted, and in how many it is not. Records say nothing where
// want is 0, or where a rival, if there is one, wants the same.
func agreement(got, want, rival []decimal.Decimal) (hits, misses int) {
	for i := range min(len(got), len(want)) {
		switch {
		case want[i].IsZero() || rival != nil && near(want[i], rival[i]):
		case near(got[i], want[i]):
			hits++
		default:
			misses++
		}
	}
	return hits, misses
}

func mostly(hits, misses int) bool { return hits > 4*misses }
func always(hits, misses int) bool { return hits > 0 && misses == 0 }

// proven returns what the other columns prove of an amount beside a count. For an amount of 20 and a count of 3:
//
//	another column has 60                        per piece: that column is the line's cost
//	the order's other line is 35, its total 95   per piece
//	the order's other line is 35, its total 55   per line
//	the amount is 60, another column has 20      per line: that column is the price
//
// Tax and discounts have such pairs of their own, and prove nothing.
func (m *mapper) proven(amount, count int) reading {
	plain, times := m.numbers(amount), m.product(amount, count)
	plainSums, timesSums := m.orderSums(plain), m.orderSums(times)
	for other, name := range m.names {
		if other == amount || other == count || other == m.At[field.OrderID] || other == m.At[field.GoodsID] ||
			mentionsCharge.MatchString(name) || mentionsLabel.MatchString(name) {
			continue
		}
		switch values := m.numbers(other); {
		case values == nil:
		case mostly(agreement(values, times, plain)), mostly(agreement(values, timesSums, plainSums)):
			return perPiece
		case mostly(agreement(plain, m.product(other, count), values)):
			return perLine
		case m.linesShare(other) && mostly(agreement(values, plainSums, timesSums)):
			return perLine
		}
	}
	return unknown
}

// suggested returns what the same goods in other numbers suggest: tea at 20 for two and 20 for three is priced per
// piece, and at 40 and 60 per line. Prices change, so this is no proof.
func (m *mapper) suggested(amount, count int) reading {
	amounts, counts := m.numbers(amount), m.numbers(count)
	last, same, scaled := map[string]int{}, 0, 0
	for i := range min(len(amounts), len(counts)) {
		goods := m.records[i].At(m.At[field.GoodsID]).Text
		if j, again := last[goods]; again && goods != "" && !counts[i].Abs().Equal(counts[j].Abs()) && !amounts[i].IsZero() {
			if amounts[i].Equal(amounts[j]) {
				same++
			} else if near(amounts[i].Mul(counts[j]), amounts[j].Mul(counts[i])) {
				scaled++
			}
		}
		last[goods] = i
	}
	if same > scaled {
		return perPiece
	} else if scaled > same {
		return perLine
	}
	return unknown
}

// several reports whether a count is ever more than 1.
func (m *mapper) several(count int) bool { return slices.ContainsFunc(m.numbers(count), one.LessThan) }

// withinOrders counts the later rows of orders where a column repeats the first row's cell or is blank, and where it differs.
func (m *mapper) withinOrders(column int) (same, differing int) {
	for i, first := range m.firstOfOrder {
		if text := m.records[i].At(column).Text; first == i {
			continue
		} else if text == "" || text == m.records[first].At(column).Text {
			same++
		} else {
			differing++
		}
	}
	return same, differing
}

// linesShare reports whether a column is seen to belong to the order, and linesDiffer whether to the line.
func (m *mapper) linesShare(column int) bool { return mostly(m.withinOrders(column)) }

func (m *mapper) linesDiffer(column int) bool {
	same, differing := m.withinOrders(column)
	return differing > 0 && !mostly(same, differing)
}

// count returns the column of quantities, if there is one.
func (m *mapper) count() int {
	if m.Has(field.Quantity) || m.chosen[field.Quantity] {
		return m.At[field.Quantity]
	}
	return m.first(field.Quantity, field.LikeQuantity)
}
