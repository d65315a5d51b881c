package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/money"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// Purpose is what a command with a pipeline of its own wants of the files.
type Purpose struct {
	By []string // the columns of --by, which become labels
	// Lasting says that the pipeline may have orders already, so a table of items must not make up orders in their place.
	Lasting bool
	// NoLines says that nothing tallies lines, so they need no ids and no quantities.
	NoLines bool
	// Calendar is the pipeline's. Its zone has been put in Timezone already.
	Calendar tally.Calendar `json:"-"`
}

// The user can say whose a column is by one of these before its name, as in --amount line:tax=Tax.
const ofOrder, ofLine = "order", "line"

// ownChoice is a label or an amount of the user's own.
type ownChoice struct {
	*choice
	name     string
	owner    string // blank if the rows decide
	isAmount bool
	implied  bool // it comes from --by, which may also mean a period, or a label that the records have already
}

func (s *settings) parseOwn() error {
	for i, pair := range slices.Concat(s.Label, s.Amount) {
		c := ownChoice{choice: &choice{flag: "--label " + pair}, isAmount: i >= len(s.Label)}
		if c.isAmount {
			c.flag = "--amount " + pair
		}
		name, column, _ := strings.Cut(pair, "=")
		c.name, c.column = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(column)
		if owner, rest, _ := strings.Cut(c.name, ":"); rest != "" && (owner == ofOrder || owner == ofLine) {
			c.owner, c.name = owner, rest
		}
		if c.column == "" {
			return fmt.Errorf("%s is not NAME=HEADER", c.flag)
		} else if err := tally.CheckOwnName(c.name); err != nil {
			return fmt.Errorf("%s: %w", c.flag, err)
		} else if s.hasOwn(c.name) {
			return fmt.Errorf("%s: the name %s is given twice", c.flag, c.name)
		}
		s.own = append(s.own, c)
	}
	for _, column := range s.Purpose.By {
		if name := LabelName(column); !s.hasOwn(name) {
			s.own = append(s.own, ownChoice{choice: &choice{flag: "--by " + column, column: column}, name: name, implied: true})
		}
	}
	if len(s.own) > order.MaxLabels {
		return fmt.Errorf("there can be at most %d labels and amounts", order.MaxLabels)
	}
	return nil
}

func (s *settings) hasOwn(name string) bool {
	return slices.ContainsFunc(s.own, func(c ownChoice) bool { return c.name == name })
}

var plainHeader = regexp.MustCompile(`^[a-z][a-z0-9 ._-]{0,40}$`)

// LabelName returns the name of the label that a column of --by becomes. It depends on nothing else, since a data folder keeps it.
func LabelName(column string) string {
	name := strings.ToLower(column)
	if !plainHeader.MatchString(name) {
		return fmt.Sprintf("column-%08x", crc32.ChecksumIEEE([]byte(name)))
	}
	if name = strings.NewReplacer(" ", "-", ".", "-").Replace(name); tally.CheckOwnName(name) != nil {
		return "own-" + name
	}
	return name
}

// ownColumn is an ownChoice in a table that has its column.
type ownColumn struct {
	ownChoice
	index    int
	evidence cell.MarkEvidence
	mark     cell.DecimalMark
	placement
}

// ownValue is a cell of such a column.
type ownValue struct {
	filled bool
	label  string
	amount order.Amount
}

// findOwn finds the user's own columns, and the quantity even where the cost does not need it.
func (m *mapper) findOwn() {
	for _, c := range m.settings.own {
		if index := m.find(c.choice); index != none {
			m.own = append(m.own, ownColumn{ownChoice: c, index: index})
		}
	}
	if m.pieces = m.columns[quantity]; m.chosen[quantity] {
		m.pieces = m.find(m.settings.columns[quantity])
	} else if m.pieces == none && len(m.candidates[quantity]) == 1 {
		m.pieces = m.candidates[quantity][0].column
	}
}

func (s *survey) noteOwn(row *rows.Row) {
	for i := range s.own {
		if c := row.At(s.own[i].index); s.own[i].isAmount && c.Text != "" && !c.Number {
			s.own[i].evidence.Add(c.Text, row.Line)
		}
	}
}

