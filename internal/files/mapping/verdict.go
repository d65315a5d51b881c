package mapping

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/rows"
)

// verdict returns the first thing that must be asked.
func (m *mapper) verdict() error {
	if missing := m.missing(); missing != nil {
		return missing
	} else if m.Has(field.Discount) && !m.HasCost() {
		return errors.New("a discount is taken off a line's cost, and no column is read as one: give the lines' amounts with --column cost=HEADER and --column total=none")
	}
	for _, check := range []func() *Question{m.checkOrderID, m.checkRivals, m.checkKinds, m.weighCost, m.weighTotal} {
		if q := check(); q != nil {
			return q
		}
	}
	if m.Has(field.Discount) && m.Has(field.Total) {
		m.warn("the discount is taken off the lines' costs, and %s counts as it stands", m.Label(m.At[field.Total]))
	}
	m.noteOptional()
	return nil
}

// missing asks for the first field that the table cannot do without. Its advice names the others too, to save a round.
func (m *mapper) missing() *Question {
	var open []*Question
	lack := func(f field.Field) error { return fmt.Errorf("%w is known as the %s", ErrMissing, f) }
	if !m.Has(field.OrderID) {
		open = append(open, m.Which(field.OrderID, lack(field.OrderID), false))
	}
	if !m.YieldsOrders() && !m.YieldsItems() && !m.chosen[field.Address] {
		q := m.Which(field.Address, lack(field.Address), true)
		if open = append(open, q); !m.Has(field.GoodsID) {
			q.forms = append(q.forms, form(field.GoodsID)+", for each order's dearest item")
		}
	} else if !m.YieldsOrders() && !m.Has(field.GoodsID) {
		open = append(open, m.Which(field.GoodsID, lack(field.GoodsID), false))
	}
	switch itemsAlone := !m.YieldsOrders() && m.chosen[field.Address]; {
	case itemsAlone && !m.HasCost():
		open = append(open, m.WhichMoney(lack(field.Cost), field.Cost, field.UnitPrice))
	case !m.Has(field.Total) && !m.HasCost():
		open = append(open, m.WhichMoney(fmt.Errorf("%w is known as the money", ErrMissing), field.Total, field.Cost, field.UnitPrice))
	case m.Has(field.UnitPrice) && !m.Has(field.Quantity):
		open = append(open, m.Which(field.Quantity, lack(field.Quantity), false).Or(If("each row is one piece", m.Flag(field.Cost, m.At[field.UnitPrice]))))
	}
	if open = append(open, m.ties...); len(open) == 0 {
		return nil
	}
	for _, later := range open[1:] {
		open[0].forms = append(open[0].forms, later.forms...)
	}
	return open[0]
}

// noteOptional says which result the table does not give, if a column that is not understood could supply it.
func (m *mapper) noteOptional() {
	spare := slices.ContainsFunc(m.others(), func(column int) bool { _, known := field.Of(m.names[column]); return !known })
	switch {
	case !m.YieldsOrders() && !m.chosen[field.Address] && (spare || m.first(field.Total) != None):
		m.warn("it has no known address, so it gives no address totals: for those, add --column address=HEADER")
		m.Optional = append(m.Optional, m.Which(field.Address, errors.New("no column is known as the address"), true))
	case !m.Has(field.GoodsID) && !m.chosen[field.GoodsID] && m.HasCost():
		m.Optional = append(m.Optional, m.Which(field.GoodsID, errors.New("without goods there is no dearest item"), true))
	case m.Has(field.GoodsID) && !m.HasCost() && !m.chosen[field.Cost]:
		q := m.WhichMoney(errors.New("without the lines' money there is no dearest item"), field.Cost, field.UnitPrice)
		q.Or(If("there is none", m.Flag(field.Cost, None))).Title = "Which column holds a line's money?"
		if m.Optional = append(m.Optional, q); !m.TotalChosen {
			m.warn("it has goods but no known cost, so it gives no max costs: for those, add --column cost=HEADER or --column unit-price=HEADER")
		}
	}
}

