package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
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
	id := p.id(field.OrderID, t.At[field.OrderID])
	if p.err != nil {
		return "", p.err
	} else if id == "" {
		if row.At(t.At[field.GoodsID]).Text != "" && !t.settings.FillDown {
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
	l.hasTotal = p.text(field.Total) != ""
	named := p.rowCurrency()
	goods := p.id(field.GoodsID, t.At[field.GoodsID])
	if goods == "" {
		goods = p.id(field.GoodsID, t.GoodsName)
	}
	// An order's own row may stand apart from its lines, and may hold the sum of their costs.
	costed := p.text(field.Cost)+p.text(field.UnitPrice) != ""
	l.costIgnored = goods == "" && l.hasTotal && costed && l.repeated && t.YieldsItems()
	if t.HasCost() && (goods != "" || !l.hasTotal || costed) && !l.costIgnored {
		l.item = order.Item{OrderID: id, GoodsID: goods, Cost: p.cost(), Currency: named}
		if t.Has(field.Discount) {
			l.item.Cost = p.discounted(l.item.Cost)
		}
		if l.hasItem = t.YieldsItems() && (goods != "" || !t.YieldsOrders()); l.hasItem {
			l.item, err = l.item.Normalize()
		}
	}
	if p.readOwn(l, named); !t.YieldsOrders() {
		return cmp.Or(p.err, err)
	}
	o := &l.order
	o.ID, o.Currency, o.Address = id, named, cell.Text(p.text(field.Address))
	if l.hasTotal {
		o.Total = p.amount(field.Total)
	} else if t.SumsLines() {
		o.Total, l.hasTotal = l.item.Cost, true
	}
	if l.hasMoney[0] = !cell.Absent(p.text(field.Paid)); l.hasMoney[0] {
		o.Paid = p.amount(field.Paid)
	}
	if l.hasMoney[1] = !cell.Absent(p.text(field.Refund)); l.hasMoney[1] {
		o.Refund = p.amount(field.Refund)
	}
	o.CreatedAt, l.timeErrs[0] = p.time(field.CreatedAt)
	if l.timeErrs[0] != nil {
		p.settings.undated.Store(true)
	}
	o.PaidAt, l.timeErrs[1] = p.time(field.PaidAt)
	var updatedErr, orderErr error
	o.UpdatedAt, updatedErr = p.time(field.UpdatedAt)
	if cell.Garbled(o.Address) {
		p.fail(field.Address, cell.ErrGarbled)
	}
	*o, orderErr = o.Normalize()
	return cmp.Or(p.err, err, updatedErr, orderErr, p.settings.calendar().AdmitCreated(l.timeErrs[0], false))
}

func (p *lineParser) text(f field.Field) string { return p.row.At(p.At[f]).Text }

func (p *lineParser) fail(f field.Field, err error) {
	if p.err == nil {
		p.err = fmt.Errorf("%s %w", f, err)
	}
}

func (p *lineParser) id(f field.Field, column int) string {
	if column == mapping.None {
		return ""
	}
	id, err := cell.ID(p.row.At(column).Text)
	if cell.Garbled(id) {
		err = cell.ErrGarbled
	}
	if err != nil {
		p.fail(f, err)
	}
	return id
}

func (p *lineParser) amount(f field.Field) order.Amount { return p.amountOf(f, p.row.At(p.At[f])) }

func (p *lineParser) amountOf(f field.Field, c rows.Cell) order.Amount {
	mark := mapping.MarkOf(c, p.marks[f])
	amount, _, err := cell.Amount(c.Text, mark)
	switch {
	case err == nil:
	case c.Text == "":
		p.fail(f, errors.New("is blank"))
	case cell.Garbled(c.Text):
		p.fail(f, cell.ErrGarbled)
	case cell.IsAmount(c.Text):
		p.fail(f, fmt.Errorf("%q does not fit the column's decimal mark, %q", c.Text, string(mark)))
	case strings.HasPrefix(c.Text, "="):
		p.fail(f, fmt.Errorf("%.60q is a formula with no saved value: open and save the file in a spreadsheet", c.Text))
	case f == field.Paid || f == field.Refund:
		p.fail(f, fmt.Errorf("%w; --column %s=none leaves the column out", err, f))
	default:
		p.fail(f, err)
	}
	return amount
}

func (p *lineParser) cost() order.Amount {
	if p.Has(field.Cost) {
		return p.amount(field.Cost)
	}
	price := p.amount(field.UnitPrice)
	if p.text(field.Quantity) == "1" {
		return price
	}
	return price.Mul(p.amount(field.Quantity))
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

func (p *lineParser) time(f field.Field) (moment time.Time, err error) {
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
