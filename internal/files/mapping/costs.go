package mapping

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/field"
)

// These parts of headers only raise questions. No column is read, or proposed, because of them.
var (
	mentionsLine     = regexp.MustCompile(`total|line|sales|revenue|extended|gesamt|小计|总|销售|成交`)
	mentionsTotal    = regexp.MustCompile(`total|payable|owed|due$|topay|应付|应收|总额|总金额`)
	mentionsDiscount = regexp.MustCompile(`discount|coupon|voucher|rebate|promo|rabat|remise|réduction|descuento|desconto|cupom|sconto|korting|` +
		`скидк|indirim|diskon|sleva|giảm|ส่วนลด|折扣|优惠|優惠|割引|値引|할인`)
	mentionsCharge = regexp.MustCompile(mentionsDiscount.String() +
		`|^(total|order|item|line|unit|price|sales)*(tax|vat|gst|shipping|freight|postage)|(^|[^f])fees?(amount|total)?$|commission|refund|profit|balance|weight` +
		`|^(montant|total)?(tva|frais)|mwst|steuer|gebühr|versand|^iva|税额|税费|运费|邮费|手续费|佣金|退款`)
	mentionsLabel = regexp.MustCompile(`(id|no|nr|number|code|zip|phone|status|statut|type|号|状态)$|e?mail|^ip`)
)

// weighCost holds the column that was taken for the cost by its name to the numbers around it.
func (m *mapper) weighCost() *Question {
	if !m.Has(field.Cost) || m.chosen[field.Cost] {
		return nil
	}
	amount, count := m.At[field.Cost], m.count()
	meant, _ := field.Of(m.names[amount])
	if price := m.first(field.UnitPrice, field.BarePrice); price != None && price != amount {
		return m.checkCost(amount, price, m.first(field.Quantity), meant.Field == field.BareAmount)
	}
	if !m.several(count) || meant.Field != field.BarePrice && mentionsLine.MatchString(m.names[amount]) {
		return nil
	}
	switch proven := m.proven(amount, count); {
	case proven == perPiece:
		m.At[field.Cost], m.At[field.UnitPrice], m.At[field.Quantity], m.Unsure = None, amount, count, None
	case proven == perLine:
		m.Unsure = None
	case meant.Field == field.BarePrice: // the survey asks
	case m.suggested(amount, count) == perPiece:
		return m.PieceOrLine(fmt.Errorf("%s is the same for the same goods whatever the quantity", m.Label(amount)), amount, count)
	case m.suggested(amount, count) == unknown:
		return m.PieceOrLine(fmt.Errorf("nothing shows whether %s is the price of one piece or of the whole line", m.Label(amount)), amount, count)
	}
	return nil
}

// checkCost holds a column that is only named Cost or Amount to the price beside it. Where they mostly differ it may
// be what the shop paid, a count of pieces or the order's total. Beside a quantity, an Amount is the line's after discounts.
func (m *mapper) checkCost(amount, price, count int, bare bool) *Question {
	if hits, misses := agreement(m.numbers(amount), m.product(price, count), nil); hits >= misses || m.names[amount] != "cost" && (!bare || count != None) {
		return nil
	}
	q := Ask(fmt.Errorf("%s mostly does not follow from %s", m.Label(amount), m.Label(price)), If("it is what the line was sold for", m.Flag(field.Cost, amount)))
	if count != None {
		q.Answers = append(q.Answers, If("the price times the quantity is", m.Flag(field.UnitPrice, price)))
	} else {
		q.Answers = append(q.Answers, If("the price is", m.Flag(field.Cost, price)), If("it is a count of pieces", m.Flag(field.UnitPrice, price), m.Flag(field.Quantity, amount)))
	}
	return q
}

// weighTotal drops a total that is each line's own: in an order of tea at 5 and a cup at 7, Total reads 5 and 7. Where
// the lines are added up, it looks for the columns that say that the total is another.
func (m *mapper) weighTotal() *Question {
	total, costChosen := m.At[field.Total], m.chosen[field.Cost] && m.Has(field.Cost) || m.chosen[field.UnitPrice] && m.Has(field.UnitPrice)
	if total != None && !m.chosen[field.Total] && m.YieldsItems() && !m.HasVersions && !m.Has(field.UpdatedAt) &&
		m.linesDiffer(total) && m.linesDiffer(m.At[field.GoodsID]) && always(agreement(m.numbers(total), m.lineCosts(), nil)) {
		if !costChosen && !m.Has(field.Discount) {
			m.At[field.Cost], m.At[field.UnitPrice], m.At[field.Quantity], m.Unsure = total, None, None, None
		}
		m.At[field.Total] = None
	}
	if !m.SumsLines() || m.chosen[field.Discount] {
		return nil
	}
	costs, price := m.lineCosts(), m.first(field.UnitPrice, field.BarePrice)
	isListPrice := !m.Has(field.Cost) || price == m.At[field.Cost] || always(agreement(costs, m.product(price, m.count()), nil))
	for _, column := range m.others() {
		name, values := m.names[column], m.numbers(column)
		switch {
		case mentionsLabel.MatchString(name) || mentionsQuantity.MatchString(name):
		case mentionsDiscount.MatchString(name):
			// A column such as "Price after discount" counts too: it shows that there is one.
			if isListPrice {
				m.Discounts = append(m.Discounts, column)
			}
		case costChosen || m.chosen[field.Total] || !mentionsTotal.MatchString(name) || mentionsCharge.MatchString(name):
		case slices.ContainsFunc(values, decimal.Decimal.IsPositive) && !always(agreement(values, costs, nil)) && !always(agreement(values, m.orderSums(costs), nil)):
			return Ask(fmt.Errorf("each order's total would be the sum of its lines, but %s differs from that", m.Label(column)),
				If("it is the order's total", m.Flag(field.Total, column)), If("it is the line's money", m.Flag(field.Cost, column)),
				If("it is neither: add up the lines", m.Flag(field.Total, None)))
		}
	}
	return nil
}

// AskDiscount returns the question about one of the Discounts, once a line shows that it is not all 0.
func (m *Mapping) AskDiscount(label string, column int, line int64) *Question {
	return Ask(fmt.Errorf("each order's total would be its prices times their quantities, but %s has a discount (line %d)", label, line),
		If("take it off each line", m.Flag(field.Discount, column)),
		Answer{Text: "another column has the money after the discount", Then: m.WhichMoney(nil, field.Cost, field.Total)},
		If("the prices have it taken off already", m.Flag(field.Discount, None)))
}
