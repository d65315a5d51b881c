package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/pkg/order"
)

var (
	errBlankTotal = errors.New("total is blank")
	errBlankID    = errors.New("order-id is blank")
)

// line is what one row says, taken alone.
type line struct {
	order             order.Order // with the cost for its total where lines are summed
	item              order.Item
	hasTotal, hasItem bool
	costIgnored       bool
	hasMoney          [2]bool // paid and refund
	timeErrs          [2]error
	own               []ownValue // one for each of the table's own columns
	quantityErr       error
	digest            string

	id       string // blank if it is bad
	repeated bool
	err      error
}

// lineParser reads a row's cells, and keeps the first error.
type lineParser struct {
	*table
	row *rows.Row
	err error
}

func (t *table) id(row *rows.Row) (string, error) {
	p := lineParser{table: t, row: row}
	id := p.id(orderID, t.columns[orderID])
	if p.err != nil {
		return "", p.err
	} else if id == "" {
		if row.At(t.columns[goodsID]).Text != "" && !t.settings.FillDown {
			return "", fmt.Errorf("%w: if such rows are lines of the order above them, add --fill-down", errBlankID)
		}
		return "", errBlankID
	}
	return order.NormalizeID(t.settings.IDPrefix + id)
}

// readLine returns the work that reads a row as a line. With repeatsOnly it stops at an id that has no other row.
func (t *table) readLine(ids *idSet, repeatsOnly bool) func(*step[line]) {
	return func(row *step[line]) {
		l := &row.worked
		*l = line{}
		if l.id, l.err = t.id(&row.Row); l.err != nil {
			return
		}
		if l.repeated = ids.repeated(l.id); row.skipped == "" && row.err == nil && (l.repeated || !repeatsOnly) {
			l.err = t.parse(&row.Row, l.id, l)
			if !repeatsOnly {
				l.digest = t.rowDigest(&row.Row)
			}
		}
	}
}

func (t *table) parse(row *rows.Row, id string, l *line) (err error) {
	p := lineParser{table: t, row: row}
	l.hasTotal = p.text(total) != ""
	named := p.rowCurrency()
	goods := p.id(goodsID, t.columns[goodsID])
	if goods == "" {
		goods = p.id(goodsID, t.goodsName)
	}
	// An order's own row may stand apart from its lines, and may hold the sum of their costs.
	costed := p.text(cost)+p.text(unitPrice) != ""
	l.costIgnored = goods == "" && l.hasTotal && costed && l.repeated && t.yieldsItems()
	if t.hasCost() && (goods != "" || !l.hasTotal || costed) && !l.costIgnored {
		l.item = order.Item{OrderID: id, GoodsID: goods, Cost: p.cost(), Currency: named}
		if t.has(discount) {
			l.item.Cost = p.discounted(l.item.Cost)
		}
		if l.hasItem = t.yieldsItems(); l.hasItem {
			l.item, err = l.item.Normalize()
		}
	}
	if p.readOwn(l, named); !t.yieldsOrders() {
		return cmp.Or(p.err, err)
	}
	o := &l.order
	o.ID, o.Currency, o.Address = id, named, cell.Text(p.text(address))
	if l.hasTotal {
		o.Total = p.amount(total)
	} else if t.sumsLines() {
		o.Total, l.hasTotal = l.item.Cost, true
	}
	if l.hasMoney[0] = !cell.Absent(p.text(paid)); l.hasMoney[0] {
		o.Paid = p.amount(paid)
	}
	if l.hasMoney[1] = !cell.Absent(p.text(refund)); l.hasMoney[1] {
		o.Refund = p.amount(refund)
	}
	o.CreatedAt, l.timeErrs[0] = p.time(createdAt)
	if l.timeErrs[0] != nil {
		p.settings.undated.Store(true)
	}
	o.PaidAt, l.timeErrs[1] = p.time(paidAt)
	var updatedErr, orderErr error
	o.UpdatedAt, updatedErr = p.time(updatedAt)
	if cell.Garbled(o.Address) {
		p.fail(address, errGarbled)
	}
	*o, orderErr = o.Normalize()
	return cmp.Or(p.err, err, updatedErr, orderErr, p.settings.calendar().AdmitCreated(l.timeErrs[0], false))
}

func (p *lineParser) text(f field) string { return p.row.At(p.columns[f]).Text }

func (p *lineParser) fail(f field, err error) {
	if p.err == nil {
		p.err = fmt.Errorf("%s %w", f, err)
	}
}

func (p *lineParser) id(f field, column int) string {
	if column == none {
		return ""
	}
	id, err := cell.ID(p.row.At(column).Text)
	if cell.Garbled(id) {
		err = errGarbled
	}
	if err != nil {
		p.fail(f, err)
	}
	return id
}

func (p *lineParser) amount(f field) order.Amount { return p.amountOf(f, p.row.At(p.columns[f])) }

func (p *lineParser) amountOf(f field, c rows.Cell) order.Amount {
	mark := markOf(c, p.marks[f])
	amount, _, err := cell.Amount(c.Text, mark)
	switch {
	case err == nil:
	case c.Text == "":
		p.fail(f, errors.New("is blank"))
	case cell.Garbled(c.Text):
		p.fail(f, errGarbled)
	case isAmount(c.Text):
		p.fail(f, fmt.Errorf("%q does not fit the column's decimal mark, %q", c.Text, string(mark)))
	case strings.HasPrefix(c.Text, "="):
		p.fail(f, fmt.Errorf("%.60q is a formula with no saved value: open and save the file in a spreadsheet", c.Text))
	case f == paid || f == refund:
		p.fail(f, fmt.Errorf("%w; --column %s=none leaves the column out", err, f))
	default:
		p.fail(f, err)
	}
	return amount
}

func (p *lineParser) cost() order.Amount {
	if p.has(cost) {
		return p.amount(cost)
	}
	price := p.amount(unitPrice)
	if p.text(quantity) == "1" {
		return price
	}
	return price.Mul(p.amount(quantity))
}

// withDateOrders adds the flags under which a time can be read.
func withDateOrders(err error, stamp datetime.Stamp) error {
	var flags []string
	for _, name := range orderNames(stamp.Possible()) {
		flags = append(flags, "--date-order "+name)
	}
	if flags == nil {
		return err
	}
	return fmt.Errorf("%w (add %s)", err, strings.Join(flags, " or "))
}

func orderNames(possible datetime.Orders) []string {
	return slices.DeleteFunc([]string{"dmy", "mdy", "ymd"}, func(name string) bool { return possible&dateOrders[name] == 0 })
}

func (p *lineParser) time(f field) (moment time.Time, err error) {
	text := p.text(f)
	if cell.Absent(text) {
		return moment, nil
	}
	stamp, err := cell.ParseStamp(text)
	if err == nil {
		moment, err = stamp.Time(p.orders[f], p.settings.zone)
		if err != nil && p.settings.DateOrder == "" {
			err = withDateOrders(err, stamp)
		}
	}
	if err != nil {
		err = fmt.Errorf("%s %.60q %w", f, text, err)
	}
	return moment, err
}
