package mapping

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/internal/field"
)

//go:embed layouts/*.yaml
var layoutFiles embed.FS

// layout is a well-known export: a saved mapping, and the headers by which it is recognised.
type layout struct {
	Version      int
	Name         string
	RecognisedBy []string `yaml:"recognised-by"`
	Column, Only []string
	DiscountAs   string `yaml:"discount-as"`
}

var layouts = sync.OnceValue(func() (all []layout) {
	paths, _ := fs.Glob(layoutFiles, "layouts/*") // the pattern is sound
	for _, path := range paths {
		var l layout
		text, _ := layoutFiles.ReadFile(path) // it is part of the program
		if err := yaml.Unmarshal(text, &l); err != nil {
			panic(fmt.Sprint(path, ": ", err))
		}
		all = append(all, l)
	}
	return all
})

// applyLayout fills in what the user has left open from the known layout that has the most of the table's headers.
func (m *mapper) applyLayout() {
	var best layout
	for _, l := range layouts() {
		lacks := slices.ContainsFunc(l.RecognisedBy, func(header string) bool { return !slices.Contains(m.names, field.Spell(header)) })
		if !lacks && len(l.RecognisedBy) > len(best.RecognisedBy) && (m.Layouts == nil || slices.Contains(m.Layouts, l.Name)) {
			best = l
		}
	}
	m.Layout = best.Name
	// A user who names any of the money reads it in another way than the layout does.
	money := []field.Field{field.Cost, field.UnitPrice, field.Discount, field.Total}
	ownMoney := slices.ContainsFunc(money, func(f field.Field) bool { return m.chosen[f] && m.Has(f) })
	for _, pair := range best.Column {
		_, header, _ := strings.Cut(pair, "=")
		f, choice := FieldOf(pair), Choice{Column: header}
		column := choice.In(m.Headers)
		if m.chosen[f] || ownMoney && (slices.Contains(money, f) || f == field.Quantity) {
			continue
		} else if choice.IsNone() || column != None && m.unused(column) && (f != field.Address || m.filled(column) > 0) {
			m.At[f], m.chosen[f] = column, true
		}
	}
	if !ownMoney {
		m.DiscountAs = best.DiscountAs
	}
	known, _ := Options{Only: best.Only}.Choices() // a test reads every layout
	for _, c := range known.Filters {
		if index := c.In(m.Headers); index != None && !slices.ContainsFunc(m.Filters, func(f Filter) bool { return f.Index == index }) {
			m.Filters = append(m.Filters, Filter{c, index})
		}
	}
}
