package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/guess"
)

// linesMark parts the path of an order's lines from a path inside each, as in line_items[].sku.
const linesMark = "[]."

// A source file has no discount. As a field of a line it is refused, and never dropped with an unused orders section.
var lineFieldNames = []string{"goods-id", "cost", "unit-price", "quantity", "discount"}

// jsonMapper finds the fields of JSON with other names. It reads a file only if no guess is in doubt.
type jsonMapper struct {
	*jsonLines
	sample []jsonscan.Value
	tree   guess.Tree
	alone  bool

	paths         map[string]string // by field; "" for none
	skips         []*choice
	own           []ownChoice
	flags, doubts []string // the flags that would settle the doubts
	scaled        string   // a path that seems to be in cents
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
	for _, f := range slices.Sorted(maps.Keys(m.settings.columns)) {
		switch c := m.settings.columns[f]; {
		case c.column == "" || strings.EqualFold(c.column, "none"):
			c.found, m.paths[f.String()] = true, ""
		case m.has(c.column):
			c.found, m.paths[f.String()] = true, c.column
		default:
			lacking = append(lacking, c.flag)
		}
	}
	for _, c := range m.settings.filters {
		if !strings.Contains(c.column, linesMark) && m.has(c.column) {
			c.found, m.skips = true, append(m.skips, c)
		} else {
			lacking = append(lacking, c.flag)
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
	return &jsonMapping{spec: spec, skips: m.skips, reader: source.NewReader(source.Rules{Spec: spec, Zone: m.settings.zone})}
}

// byFlags guesses the fields that no flag names.
func (m *jsonMapper) byFlags() (*jsonMapping, error) {
	if err := m.takeFlags(); err != nil {
		return nil, err
	}
	top := guess.ScopeOf(m.tree.Under(""), Meaning)
	m.pick(top, "", "order-id")
	m.pick(top, "", "address")
	m.pickLines(top)
	if m.paths["address"] != "" {
		m.pick(top, "", "total", "amount", "price")
	}
	mapped, err := m.build()
	if err == nil {
		err = mapped.try(m.sample)
	}
	if err != nil {
		return nil, m.refuse(fmt.Sprintf("it cannot be read as it is: %v. Name the fields with --column FIELD=PATH, or in a --json-source file", err))
	}
	m.pickOptional(top, "currency")
	if m.paths["address"] != "" {
		for _, name := range []string{"paid", "refund", "created-at", "paid-at", "updated-at"} {
			m.pickOptional(top, name)
		}
	}
	if m.scaled != "" {
		return nil, m.refuse(fmt.Sprintf("%.60q seems to be in cents: give it `scale: 2` in a --json-source file, or name it with --column if it is not", m.scaled))
	} else if m.doubts != nil {
		return nil, m.refuse(fmt.Sprintf("it cannot be read without a guess: %s. Its first records read well with %s", strings.Join(m.doubts, "; "), strings.Join(m.flags, " ")))
	}
	return m.build()
}

// pick gives a field its likeliest path. That is in doubt if it has a rival, or only a name such as "amount".
func (m *jsonMapper) pick(s guess.Scope, prefix string, kinds ...string) {
	name := kinds[0]
	found := slices.DeleteFunc(s.Candidates(kinds...), func(p guess.Path) bool {
		return slices.Contains(slices.Collect(maps.Values(m.paths)), prefix+p.Name)
	})
	if _, settled := m.paths[name]; settled || len(found) == 0 {
		return
	}
	best := found[0]
	if m.paths[name] = prefix + best.Name; best.InMinorUnits() {
		m.scaled = m.paths[name]
	}
	meant, _ := Meaning(best.Name)
	stamp, err := cell.ParseStamp(best.Values[0].String())
	switch {
	case name == "updated-at" && err == nil && !stamp.Zoned() && m.settings.Timezone == "":
		m.doubt(name, m.paths[name], "names no zone, so check --timezone")
		m.flags = append(m.flags, "--timezone UTC")
	case len(found) > 1:
		m.doubt(name, m.paths[name], fmt.Sprintf("could be the %s, and so could %.60q", name, prefix+found[1].Name))
	case meant != name && name == "unit-price":
		m.doubt(name, m.paths[name], "could be the price of one piece, or the cost of the line")
	case meant != name && slices.Contains([]string{"total", "cost", "paid", "refund"}, name):
		m.doubt(name, m.paths[name], "is only likely to be the "+name+", and is read in whole units, not cents")
	}
}

func (m *jsonMapper) doubt(name, path, why string) {
	m.doubts = append(m.doubts, fmt.Sprintf("%.60q %s", m.paths[name], why))
	pair := name + "=" + path
	if !shellWord.MatchString(pair) {
		pair = "'" + strings.ReplaceAll(pair, "'", `'\''`) + "'"
	}
	m.flags = append(m.flags, "--column "+pair)
}

// pickOptional offers to leave out a field whose values cannot be read.
func (m *jsonMapper) pickOptional(s guess.Scope, name string) {
	if _, settled := m.paths[name]; settled {
		return
	}
	flags, doubts := m.flags, m.doubts
	if m.pick(s, "", name); m.paths[name] == "" {
		return
	}
	mapped, err := m.build()
	if err == nil {
		err = mapped.try(m.sample)
	}
	if err != nil {
		m.flags, m.doubts = flags, doubts
		m.doubt(name, "none", fmt.Sprintf("can be read only through a --json-source file, if at all (%v)", err))
		m.paths[name] = ""
	}
}

// pickLines looks for goods and costs in an array inside the order, or else in the record itself.
func (m *jsonMapper) pickLines(top guess.Scope) {
	goods, settled := m.paths["goods-id"]
	if settled && goods == "" {
		return
	}
	s, prefix := top, ""
	for _, p := range top.Paths {
		lines := guess.Scope{Paths: m.tree.Under(p.Name), Meaning: Meaning}
		if strings.HasPrefix(goods, p.Name+linesMark) || !settled && m.paths["address"] != "" && lines.Has("goods-id") {
			s, prefix = lines, p.Name+linesMark
			break
		}
	}
	flags, doubts := m.flags, m.doubts
	if m.pick(s, prefix, "goods-id"); m.paths["goods-id"] == "" {
		return
	}
	fields := s.LineFields()
	if m.paths["cost"] != "" {
		fields = nil
	} else if m.paths["unit-price"]+m.paths["quantity"] != "" {
		fields = [][]string{{"unit-price", "price"}, {"quantity"}}
	} else if prefix == "" && m.paths["address"] != "" && fields[0][0] == "cost" {
		fields[0] = slices.DeleteFunc(fields[0], func(kind string) bool { return kind == "total" }) // that is the order's
	}
	for _, kinds := range fields {
		m.pick(s, prefix, kinds...)
	}
	if !settled && m.paths["cost"]+m.paths["unit-price"] == "" {
		m.flags, m.doubts = flags, doubts
		m.doubt("goods-id", "none", "has no cost beside it")
		m.paths["goods-id"] = ""
	}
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