func (s *survey) decideOwn() (err error) {
	for i := range s.own {
		c := &s.own[i]
		if c.mark = s.settings.mark; c.isAmount && c.mark == 0 {
			if c.mark, err = c.evidence.Decide(); err != nil {
				return fmt.Errorf("%s %w: add --decimal point or --decimal comma", s.label(c.index), err)
			}
		}
	}
	return nil
}

// readOwn reads the row's own labels and amounts, and its quantity.
func (p *lineParser) readOwn(l *line, rowCurrency string) {
	for i := range p.own {
		value, err := p.own[i].read(p.row.At(p.own[i].index), rowCurrency)
		if l.own = append(l.own, value); err != nil && p.err == nil {
			p.err = fmt.Errorf("%s %w", p.label(p.own[i].index), err)
		}
	}
	if c := p.row.At(p.pieces); l.hasItem && !p.settings.Purpose.NoLines && !cell.Absent(c.Text) {
		// A quantity that the cost does not need rejects no row. It has the costs' decimal mark, unless it cannot.
		mark := cmp.Or(p.marks[quantity], p.marks[cost], cell.Point)
		var err error
		if l.item.Quantity, _, err = cell.Amount(c.Text, markOf(c, mark)); err != nil {
			l.item.Quantity, _, err = cell.Amount(c.Text, cell.Point+cell.Comma-mark)
		}
		if l.quantityErr = cmp.Or(err, l.item.Quantity.Validate()); l.quantityErr != nil {
			l.item.Quantity = order.Amount{}
		}
	}
}

func markOf(c rows.Cell, ofColumn cell.DecimalMark) cell.DecimalMark {
	if c.Number {
		return cell.Point
	}
	return ofColumn
}

func (c *ownColumn) read(from rows.Cell, rowCurrency string) (v ownValue, err error) {
	switch {
	case cell.Garbled(from.Text):
		return v, errGarbled
	case !c.isAmount:
		v.label, err = order.NormalizeLabel(cell.Text(from.Text))
		v.filled = v.label != ""
		return v, err
	case cell.Absent(from.Text):
		return v, nil
	}
	amount, named, err := cell.Amount(from.Text, markOf(from, c.mark))
	if _, same := money.SameCurrency(rowCurrency, named); !same {
		err = fmt.Errorf("is in %.20q, but the rest of the row is in %.20q", named, rowCurrency)
	}
	return ownValue{filled: true, amount: amount}, cmp.Or(err, amount.Validate())
}

// takeOwn takes the labels and amounts whose paths a JSON file has.
func (m *jsonMapper) takeOwn() (lacking []string) {
	for _, c := range m.settings.own {
		if m.has(c.column) {
			c.found, m.own = true, append(m.own, c)
		} else if !c.implied {
			lacking = append(lacking, c.flag)
		}
	}
	return lacking
}

// addOwn puts them into the source file that the flags amount to.
func (m *jsonMapper) addOwn(spec *source.Spec) error {
	for _, c := range m.own {
		array, inner, nested := strings.Cut(c.column, linesMark)
		section, path := cmp.Or(spec.Orders, spec.Items), c.column
		switch {
		case nested && (section.Lines == nil || section.Lines.Path != array || c.owner == ofOrder):
			return fmt.Errorf("%s can be inside an array only if that has the order's lines", c.flag)
		case nested:
			section, path = section.Lines, inner
		case c.owner == ofLine:
			section = spec.Items
		case c.owner == ofOrder:
			section = spec.Orders
		case spec.Orders != nil && spec.Items != nil:
			return fmt.Errorf("each record is both an order and a line, so say whose %q is: %s", c.column, c.eitherOwner())
		}
		if section == nil {
			return errors.New(c.flag + ": no record is read as such")
		}
		into := &section.Labels
		if c.isAmount {
			into = &section.Amounts
		}
		put(into, c.name, []source.Ref{{Path: path}})
	}
	return nil
}

// eitherOwner spells the two flags that say whose a column is.
func (c ownChoice) eitherOwner() string {
	name, rest := "label", ":"+c.name+"="+c.column
	if c.isAmount {
		name = "amount"
	}
	return fmt.Sprintf("add %s if it is the order's, or %s if it is each line's", flag{name, ofOrder + rest}, flag{name, ofLine + rest})
}

func put[T any](into *map[string]T, name string, value T) {
	if *into == nil {
		*into = map[string]T{}
	}
	(*into)[name] = value
}
