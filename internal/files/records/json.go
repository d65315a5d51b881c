package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
	"github.com/ordertally/ordertally/internal/files/shape"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/pkg/order"
)

var jsonStart = regexp.MustCompile(`^\s*(\{\s*"|\[\s*(\{|\]\s*$))`)

// JSONRules is what bears on JSON with other field names, beside the flags.
type JSONRules struct {
	Source *source.Spec // may be nil
	// Alone says that the run has no other input, so that --column and --skip are meant for this one even if it has the
	// product's own names.
	Alone bool
}

// addJSON adds JSON Lines, or a document of records. Those that are not in the product's own names get a mapping.
func (b *Batch) addJSON(input Input) error {
	j := &jsonLines{name: input.Name, settings: b.settings, stream: input.Stream != nil}
	j.open = func(use func(io.Reader) error) error { return b.settings.text(input, use) }
	if !j.stream {
		if err := j.prepare(input.JSON); err != nil {
			return err
		}
	}
	b.parts = append(b.parts, part{name: input.Name, reader: j, stream: j.stream})
	return nil
}

func (j *jsonLines) prepare(rules JSONRules) (err error) {
	if j.settings.Purpose.Repair.Has(CarriedJSON) { // their form and their mapping are known
		if m := newJSONMapper(j, nil, false); rules.Source != nil {
			m.skips = j.settings.Filters
			j.mapped = m.compile(rules.Source)
		}
		return nil
	}
	if err := j.open(func(in io.Reader) error {
		start, err := io.ReadAll(io.LimitReader(in, rows.MaxRowBytes))
		j.form = rows.FormOf(start, func(name string) bool { meant, known := field.Of(name); return known && meant.Field == field.OrderID })
		return err
	}); err != nil {
		return err
	}
	flagged := len(j.settings.Columns)+len(j.settings.Filters)+len(j.settings.Label)+len(j.settings.Amount) > 0 || j.settings.Decimal+j.settings.DateOrder != ""
	mayBeOwn := rules.Source == nil && (!flagged || !rules.Alone && !j.form.Document)
	var sample []jsonscan.Value
	size, own := 0, false
	err = j.each(func(_ int64, text string, m *message, err error) error {
		if record, _ := jsonscan.Parse([]byte(text)); record.IsObject() {
			sample, size = append(sample, record), size+len(text)
		}
		if own = m.mark != "" || mayBeOwn && !m.otherCase && (err == nil || errors.Is(err, ErrNoZone)); own || len(sample) == shape.SampleRows || size > 4*shape.SampleBytes {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	} else if own || sample == nil {
		return nil
	}
	mapper := newJSONMapper(j, sample, rules.Alone)
	if rules.Source != nil {
		j.mapped, err = mapper.bySource(rules.Source)
	} else {
		j.mapped, err = mapper.byFlags()
	}
	return err
}

// json returns nil for a table.
func (p part) json() *jsonLines {
	j, _ := p.reader.(*jsonLines)
	return j
}

func (j *jsonLines) uses(c *mapping.Choice) bool {
	return j != nil && j.mapped != nil && slices.Contains(j.mapped.skips, c)
}

func (j *jsonLines) describe() string {
	if j == nil {
		return ""
	}
	text := "JSON Lines"
	if j.form.Wrapper != nil {
		text = "the JSON array " + strings.Join(j.form.Wrapper, ".")
	} else if j.form.Document {
		text = "JSON"
	}
	if j.mapped == nil {
		return text
	}
	var parts []string
	paths := j.mapped.paths()
	for _, name := range field.Names {
		if paths[name] != "" {
			parts = append(parts, fmt.Sprintf("%s=%.60q", name, paths[name]))
		}
	}
	return text + ": " + strings.Join(parts, ", ")
}

// jsonMapping reads records as the aggregator reads a topic that has a source.
type jsonMapping struct {
	spec     *source.Spec
	reader   *source.Reader
	skips    []*mapping.Choice
	changes  []*mapping.Question
	fromFile bool // the spec is a source file, and not made from flags and guesses
	order    source.Order
	item     source.Item
}

// paths gives each field's first path, as --column spells it.
func (j *jsonMapping) paths() map[string]string {
	paths := map[string]string{}
	add := func(s *source.Section, prefix string) {
		for name, refs := range s.Fields {
			paths[name] = prefix + refs[0].Path
		}
	}
	for _, s := range []*source.Section{j.spec.Items, j.spec.Orders} {
		if s != nil {
			if add(s, ""); s.Lines != nil {
				add(s.Lines, s.Lines.Path+linesMark)
			}
		}
	}
	return paths
}

func (j *jsonMapping) read(text []byte, idPrefix string, m *message) (err error) {
	if *m = (message{}); text[0] != '{' {
		return errors.New("it is not a JSON object")
	}
	for _, c := range j.skips {
		record, err := jsonscan.Parse(text)
		if err == nil && slices.ContainsFunc(c.Values, func(v string) bool { return strings.EqualFold(valueAt(record, c.Column), v) }) != c.Only {
			m.skipped = c.Flag
			return nil
		}
	}
	ctx, record := context.Background(), source.Message{Value: text} // there is no registry to wait for
	if o := &j.order; j.spec.Orders != nil {
		if err = j.reader.Order(ctx, &record, o); err == nil && o.LeftOut {
			err = errors.New("a value was left out by Debezium")
		}
		m.undated, m.zoneless = o.Notes.Undated, o.Notes.Zoneless
		if m.order, m.isOrder, m.dropped = o.Order, !o.Ignored, o.Dropped; o.Skipped { // as in a topic, it replaces the earlier version
			m.order, m.skipped = order.Order{ID: o.ID, UpdatedAt: o.UpdatedAt, Deleted: true}, "the source file's skip"
		}
		if err == nil && m.isOrder {
			m.order.ID, err = order.NormalizeID(idPrefix + m.order.ID)
		}
	}
	if it := &j.item; j.spec.Items != nil && err == nil && !m.order.Deleted {
		err = j.reader.Item(ctx, &record, it)
		if m.item, m.isItem = it.Item, !it.Ignored; err == nil && m.isItem {
			m.item.OrderID, err = order.NormalizeID(idPrefix + m.item.OrderID)
		}
	}
	if !m.isOrder && !m.isItem {
		m.skipped = "the source file passes it over"
	}
	garbledLine := slices.ContainsFunc(m.order.Items, func(l order.Line) bool { return cell.Garbled(l.GoodsID) })
	if garbledLine || cell.Garbled(m.order.ID+m.order.Address+m.item.OrderID+m.item.GoodsID) || err != nil && cell.Garbled(string(text)) {
		return fmt.Errorf("the record %w", cell.ErrGarbled)
	}
	return err
}

// valueAt returns a plain value as text, and "" for null.
func valueAt(record jsonscan.Value, path string) string {
	if v := source.Lookup(record, path); !v.Null() {
		return strings.TrimSpace(v.String())
	}
	return ""
}

// try returns the first fault if most of a sample is bad, or loses a time.
func (j *jsonMapping) try(sample []jsonscan.Value) (first error) {
	var m message
	bad := 0
	for _, record := range sample {
		if err := j.read(record.Raw, "", &m); err != nil || m.dropped != nil {
			bad, first = bad+1, cmp.Or(first, err, m.dropped)
		}
	}
	if 2*bad > len(sample) {
		return first
	}
	return nil
}
