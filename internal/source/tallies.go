package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// Tallies is a file of a pipeline's own tallies.
type Tallies struct {
	Name string // of the file
	List []tally.Declaration

	lines map[[2]string]int // by a tally's name, and a name in its by or sum, or ""
}

// ParseTallies reads a file of tallies. An error gives its name and the line. An empty file declares none.
func ParseTallies(name string, text []byte) (*Tallies, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	p, t := parser{name: name}, &Tallies{Name: name, List: []tally.Declaration{}, lines: map[[2]string]int{}}
	if len(document.Content) == 0 {
		return t, nil
	}
	for key, value := range p.members(document.Content[0], "the file", nil) {
		d := p.tally(t, key, value)
		t.List = append(t.List, d)
		if culprit, err := d.Check(); err != nil {
			p.failAt(t.lines[[2]string{d.Name, culprit}], "tally "+d.Name+": "+err.Error())
		} else if _, err := tally.TablesOf("UTC", t.List); err != nil {
			p.fail(key, err.Error())
		}
	}
	return t, p.err
}

func (p *parser) tally(t *Tallies, name, node *yaml.Node) tally.Declaration {
	d := tally.Declaration{Name: name.Value}
	t.lines[[2]string{d.Name}] = name.Line
	names := func(key, value *yaml.Node) (all []string) {
		if value.Kind == yaml.SequenceNode && len(value.Content) == 0 {
			return nil
		}
		for _, one := range list(value) {
			all = append(all, scalar[string](p, key, one))
			t.lines[[2]string{d.Name, one.Value}] = one.Line
		}
		return all
	}
	for key, value := range p.members(node, "tally "+d.Name, []string{"from", "by", "sum", "timezone"}) {
		switch key.Value {
		case "from":
			if d.From = scalar[string](p, key, value); d.From == "orders" {
				d.From = ""
			} else if !d.OfLines() {
				p.fail(value, "from must be orders or lines")
			}
		case "by":
			d.By = names(key, value)
		case "sum":
			d.Sum = names(key, value)
		default:
			d.Zone = scalar[string](p, key, value)
			if _, err := cell.Zone(d.Zone); err != nil || d.Zone == "Local" {
				p.fail(value, fmt.Sprintf("timezone %q is not a zone such as Asia/Shanghai or +08:00", d.Zone))
			}
		}
	}
	return d
}

// Refuse returns an error with the line of a tally, or of a name in its by or sum.
func (t *Tallies) Refuse(d tally.Declaration, name, problem string) error {
	place := t.Name
	if line := t.lines[[2]string{d.Name, name}]; line > 0 {
		place += ":" + strconv.Itoa(line)
	}
	return fmt.Errorf("%s: tally %s: %s", place, d.Name, problem)
}

// Names is the labels and the further amounts that some records have.
type Names struct {
	Labels, Amounts []string
	Any             bool // nothing says which names they have
}

// Offer is the names that a pipeline's orders have, and those that its lines have.
type Offer struct{ Orders, Lines Names }

// Offer returns the names that the file maps. The product's own JSON can have any. The file may be nil.
func (s *Spec) Offer() (o Offer) {
	add := func(to *Names, section *Section) {
		if section != nil {
			to.Labels, to.Amounts = slices.AppendSeq(to.Labels, maps.Keys(section.Labels)), slices.AppendSeq(to.Amounts, maps.Keys(section.Amounts))
		}
	}
	orders, items := s.Section(false), s.Section(true)
	if add(&o.Orders, orders); orders != nil {
		add(&o.Lines, orders.Lines)
	}
	add(&o.Lines, items)
	o.Orders.Any, o.Lines.Any = orders == nil, items == nil && (orders == nil || orders.Lines == nil)
	return o
}

// Unknown returns the first name in a tally that the records do not have, and the names that they have in its place.
func (o Offer) Unknown(d tally.Declaration) (name string, others []string) {
	for _, name := range d.OwnNames() {
		known := o.Orders
		if d.OfLines() { // a line has its order's labels, but not its amounts
			known = Names{slices.Concat(o.Orders.Labels, o.Lines.Labels), o.Lines.Amounts, o.Lines.Any || o.Orders.Any && slices.Contains(d.By, name)}
		}
		if others = known.Amounts; slices.Contains(d.By, name) {
			others = known.Labels
		}
		if !known.Any && !slices.Contains(others, name) {
			return name, slices.Compact(slices.Sorted(slices.Values(others)))
		}
	}
	return "", nil
}

// Check refuses a tally that would be wrong in a pipeline with that source file, which may be nil, and with that zone.
// The advice says how to give the records a name that is unknown.
func (t *Tallies) Check(spec *Spec, zone string, offer Offer, advice string) error {
	orders, items := spec.Section(false), spec.Section(true)
	for _, d := range t.List {
		name, others := offer.Unknown(d)
		switch {
		case name != "":
			kind, of := map[bool]string{true: "label", false: "amount"}[slices.Contains(d.By, name)], cmp.Or(d.From, "orders")
			return t.Refuse(d, name, fmt.Sprintf("the %s have no %s %s; they have %s. %s", of, kind, name, cmp.Or(strings.Join(others, ", "), "none"), advice))
		case d.Timed() && cmp.Or(d.Zone, zone) == "":
			return t.Refuse(d, "", "it goes by time, so it needs a timezone, or a pipeline with --daily")
		case d.Timed() && orders != nil && orders.Fields["created-at"] == nil:
			return t.Refuse(d, "", "it goes by time, and the source file maps no created-at")
		case d.OfLines() && items != nil && !items.Debezium && items.Fields["line-id"] == nil:
			return t.Refuse(d, "", "lines can be summed only if each is known: give the source file's items a line-id, or `debezium: true`")
		}
	}
	return nil
}

// Lacks says what a tally needs that a generation with those features has not stored, or returns "".
func Lacks(features pipeline.Features, d tally.Declaration) string {
	var spec *Spec
	if features.Source.Text != "" {
		spec, _ = Parse("", []byte(features.Source.Text)) // a generation has run with it
	}
	orders, items := spec.Section(false), spec.Section(true)
	onlyRows := orders != nil && orders.Lines == nil && items != nil && items.Debezium
	if name, _ := spec.Offer().Unknown(d); name != "" {
		return name
	} else if d.OfLines() && !features.Needs.Lines && !onlyRows {
		return "every line of each order"
	}
	return ""
}
