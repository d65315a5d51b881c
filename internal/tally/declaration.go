package tally

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Declaration describes a tally: it groups orders by some of their values, and counts them and sums their amounts in
// each group and currency. A pipeline's settings hold its own declarations in this form.
type Declaration struct {
	ID   TableID  `json:"id"` // NumberTallies gives it
	Name string   `json:"name"`
	By   []string `json:"by"`                 // address, a period such as month, or labels
	Sum  []string `json:"sum,omitempty"`      // total, paid, refund, or users' own amounts
	Zone string   `json:"timezone,omitempty"` // of the period; by default the pipeline's

	columns []string // their order; by default By, the currency, the count and Sum
	counted string   // by default the name of the table
}

// firstOwnID is the first table id of users' own tallies. Those below it are for the product's tables.
const firstOwnID = 32

// NumberTallies returns the declarations with an id each.
func NumberTallies(declarations []Declaration) []Declaration {
	numbered := slices.Clone(declarations)
	for i := range numbered {
		numbered[i].ID = TableID(firstOwnID + i)
	}
	return numbered
}

// dimension is one of the values that a tally groups by: a field's text, or a period of the created time.
type dimension struct {
	field  Field
	period period
}

// None is what a blank value is grouped under.
const None = "(none)"

var (
	textFields   = map[string]Field{"address": Address, "currency": Currency, "goods-id": GoodsID}
	amountFields = map[string]Field{"total": Total, "paid": Paid, "refund": Refund, "cost": Cost, "quantity": Quantity}
	legalName    = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,47}$`)
)

// CheckOwnName refuses a name that a label or an amount of the user's own cannot have.
func CheckOwnName(name string) error {
	switch {
	case !legalName.MatchString(name):
		return fmt.Errorf("%.60q cannot name a label or an amount: use up to 48 small letters, digits, '-' and '_', with a letter first", name)
	case textFields[name] != "" || amountFields[name] != "" || periods[name] != nil || name == "orders" || name == "lines":
		return fmt.Errorf("%s cannot name a label or an amount, since it is a column that every pipeline has", name)
	}
	return nil
}

// TextField returns the field that a name in By stands for, unless that is a period.
func TextField(name string) Field { return cmp.Or(textFields[name], Label(name)) }

// AmountField returns the field that a name in Sum stands for.
func AmountField(name string) Field { return cmp.Or(amountFields[name], Amount(name)) }

// compile returns the tally's table, whose topic has that name after the prefix.
func (d Declaration) compile(topic string) (*Table, error) {
	t := Table{ID: d.ID, Name: d.Name, Topic: topic, Counted: cmp.Or(d.counted, topic), KeyColumns: len(d.By), Tally: &d}
	kinds := map[string]Kind{"currency": Text, "orders": Count}
	for _, name := range d.By {
		by := dimension{field: TextField(name), period: periods[name]}
		if by.period != nil {
			by.field, t.Timed = CreatedAt, true
		}
		t.by, kinds[name] = append(t.by, by), Text
	}
	for _, name := range d.Sum {
		t.sums, kinds[name] = append(t.sums, AmountField(name)), Money
	}
	names := d.columns
	if names == nil {
		names = slices.Concat(d.By, []string{"currency", "orders"}, d.Sum)
	}
	for _, name := range append([]string{d.Name}, names...) {
		if !legalName.MatchString(name) {
			return nil, fmt.Errorf("tally %s: %q is not a name: use up to 48 small letters, digits, '-' and '_'", d.Name, name)
		}
	}
	if len(kinds) != len(names) || len(d.By) == 0 {
		return nil, fmt.Errorf("tally %s needs something to group by, and can have each of its columns only once: %q", d.Name, names)
	}
	for _, name := range names {
		t.Columns = append(t.Columns, Column{strings.ReplaceAll(name, "-", "_"), name, kinds[name]})
	}
	t.CurrencyColumn = slices.Index(names, "currency")
	return newResult(t), nil
}

// TablesOf returns the tables of a pipeline: its state, max cost, the built-in tallies and then its own. The zone is the
// pipeline's, and may be blank.
func TablesOf(zone string, own []Declaration) ([]*Table, error) {
	tables := append(slices.Clone(StateTables), MaxCost)
	for _, t := range builtIn {
		if !t.Timed || zone != "" {
			tables = append(tables, t)
		}
	}
	for _, d := range own {
		t, err := d.compile("tally." + d.Name)
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(slices.Concat(tables, builtIn), func(other *Table) bool { return other.Name == d.Name }):
			return nil, fmt.Errorf("there is a result called %s already", d.Name)
		case t.Timed && cmp.Or(d.Zone, zone) == "":
			return nil, fmt.Errorf("tally %s goes by time, so it needs a timezone", d.Name)
		}
		tables = append(tables, t)
	}
	return tables, nil
}
