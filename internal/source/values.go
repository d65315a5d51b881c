package source

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/datetime"
	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// field is where a mapping finds one field.
type field struct {
	name    string
	places  []place
	columns []string // of an id: the last name of its first path, or of each of its parts

	finder *finder
	isTime bool
}

type place struct {
	Ref
	*node                         // of an id in parts, the first's
	parts          []field        // of an id in parts
	zone, dateZone *time.Location // a date with no time must stay that day in a tally by day
	factor         order.Amount   // 10 to the minus Scale
}

func newField(f *finder, name string, refs []Ref, zone *time.Location) field {
	compiled := field{name: name, finder: f, isTime: slices.Contains(timeFields, name)}
	for i, ref := range refs {
		p := place{Ref: ref, node: f.add(ref.Paths()[0]), zone: time.UTC, dateZone: zone, factor: factorOf(ref.Scale)}
		if ref.Timezone != "" {
			p.zone, _ = cell.Zone(ref.Timezone) // Parse has checked it
			p.dateZone = p.zone
		}
		for _, part := range ref.Parts {
			p.parts = append(p.parts, newField(f, name, []Ref{{Path: part, Base64: ref.Base64}}, zone))
		}
		for _, path := range ref.Paths() {
			if i == 0 {
				compiled.columns = append(compiled.columns, f.add(path).name)
			}
		}
		compiled.places = append(compiled.places, p)
	}
	return compiled
}

// given reports whether the message has one of the field's paths.
func (f *field) given() bool {
	return slices.ContainsFunc(f.places, func(p place) bool { return p.Raw != nil })
}

// IsOneValue reports whether an object is read as a single value: a decimal, money, or a value in a box.
func IsOneValue(v jsonscan.Value) bool {
	_, isDecimal := plain.AppendScaledDecimal(nil, v)
	_, isMoney := unitsAndNanos(v)
	return isDecimal || isMoney && v.Member("nanos").Raw != nil || !unbox(v).IsObject()
}

// values reads the fields of one message into cells, and keeps the first error.
type values struct {
	err      error
	cells    tally.Cells
	leftOut  bool // some cell is the sign that its field keeps its earlier value
	currency string
	zoneless bool // a date with no time has been read in the pipeline's zone

	mark      cell.DecimalMark // as in Rules
	dateOrder datetime.Orders

	lastCurrency         struct{ text, code string } // spares normalising the same one again
	room, digits, idRoom [64]byte
}

// reset begins a message, or a line in its order's currency.
func (r *values) reset(currency string) {
	r.err, r.cells, r.leftOut, r.currency = nil, r.cells[:0], false, currency
}

// leaveOut notes that a field keeps its earlier value. A blank field is one that the state does not keep.
func (r *values) leaveOut(kept tally.Field) {
	if kept != "" {
		r.cells, r.leftOut = r.cells.WithLeftOut(kept), true
	}
}

// pick returns the first of a field's places that is not blank, with its value unboxed, and its text. It returns nil if
// all are, or if the value is unavailable: then the field, as kept, stays as it was.
func (r *values) pick(f *field, kept tally.Field, required bool) (*place, []byte) {
	for i := range f.places {
		p := &f.places[i]
		text, ok := p.Raw, true
		if p.IsObject() {
			p.Value = unbox(p.Value)
			text = p.Raw
		}
		if p.IsString() {
			text, ok = p.Text(r.room[:0])
		}
		switch {
		case !ok:
			r.wrong(f, p, "is not valid Unicode")
		case len(text) == 0 || p.Raw[0] == 'n' || f.isTime && f.finder.omitted(p.Value):
		case !isUnavailable(text):
			if text[0]-'!' <= '~'-'!' || len(bytes.TrimSpace(text)) > 0 {
				return p, text
			}
		case kept == "" && required:
			r.wrong(f, p, "was left out by Debezium: set REPLICA IDENTITY FULL on the table")
		default:
			r.leaveOut(kept)
			return nil, nil
		}
	}
	if required && r.err == nil {
		r.err = &missingError{f.name, f.places[0].Path}
	}
	return nil, nil
}

type missingError struct{ field, path string }

func (e *missingError) Error() string {
	return fmt.Sprintf("%s is missing or blank at %s", e.field, e.path)
}

func (r *values) wrong(f *field, p *place, problem string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s %.60q at %s %s", f.name, bytes.Trim(p.Raw, `"`), p.Path, problem)
	}
}

// fail keeps the first error.
func (r *values) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// text returns a field's text, which is valid until the next field is read.
func (r *values) text(f *field, kept tally.Field) []byte {
	p, text := r.pick(f, kept, false)
	if p != nil && (p.IsObject() || p.IsArray()) {
		r.wrong(f, p, "is not text: name a path inside it")
	}
	return text
}

// textKind says how one kind of text is trimmed, normalised and bounded.
type textKind struct {
	mostBytes int
	general   func(string) (string, error)
}

var (
	orderIDs  = textKind{order.MaxIDBytes, order.NormalizeID}
	labels    = textKind{order.MaxTextBytes, order.NormalizeLabel}
	addresses = textKind{order.MaxTextBytes, order.NormalizeAddress}
	goodsIDs  = textKind{order.MaxTextBytes, func(text string) (string, error) {
		item, err := order.Item{OrderID: "any", GoodsID: text}.Normalize()
		return item.GoodsID, err
	}}
)

// normalize returns plain ASCII as it is, without a copy.
func (k textKind) normalize(text []byte) ([]byte, error) {
	if n := len(text); 0 < n && n <= k.mostBytes && jsonscan.Plain(text) == n && text[0] != ' ' && text[n-1] != ' ' {
		return text, nil
	}
	normal, err := k.general(string(text))
	if normal != string(text) {
		text = []byte(normal)
	}
	return text, err
}
