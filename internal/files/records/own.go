package records

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/money"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// The user can say whose a column is by one of these before its name, as in --amount line:tax=Tax.
const ofOrder, ofLine = "order", "line"

// ownChoice is a label or an amount of the user's own.
type ownChoice struct {
	*mapping.Choice
	name     string
	owner    string // blank if the rows decide
	isAmount bool
	implied  bool // it comes from --by, which may also mean a period, or a label that the records have already
}

func (s *settings) parseOwn() error {
	for i, pair := range slices.Concat(s.Label, s.Amount) {
		c := ownChoice{Choice: &mapping.Choice{Flag: "--label " + pair}, isAmount: i >= len(s.Label)}
		if c.isAmount {
			c.Flag = "--amount " + pair
		}
		name, column, _ := strings.Cut(pair, "=")
		c.name, c.Column = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(column)
		if owner, rest, _ := strings.Cut(c.name, ":"); rest != "" && (owner == ofOrder || owner == ofLine) {
			c.owner, c.name = owner, rest
		}
		if c.Column == "" {
			return fmt.Errorf("%s is not NAME=HEADER", c.Flag)
		} else if err := tally.CheckOwnName(c.name); err != nil {
			return fmt.Errorf("%s: %w", c.Flag, err)
		} else if s.hasOwn(c.name) {
			return fmt.Errorf("%s: the name %s is given twice", c.Flag, c.name)
		}
		s.own = append(s.own, c)
	}
	for _, column := range s.Purpose.By {
		if name := LabelName(column); !s.hasOwn(name) {
			s.own = append(s.own, ownChoice{Choice: &mapping.Choice{Flag: "--by " + column, Column: column}, name: name, implied: true})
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
				return askMark(s.Label(c.index), err)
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
			p.err = fmt.Errorf("%s %w", p.Label(p.own[i].index), err)
		}
	}
	if c := p.row.At(p.Pieces); l.hasItem && !p.settings.Purpose.NoLines && !cell.Absent(c.Text) {
		// A quantity that the cost does not need rejects no row. It has the costs' decimal mark, unless it cannot.
		mark := cmp.Or(p.marks[field.Quantity], p.marks[field.Cost], cell.Point)
		var err error
		if l.item.Quantity, _, err = cell.Amount(c.Text, mapping.MarkOf(c, mark)); err != nil {
			l.item.Quantity, _, err = cell.Amount(c.Text, cell.Point+cell.Comma-mark)
		}
		if l.quantityErr = cmp.Or(err, l.item.Quantity.Validate()); l.quantityErr != nil {
			l.item.Quantity = order.Amount{}
		}
	}
}

func (c *ownColumn) read(from rows.Cell, rowCurrency string) (v ownValue, err error) {
	switch {
	case cell.Garbled(from.Text):
		return v, cell.ErrGarbled
	case !c.isAmount:
		v.label, err = order.NormalizeLabel(cell.Text(from.Text))
		v.filled = v.label != ""
		return v, err
	case cell.Absent(from.Text):
		return v, nil
	}
	amount, named, err := cell.Amount(from.Text, mapping.MarkOf(from, c.mark))
	if _, same := money.SameCurrency(rowCurrency, named); !same {
		err = fmt.Errorf("is in %.20q, but the rest of the row is in %.20q", named, rowCurrency)
	}
	return ownValue{filled: true, amount: amount}, cmp.Or(err, amount.Validate())
}

// takeOwn takes the labels and amounts whose paths a JSON file has.
func (m *jsonMapper) takeOwn() (lacking []string) {
	for _, c := range m.settings.own {
		if m.has(c.Column) {
			c.Found, m.own = true, append(m.own, c)
		} else if !c.implied {
			lacking = append(lacking, c.Flag)
		}
	}
	return lacking
}

// addOwn puts them into the source file that the flags amount to.
func (m *jsonMapper) addOwn(spec *source.Spec) error {
	for _, c := range m.own {
		array, inner, nested := strings.Cut(c.Column, linesMark)
		section, path := cmp.Or(spec.Orders, spec.Items), c.Column
		switch {
		case nested && (section.Lines == nil || section.Lines.Path != array || c.owner == ofOrder):
			return fmt.Errorf("%s can be inside an array only if that has the order's lines", c.Flag)
		case nested:
			section, path = section.Lines, inner
		case c.owner == ofLine:
			section = spec.Items
		case c.owner == ofOrder:
			section = spec.Orders
		case spec.Orders != nil && spec.Items != nil:
			return c.askOwner(fmt.Errorf("each record is both an order and a line, so %q could be either's", c.Column))
		}
		if section == nil {
			return errors.New(c.Flag + ": no record is read as such")
		}
		into := &section.Labels
		if c.isAmount {
			into = &section.Amounts
		}
		put(into, c.name, []source.Ref{{Path: path}})
	}
	return nil
}

// askOwner asks whose a column is.
func (c ownChoice) askOwner(problem error) *mapping.Question {
	name, rest := "label", ":"+c.name+"="+c.Column
	if c.isAmount {
		name = "amount"
	}
	return mapping.Ask(problem,
		mapping.If("it is the order's", mapping.Flag{Name: name, Value: ofOrder + rest}),
		mapping.If("it is each line's", mapping.Flag{Name: name, Value: ofLine + rest}))
}

func put[T any](into *map[string]T, name string, value T) {
	if *into == nil {
		*into = map[string]T{}
	}
	(*into)[name] = value
}
