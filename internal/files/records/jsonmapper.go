package records

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
)

// linesMark parts the path of an order's lines from a path inside each, as in line_items[].sku.
const linesMark = "[]."

// A source file has no discount. As a field of a line it is refused, and never dropped with an unused orders section.
var lineFieldNames = []string{"goods-id", "cost", "unit-price", "quantity", "discount"}

// jsonMapper finds the fields of JSON with other names. What the draft leaves in doubt, it asks.
type jsonMapper struct {
	*jsonLines
	sample []jsonscan.Value
	tree   guess.Tree
	alone  bool

	paths   map[string]string // by field; "" for none
	skips   []*mapping.Choice
	own     []ownChoice
	refs    mapping.References // the paths that hold values
	columns []mapping.Column
}

func newJSONMapper(j *jsonLines, sample []jsonscan.Value, alone bool) *jsonMapper {
	m := &jsonMapper{jsonLines: j, sample: sample, alone: alone, paths: map[string]string{}}
	for _, record := range sample {
		m.tree.Add(record, "")
	}
	return m
}

func hasPath(record jsonscan.Value, path string) bool {
	array, inner, nested := strings.Cut(path, linesMark)
	v := source.Lookup(record, array)
	if !nested {
		return v.Raw != nil
	}
	return slices.ContainsFunc(slices.Collect(guess.Opened(v).Elements), func(line jsonscan.Value) bool { return hasPath(line, inner) })
}

// has looks beyond the sample, since JSON may leave out what is blank.
func (m *jsonMapper) has(path string) bool {
	return m.tree.Path(path) != nil || errors.Is(m.each(func(_ int64, text string, _ *message, _ error) error {
		if record, err := jsonscan.Parse([]byte(text)); err == nil && hasPath(record, path) {
			return errEnough
		}
		return nil
	}), errEnough)
}

