package guess

import (
	"regexp"
	"slices"
)

// Pick is the paths that could hold one field.
type Pick struct {
	Field    string
	Required bool
	Found    []Path // those whose values it could read, the likeliest first
	Named    []Path // those that are named like it, whatever their values
}

// ByLikeness reports whether the likeliest path has only a name such as "amount", which could mean something else.
func (p Pick) ByLikeness() bool { return !(Scope{Paths: p.Found[:1]}).Has(p.Field) }

// unnameable finds a bracket or an empty step, which a source file's paths cannot spell.
var unnameable = regexp.MustCompile(`[\[\]]|^$|^\.|[^\\]\.(\.|$)`)

func nameable(paths []Path) []Path {
	return slices.DeleteFunc(paths, func(p Path) bool { return unnameable.MatchString(p.Name) })
}

// Readable leaves out the candidates whose values the field could not read.
func (s Scope) Readable(field string, otherwise ...string) []Path {
	found := s.Candidates(append([]string{field}, otherwise...)...)
	return slices.DeleteFunc(found, func(p Path) bool { return !Fits(field, p) })
}

// Required picks a field from the paths that are named like it, or else like one of some other kinds.
func (s Scope) Required(field string, otherwise ...string) Pick {
	return Pick{Field: field, Required: true, Found: s.Readable(field, otherwise...), Named: s.Candidates(field)}
}

// Optional picks fields that may be left out.
func (s Scope) Optional(fields ...string) (picks []Pick) {
	for _, field := range fields {
		picks = append(picks, Pick{Field: field, Found: s.Readable(field), Named: s.Candidates(field)})
	}
	return picks
}

// HoldsItems reports whether the records are lines, and not orders.
func (s Scope) HoldsItems() bool { return s.Has("goods-id") && (!s.Has("total") || !s.Has("address")) }

// OrderFields picks an order's fields, but for its id.
func (s Scope) OrderFields() []Pick {
	required := []Pick{s.Required("total", "amount", "price"), s.Required("address")}
	return append(required, s.Optional("paid", "refund", "currency", "created-at", "updated-at")...)
}

// LineFields picks a line's goods, and the fields that give it its cost.
func (s Scope) LineFields() []Pick {
	if s.Has("quantity") && s.Has("unit-price", "price") && !s.Has("cost", "amount", "total") {
		return []Pick{s.Required("goods-id"), s.Required("unit-price", "price"), s.Required("quantity")}
	}
	return []Pick{s.Required("goods-id"), s.Required("cost", "amount", "total", "price", "unit-price")}
}

// Inside returns the paths in the elements of an array.
func (s *Tree) Inside(array string) Scope { return Scope{Paths: nameable(s.Under(array))} }

// LinesOf returns the first array of an order whose elements look like lines, or "".
func (s *Tree) LinesOf(order Scope) string {
	for _, p := range order.Paths {
		if s.Inside(p.Name).Has("goods-id") {
			return p.Name
		}
	}
	return ""
}
