package records

import (
	"github.com/ordertally/ordertally/pkg/order"
)

// refunds is the rows of an order id whose total is negative. They belong to the sale of that id, and are no versions of it.
type refunds struct {
	total, paid, refund order.Amount
	last                order.Amount // the total of the last
	first               int64        // the line of the first
}

func isNegative(a order.Amount) bool { return a.Cmp(order.Amount{}) < 0 }

// isRefund is false where lines are added up, since a negative line needs no rule.
func (t *table) isRefund(l *line) bool { return !t.SumsLines() && isNegative(l.order.Total) }

// addRefund counts a total once that the lines of one refund repeat.
func (g *group) addRefund(line int64, o *order.Order, ofLines bool) {
	if g.refunds == nil {
		g.refunds = &refunds{first: line}
	}
	r := g.refunds
	if ofLines && o.Total.Cmp(r.last) == 0 {
		return
	}
	r.total, r.refund, r.last = r.total.Add(o.Total), r.refund.Add(o.Refund), o.Total
	if isNegative(o.Paid) {
		r.paid = r.paid.Add(o.Paid)
	}
}

// takeOff changes a sale by its refunds, which may be nil. With allMoney it changes the paid and refunded amounts too.
func (r *refunds) takeOff(sale *order.Order, allMoney bool) {
	if r == nil {
		return
	}
	if sale.Total = sale.Total.Add(r.total); allMoney {
		sale.Paid = sale.Paid.Add(r.paid)
	}
	if allMoney && sale.Refund.IsZero() { // otherwise the sale's row states them already
		sale.Refund = r.refund
	}
}