// refuse lists the paths, but not those of the arrays of lines themselves.
func (m *jsonMapper) refuse(problem string) error {
	var names []string
	for _, p := range m.tree.Paths {
		if m.tree.Under(p.Name) == nil && len(names) < 200 {
			names = append(names, fmt.Sprintf("%.100s", strings.Trim(fmt.Sprintf("%q", p.Name), `"`)))
		}
	}
	return fmt.Errorf("%s. Its paths are %s", problem, strings.ReplaceAll(strings.Join(names, ", "), `\\`, `\`))
}

// takeFlags takes the flags whose paths the file has. Another file of the run may have the rest.
func (m *jsonMapper) takeFlags() error {
	lacking := m.takeOwn()
	for _, f := range slices.Sorted(maps.Keys(m.settings.Columns)) {
		switch c := m.settings.Columns[f]; {
		case c.Column == "" || strings.EqualFold(c.Column, "none"):
			c.Found, m.paths[f.String()] = true, ""
		case m.has(c.Column):
			c.Found, m.paths[f.String()] = true, c.Column
		default:
			lacking = append(lacking, c.Flag)
		}
	}
	for _, c := range m.settings.Filters {
		if !strings.Contains(c.Column, linesMark) && m.has(c.Column) {
			c.Found, m.skips = true, append(m.skips, c)
		} else {
			lacking = append(lacking, c.Flag)
		}
	}
	if m.alone && lacking != nil {
		return m.refuse(lacking[0] + " names no path")
	}
	return nil
}

// bySource takes the sections whose required paths the file has.
func (m *jsonMapper) bySource(spec *source.Spec) (*jsonMapping, error) {
	if err := m.takeFlags(); err != nil {
		return nil, err
	} else if len(m.paths) > 0 && m.alone {
		return nil, errors.New("--column does not apply beside --json-source: change the source file")
	} else if slices.ContainsFunc(m.own, func(c ownChoice) bool { return !c.implied }) {
		return nil, errors.New("--label and --amount do not apply beside --json-source: give the source file labels and amounts")
	}
	var lacking []string
	fitting := func(s *source.Section) *source.Section {
		if s == nil {
			return nil
		}
		for _, mention := range s.Mentions {
			if mention.Required && !slices.ContainsFunc(mention.Paths, m.has) {
				lacking = append(lacking, fmt.Sprintf("%s, for %s (%s:%d)", strings.Join(mention.Paths, " or "), mention.Setting, spec.Name, mention.Line))
				return nil
			}
		}
		return s
	}
	fit := &source.Spec{Orders: fitting(spec.Orders), Items: fitting(spec.Items)}
	switch {
	case fit.Orders != nil && fit.Orders.Debezium, fit.Items != nil && fit.Items.Debezium:
		return nil, fmt.Errorf("%s has debezium: true, which needs a topic's keys and order: give it to the aggregator as --source", spec.Name)
	case fit.Orders == nil && fit.Items == nil:
		return nil, m.refuse("no record has " + strings.Join(lacking, ", or "))
	}
	mapped := m.compile(fit)
	mapped.fromFile = true
	return mapped, nil
}

func (m *jsonMapper) compile(spec *source.Spec) *jsonMapping {
	return &jsonMapping{spec: spec, skips: m.skips, reader: source.NewReader(source.Rules{Spec: spec, Zone: m.settings.zone, Mark: m.settings.mark, DateOrder: m.settings.orders})}
}

// byFlags drafts the fields that no flag names.
func (m *jsonMapper) byFlags() (*jsonMapping, error) {
	if err := m.takeFlags(); err != nil {
		return nil, err
	}
	for _, p := range m.tree.Paths {
		if m.tree.Under(p.Name) == nil {
			m.refs, m.columns = append(m.refs, p.Name), append(m.columns, columnOf(p, m.settings.mark))
		}
	}
	var mapped *jsonMapping
	err := m.draft()
	if err == nil {
		mapped, err = m.build()
	}
	if err == nil {
		err = mapped.try(m.sample)
	}
	if q, ok := errors.AsType[*mapping.Question](err); ok {
		q.Columns, q.Sampled = m.columns, len(m.sample) == shape.SampleRows
		return nil, err
	} else if err != nil {
		return nil, m.refuse(fmt.Sprintf("it cannot be read as it is: %v. Name the fields with --column FIELD=PATH, or in a --json-source file", err))
	}
	var at [field.Count]int
	for f, name := range field.Names {
		at[f] = slices.Index(m.refs, m.paths[name])
	}
	mapped.changes = m.refs.Changes(at)
	for _, q := range mapped.changes {
		q.Columns, q.Sampled = m.columns, len(m.sample) == shape.SampleRows
	}
	return mapped, nil
}

func columnOf(p *guess.Path, mark cell.DecimalMark) mapping.Column {
	var profile mapping.Profile
	for _, v := range p.Values {
		profile.Add(rows.Cell{Text: v.String(), Number: !v.IsString()})
	}
	return profile.Column(p.Name, mark)
}

// draft takes the order's fields, and the lines' from an array inside it or else from the record itself.
func (m *jsonMapper) draft() error {
	top := guess.ScopeOf(m.tree.Under(""))
	_, addressGiven := m.paths["address"]
	ofOrders := m.paths["address"] != "" || !addressGiven && (top.Has("address") || !top.HoldsItems() && m.paths["goods-id"] == "")
	if err := m.take("", top.Required("order-id")); err != nil {
		return err
	} else if !ofOrders {
		return cmp.Or(m.take("", m.lineFields(top)...), m.take("", top.Optional("currency")...))
	}
	if err := m.take("", append(top.OrderFields(), top.Optional("paid-at")...)...); err != nil {
		return err
	}
	goods, goodsGiven := m.paths["goods-id"]
	array, _, nested := strings.Cut(goods, linesMark)
	if !goodsGiven {
		array = m.tree.LinesOf(top)
		nested = array != ""
	}
	switch {
	case nested:
		return m.take(array+linesMark, m.lineFields(m.tree.Inside(array))...)
	case goods != "" || !goodsGiven && top.Has("goods-id"):
		return m.take("", m.lineFields(top)...)
	}
	return nil
}

// lineFields picks a line's goods, and what the flags leave open of its money.
func (m *jsonMapper) lineFields(line guess.Scope) []guess.Pick {
	if m.paths["cost"] != "" {
		return []guess.Pick{line.Required("goods-id")}
	} else if m.paths["unit-price"] != "" {
		return []guess.Pick{line.Required("goods-id"), line.Required("quantity")}
	}
	return line.LineFields()
}

// take gives each field that is still open its one path. It asks if there is none, or a rival, or only a name such as "amount".
func (m *jsonMapper) take(prefix string, picks ...guess.Pick) error {
	for _, p := range picks {
		if _, settled := m.paths[p.Field]; settled {
			continue
		}
		f, _ := field.Named(p.Field)
		p.Found = slices.DeleteFunc(p.Found, func(found guess.Path) bool {
			return slices.Contains(slices.Collect(maps.Values(m.paths)), prefix+found.Name)
		})
		switch {
		case len(p.Found) == 0 && p.Required && f == field.Cost:
			q := m.refs.WhichMoney(fmt.Errorf("%w is known as the cost", mapping.ErrMissing), field.Cost, field.UnitPrice)
			return q.Or(mapping.If("leave the lines out", m.refs.Flag(field.GoodsID, mapping.None)))
		case len(p.Found) == 0 && p.Required:
			return m.refs.Which(f, fmt.Errorf("%w is known as the %s", mapping.ErrMissing, f), f == field.Address)
		case len(p.Found) == 0 && slices.ContainsFunc(p.Named, func(named guess.Path) bool {
			return !slices.Contains(slices.Collect(maps.Values(m.paths)), prefix+named.Name)
		}):
			return m.refs.Which(f, fmt.Errorf("%.60q cannot be read as the %s", p.Named[0].Name, f), true)
		case len(p.Found) > 1:
			return m.refs.Which(f, fmt.Errorf("both %.60q and %.60q could be the %s", prefix+p.Found[0].Name, prefix+p.Found[1].Name, f), !p.Required)
		case len(p.Found) == 1:
			if err := m.check(f, prefix, p); err != nil {
				return err
			}
			m.paths[p.Field] = prefix + p.Found[0].Name
		}
	}
	return nil
}

// check objects to the one path that is named like a field.
func (m *jsonMapper) check(f field.Field, prefix string, p guess.Pick) error {
	best := p.Found[0]
	path := prefix + best.Name
	stamp, err := cell.ParseStamp(best.Values[0].String())
	switch isTime := slices.Contains(field.Times, f); {
	case best.InMinorUnits():
		return fmt.Errorf("%.60q seems to be in cents: give it `scale: 2` in a --json-source file, or name it with --column if it is not", path)
	case isTime && err != nil:
		return m.refs.Which(f, fmt.Errorf("%.60q can be read as a time only through a --json-source file", path), true)
	case f == field.UpdatedAt && !stamp.Zoned() && m.settings.Timezone == "":
		return askZone(fmt.Errorf("%.60q names no zone", path))
	case p.ByLikeness() && f != field.Total:
		return m.refs.WhichMoney(fmt.Errorf("%.60q could be the price of one piece, or the cost of the line", path), field.Cost, field.UnitPrice)
	case p.ByLikeness():
		return m.refs.Which(f, fmt.Errorf("%.60q is only likely to be the total, and is read in whole units, not cents", path), false)
	case isTime:
		return m.checkDates(path, best)
	case slices.Contains(field.Amounts, f) && m.settings.mark == 0 && slices.ContainsFunc(best.Values, hasComma):
		return askMark(strconv.Quote(path), errors.New("has amounts with a comma"))
	}
	return nil
}

func hasComma(v jsonscan.Value) bool {
	return v.IsString() && strings.Contains(v.String(), ",") && cell.IsAmount(v.String())
}

// checkDates asks for the order of day and month, unless each time shows its own.
func (m *jsonMapper) checkDates(path string, p guess.Path) error {
	for _, v := range p.Values {
		if stamp, err := cell.ParseStamp(v.String()); err == nil && m.settings.orders == 0 {
			if _, err := stamp.Time(datetime.AnyOrder, m.settings.zone); errors.Is(err, datetime.ErrAmbiguous) {
				return askDateOrder(fmt.Errorf("%.60q has %s, which %w", path, v.Raw, err), stamp.Possible())
			}
		}
	}
	return nil
}

// build makes the source file that the paths amount to.
func (m *jsonMapper) build() (*jsonMapping, error) {
	section := func() *source.Section { return &source.Section{Fields: map[string][]source.Ref{}} }
	orders, items, lines := section(), section(), section()
	for name, path := range m.paths {
		array, inner, nested := strings.Cut(path, linesMark)
		refs := []source.Ref{{Path: path}}
		switch isLine := slices.Contains(lineFieldNames, name); {
		case path == "":
		case nested && (!isLine || array != cmp.Or(lines.Path, array)):
			return nil, errors.New("only goods-id, cost, unit-price and quantity can be inside an array, and all in the same one")
		case nested:
			lines.Path, lines.Fields[name] = array, []source.Ref{{Path: inner}}
		case isLine:
			items.Fields[name] = refs
		default:
			if strings.HasSuffix(name, "-at") {
				refs[0].Timezone = m.settings.Timezone
			}
			orders.Fields[name] = refs
		}
	}
	spec := &source.Spec{}
	if len(items.Fields) > 0 {
		for _, name := range []string{"order-id", "currency"} {
			if refs := orders.Fields[name]; refs != nil {
				items.Fields[name] = refs
			}
		}
		spec.Items = items
	}
	if spec.Items == nil || m.paths["address"] != "" || lines.Path != "" {
		spec.Orders = orders
	}
	if lines.Path != "" {
		orders.Lines = lines
	}
	if err := m.addOwn(spec); err != nil {
		return nil, err
	}
	// A source file's rules say what is missing. Its name and line would mean nothing here.
	if _, err := source.Parse("", []byte(spec.String())); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), ":1: "))
	}
	return m.compile(spec), nil
}
