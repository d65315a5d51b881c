// Package guess lists the paths of some JSON records, and drafts which of them hold the fields of orders and items. Topics
// and JSON files share it: `inspect` writes a draft's doubts as comments, and a file's become questions.
package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/field"
	"github.com/ordertally/ordertally/internal/jsonscan"
)

var (
	// envelope is the way from an event to the order inside it.
	envelope = regexp.MustCompile(`(?i)^((data|payload|object|order|detail|body)\.)+`)
	// dressing is what a name says of its value's form, and not of its meaning.
	dressing = regexp.MustCompile(`(?i)[._]?(minor_?units|minor|in_?cents|cents|micros|gmt|utc|ms|millis)$|^current_?`)
	// better and worse decide between names of the same rank.
	better     = regexp.MustCompile(`(?i)(^|\.)current|(gmt|utc|sku)$`)
	worse      = regexp.MustCompile(`(?i)address_?1$|country$`)
	minorUnits = regexp.MustCompile(`(?i)minor|cents`)

	synonyms = map[string]string{"amount_captured": "paid", "amount_received": "paid", "amount_total": "total"}
)

// meaning returns the field that a name stands for, and its rank; the lower, the better. It knows some columns of shops'
// tables, beside the names that files' columns go by.
func meaning(name string) (string, int) {
	const last = 5
	if ofShops := map[string]string{"variant_id": "goods-id", "product_net_revenue": "cost"}[name]; ofShops != "" {
		return ofShops, last
	} else if meant, known := field.Of(name); known {
		return meant.Field.String(), meant.Rank
	}
	return "", 0
}

// Scope is the paths of an order, or of a line.
type Scope struct {
	Paths []Path
	Home  string // the envelope that the order is in, or ""
	Keyed bool   // the messages' keys would be order ids
}

// ScopeOf finds the envelope by where the money is.
func ScopeOf(paths []Path) Scope {
	s := Scope{Paths: nameable(paths)}
	if totals := s.Candidates("total", "amount", "cost", "unit-price", "price"); totals != nil {
		s.Home = envelope.FindString(totals[0].Name)
	}
	return s
}

// Has reports whether a path could hold one of the fields.
func (s Scope) Has(fields ...string) bool { return s.Candidates(fields...) != nil }

// Candidates lists the paths that could hold a field, or else one of some others, the likeliest first. They are judged
// by the names that files' columns go by.
func (s Scope) Candidates(fields ...string) (found []Path) {
	scores := map[string]int{}
	for _, p := range s.Paths {
		if len(p.Values) == 0 || p.All(isBlank) || p.All(IsBool) || p.Values[0].IsArray() {
			continue
		}
		whole := dressing.ReplaceAllString(envelope.ReplaceAllString(p.Name, ""), "")
		parts := strings.Split(whole, ".")
		first, last := parts[0], parts[len(parts)-1]
		// shipping_address.city is tried whole, then as shipping city, and then as city.
		for i, name := range []string{whole, strings.TrimSuffix(strings.TrimSuffix(first, "_address"), "Address") + " " + last, last} {
			if synonym, known := synonyms[name]; known {
				name = synonym
			}
			field, rank := meaning(name)
			if place := slices.Index(fields, field); place >= 0 && (i == 0 || name != "id") { // customer.id is no order's
				scores[p.Name], found = 1000*place+200*(i/2)+20*rank+s.demerits(field, p), append(found, p)
				break
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Path) int { return scores[a.Name] - scores[b.Name] })
	return found
}

func (s Scope) demerits(field string, p Path) int {
	n := 4 * strings.Count(p.Name, ".")
	if !strings.HasPrefix(p.Name, s.Home) {
		n += 400
	}
	if s.Keyed && field == "order-id" && 2*p.Keyed > len(p.Values) {
		n -= 300 // only then do tombstones find their orders
	}
	if better.MatchString(p.Name) {
		n--
	} else if worse.MatchString(p.Name) {
		n++
	}
	return n
}

// Fallback returns the path that stands in where the first is blank: the billing address for the shipping address, or
// a line's other id.
func Fallback(field string, found []Path) (index int) {
	last := func(p Path) string { return p.Name[strings.LastIndexAny(p.Name, "._")+1:] }
	return 1 + slices.IndexFunc(found[1:], func(p Path) bool {
		return p.filled() > found[0].filled() && (field == "goods-id" || field == "address" && last(p) == last(found[0]))
	})
}

func isBlank(v jsonscan.Value) bool { return strings.TrimSpace(v.String()) == "" && v.IsString() }

// IsBool reports whether a value is true or false.
func IsBool(v jsonscan.Value) bool { return string(v.Raw) == "true" || string(v.Raw) == "false" }

func (p Path) filled() int { return len(slices.DeleteFunc(slices.Clone(p.Values), isBlank)) }

// InMinorUnits reports whether the path's name says that it holds hundredths.
func (p Path) InMinorUnits() bool { return minorUnits.MatchString(p.Name) }