// others lists the columns that the mapping does not read.
func (m *mapper) others() (columns []int) {
	for column := range m.Headers {
		if m.unused(column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// distinct returns the different values of a column in the sample's records.
func (m *mapper) distinct(column int) (values []string) {
	for _, row := range m.records {
		if text := row.At(column).Text; !cell.Absent(text) {
			values = append(values, text)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

var mentionsOrder = regexp.MustCompile(`order|command|bestell|auftrag|pedido|ordine|заказ|pesanan|sipariş|订单|訂單|注文|주문`)

// checkOrderID objects to the id of a payment or a row beside a header that says order: an order may have several.
func (m *mapper) checkOrderID() *Question {
	taken := m.At[field.OrderID]
	if m.chosen[field.OrderID] || m.Header.Line == 0 || mentionsOrder.MatchString(m.names[taken]) || m.names[taken] == "name" {
		return nil
	}
	for _, column := range m.others() {
		meant, known := field.Of(m.names[column])
		values := m.distinct(column)
		noID := func(text string) bool {
			return !cell.HasDigit(text) || cell.IsTime(text) || strings.ContainsAny(text, ".,")
		}
		if mentionsOrder.MatchString(m.names[column]) && (!known || meant.Field == field.OrderID) && 10*len(values) > len(m.records) && !slices.ContainsFunc(values, noID) {
			return m.Which(field.OrderID, fmt.Errorf("both %s and %s could be the order's id", m.Label(taken), m.Label(column)), false)
		}
	}
	return nil
}

var (
	words         = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\p{Lo}+`)
	mentionsBuyer = regexp.MustCompile(`customer|buyer|recipient|consignee|destination|ship|deliver|买家|收货|收件`)
)

// checkRivals objects to a column beside a header with the same word, if that varies where this one does not. In a
// marketplace's report, "state" may be the seller's, and "end_customer_state" the buyer's. Sellers may have several.
func (m *mapper) checkRivals() *Question {
	orders := len(m.distinct(m.At[field.OrderID]))
	for _, f := range []field.Field{field.Address, field.Total, field.Cost} {
		taken := m.At[f]
		if taken == None || m.chosen[f] || orders < 2 {
			continue
		}
		all, ours := words.FindAllString(m.Headers[taken], -1), len(m.distinct(taken))
		for _, column := range m.others() {
			name := m.names[column]
			if all == nil || !strings.Contains(name, strings.ToLower(all[len(all)-1])) || mentionsLabel.MatchString(name) || (m.numbers(column) == nil) != (m.numbers(taken) == nil) {
				continue
			}
			ofBuyer := f == field.Address && len(all) == 1 && mentionsBuyer.MatchString(name)
			if theirs := len(m.distinct(column)); theirs > ours && (ours == 1 || ofBuyer) && (f == field.Address || !mentionsCharge.MatchString(name)) {
				return m.Which(f, fmt.Errorf("%s could be the %s, but %s has more different values", m.Label(taken), f, m.Label(column)), false)
			}
		}
	}
	return nil
}

var mentionsKind = regexp.MustCompile(`^(transaction|record|entry)?type$|^typ$|^tipo$|^тип|类型$`)

// checkKinds asks which rows are orders in a ledger: a table with a column of kinds, where the rows of some kind lack
// an order id, or are negative and have no address.
func (m *mapper) checkKinds() *Question {
	const mostKinds = 20
	column := slices.IndexFunc(m.names, mentionsKind.MatchString)
	kinds := m.distinct(column)
	if len(kinds) < 2 || len(kinds) > mostKinds || slices.ContainsFunc(m.Filters, func(f Filter) bool { return f.Index == column }) {
		return nil
	}
	odd := slices.IndexFunc(m.records, func(row rows.Row) bool {
		placeless := m.Has(field.Address) && row.At(m.At[field.Address]).Text == ""
		return row.At(column).Text != "" && (row.At(m.At[field.OrderID]).Text == "" || placeless && cell.IsNegative(row.At(m.Money()).Text))
	})
	if odd < 0 {
		return nil
	}
	row, every := m.records[odd], If("all of them are orders")
	q := Ask(fmt.Errorf("line %d, whose %s is %.40q, does not look like an order", row.Line, m.Label(column), row.At(column).Text))
	for _, kind := range kinds {
		only := Flag{"only", m.References[column] + "=" + kind}
		q.Answers, every.Flags = append(q.Answers, If(fmt.Sprintf("the orders are the rows of %.40q", kind), only)), append(every.Flags, only)
	}
	q.Answers = append(q.Answers, every)
	return q
}
