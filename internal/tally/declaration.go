package tally

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/pkg/order"
)

// Declaration describes a tally: it groups orders or lines by some of their values, and counts them and sums their amounts in
// each group and currency. A pipeline's settings hold its own declarations in this form.
type Declaration struct {
	ID   TableID  `json:"id"` // no other tally of the generation ever has it
	Name string   `json:"name"`
	From string   `json:"from,omitempty"`     // lines; blank for orders
	By   []string `json:"by"`                 // address, a period such as month, or labels
	Sum  []string `json:"sum,omitempty"`      // total, paid, refund, or users' own amounts
	Zone string   `json:"timezone,omitempty"` // of the period; by default the pipeline's
	// Filling says that the tally was added later, and does not yet have all the stored orders.
	Filling bool `json:"filling,omitempty"`

	columns []string // their order; by default By, the currency, the count and Sum
	counted string   // by default the name of the table
}

// The limits of a pipeline's own tallies.
const (
	MaxTallies = 32
	MaxBy      = 6
	// FirstOwnID is the first of their table ids. Those below it are for the product's tables.
	FirstOwnID = 32
)

// OfLines reports whether the tally counts lines, and not orders.
func (d *Declaration) OfLines() bool { return d.From == "lines" }

// OwnNames lists the labels and the amounts of the user's own that the tally reads.
func (d *Declaration) OwnNames() []string {
	return slices.DeleteFunc(slices.Concat(d.By, d.Sum), func(name string) bool { return CheckOwnName(name) != nil })
}

// Same reports whether both give the same result.
func (d *Declaration) Same(other *Declaration) bool {
	return d.Name == other.Name && d.From == other.From && d.Zone == other.Zone && slices.Equal(d.By, other.By) && slices.Equal(d.Sum, other.Sum)
}

// Timed reports whether the tally groups by a period.
func (d *Declaration) Timed() bool {
	return slices.ContainsFunc(d.By, func(name string) bool { return periods[name] != nil })
}

// Check refuses a tally that no pipeline could have. It returns the name in By or Sum that is at fault, if one is.
func (d *Declaration) Check() (culprit string, err error) {
	if err := checkTallyName(d.Name); err != nil {
		return "", err
	} else if len(d.By) == 0 || len(d.By) > MaxBy {
		return "", fmt.Errorf("by needs from 1 to %d names", MaxBy)
	}
	by, sum := []string{"address", "hour", "day", "week", "month", "year"}, []string{"total", "paid", "refund"}
	if d.OfLines() {
		by, sum = append(by, "goods-id"), []string{"cost", "quantity"}
	}
	seen, timed := map[string]bool{}, false
	for i, name := range slices.Concat(d.By, d.Sum) {
		setting, known, own := "by", by, "labels"
		if i >= len(d.By) {
			setting, known, own = "sum", sum, "further amounts"
		}
		switch {
		case name == "currency":
			return name, errors.New("every tally is by currency already, so leave that out")
		case !slices.Contains(known, name) && CheckOwnName(name) != nil:
			return name, fmt.Errorf("a tally of %s cannot have %q in %s; it can have %s, and %s", d.unit(), name, setting, strings.Join(known, ", "), own)
		case seen[columnName(name)]:
			return name, fmt.Errorf("the column %s would be there twice", columnName(name))
		case timed && periods[name] != nil:
			return name, errors.New("by can have only one of hour, day, week, month and year")
		}
		seen[columnName(name)], timed = true, timed || periods[name] != nil
	}
	return "", nil
}

func (d *Declaration) unit() string { return cmp.Or(d.From, "orders") }

// columnName returns a name as files and databases have it.
func columnName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func checkTallyName(name string) error {
	taken := func(t *Table) bool { return columnName(t.Name) == columnName(name) }
	switch {
	case !order.ValidName(name):
		return fmt.Errorf("%.60q cannot name a topic and a table: use up to 48 small letters, digits, '-' and '_', with a letter first", name)
	case slices.ContainsFunc(builtIn, taken) || taken(MaxCost):
		return fmt.Errorf("%s is the name of a built-in result", name)
	case name == "manifest" || strings.HasPrefix(columnName(name), "sink_") || strings.HasPrefix(name, "ordertally"):
		return fmt.Errorf("%s cannot name a tally: manifest, and names that begin with sink- or ordertally, are for the product's own files and tables", name)
	}
	return nil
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
)

// CheckOwnName refuses a name that a label or an amount of the user's own cannot have.
func CheckOwnName(name string) error {
	switch {
	case !order.ValidName(name):
		return fmt.Errorf("%.60q cannot name a label or an amount: use up to 48 small letters, digits, '-' and '_', with a letter first", name)
	case textFields[name] != "" || amountFields[name] != "" || periods[name] != nil || slices.Contains([]string{"orders", "lines", "currencies"}, name):
		return fmt.Errorf("%s cannot name a label or an amount, since it is a column that every pipeline has", name)
	}
	return nil
}

// TextField returns the field that a name in By stands for, unless that is a period.
func TextField(name string) Field { return cmp.Or(textFields[name], Label(name)) }

// AmountField returns the field that a name in Sum stands for.
func AmountField(name string) Field { return cmp.Or(amountFields[name], Amount(name)) }

// compile returns the tally's table, whose topic has that name after the prefix.
func (d Declaration) compile(topic string) *Table {
	t := Table{ID: d.ID, Name: d.Name, Topic: topic, Counted: cmp.Or(d.counted, topic), KeyColumns: len(d.By), Tally: &d, Timed: d.Timed()}
	kinds := map[string]Kind{"currency": Text, d.unit(): Count}
	for _, name := range d.By {
		by := dimension{field: TextField(name), period: periods[name]}
		if by.period != nil {
			by.field = CreatedAt
		}
		t.by, kinds[name] = append(t.by, by), Text
	}
	for _, name := range d.Sum {
		t.sums, kinds[name] = append(t.sums, AmountField(name)), Money
	}
	names := d.columns
	if names == nil {
		names = slices.Concat(d.By, []string{"currency", d.unit()}, d.Sum)
	}
	for _, name := range names {
		t.Columns = append(t.Columns, Column{columnName(name), name, kinds[name]})
	}
	t.CurrencyColumn = slices.Index(names, "currency")
	return newResult(t)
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
	for i, d := range own {
		_, err := d.Check()
		switch {
		case err != nil:
		case i == MaxTallies:
			err = fmt.Errorf("a pipeline can have at most %d tallies of its own", MaxTallies)
		case slices.ContainsFunc(own[:i], func(other Declaration) bool { return columnName(other.Name) == columnName(d.Name) }):
			err = errors.New("another tally would have the same table in a database")
		case d.Timed() && cmp.Or(d.Zone, zone) == "":
			err = errors.New("it goes by time, so it needs a timezone, or a pipeline with --daily")
		}
		if err != nil {
			return nil, fmt.Errorf("tally %s: %w", d.Name, err)
		}
		tables = append(tables, d.compile("tally."+d.Name))
	}
	return tables, nil
}
