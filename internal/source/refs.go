package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// fieldKind lists what a field of some kind can say beside its path.
type fieldKind []string

var (
	textField   = fieldKind{}
	idField     = fieldKind{"parts", "base64"}
	timeField   = fieldKind{"unit", "timezone"}
	termField   = fieldKind{"scale", "scales", "base64"}
	amountField = append(fieldKind{"add", "subtract"}, termField...)
)

func kindOfField(name string) fieldKind {
	switch {
	case slices.Contains(timeFields, name):
		return timeField
	case slices.Contains(amountFields, name):
		return amountField
	case strings.HasSuffix(name, "-id"):
		return idField
	}
	return textField
}

// own reads a section's labels or its amounts.
func (p *parser) own(s *Section, setting, node *yaml.Node, kind fieldKind) map[string][]Ref {
	fields := map[string][]Ref{}
	for name, refs := range p.members(node, setting.Value, nil) {
		if err := tally.CheckOwnName(name.Value); err != nil {
			p.fail(name, err.Error())
		} else if s.Labels[name.Value] != nil || s.Amounts[name.Value] != nil {
			p.fail(name, name.Value+" cannot be both a label and an amount")
		}
		fields[name.Value] = p.field(s, name, refs, kind, false)
	}
	return fields
}

// field reads the places of one field.
func (p *parser) field(s *Section, name, node *yaml.Node, kind fieldKind, required bool) []Ref {
	refs := p.places(name, node, kind)
	if len(refs) > 1 && slices.ContainsFunc(refs, Ref.isSum) {
		p.fail(node, name.Value+" can be a list of paths or one sum, not a list with a sum in it")
	}
	s.Mentions = append(s.Mentions, Mention{Setting: name.Value, Paths: pathsOf(refs), Line: name.Line, Required: required})
	return refs
}

func (p *parser) places(field, node *yaml.Node, kind fieldKind) (refs []Ref) {
	for _, ref := range list(node) {
		refs = append(refs, p.refs(field, ref, kind)...)
	}
	return refs
}

func (p *parser) refs(field, node *yaml.Node, kind fieldKind) (refs []Ref) {
	if node.Kind != yaml.MappingNode {
		return []Ref{{Path: p.path(field, node)}}
	}
	var ref Ref
	var paths []*yaml.Node
	for key, value := range p.members(node, field.Value, append([]string{"path"}, kind...)) {
		switch key.Value {
		case "path":
			paths = list(value)
		case "parts":
			for _, part := range list(value) {
				ref.Parts = append(ref.Parts, p.path(key, part))
			}
		case "add":
			ref.Add = p.terms(field, value)
		case "subtract":
			ref.Subtract = p.terms(field, value)
		case "scale":
			ref.Scale = p.scale(key, value)
		case "scales":
			ref.Scales = map[string]int{}
			for currency, scale := range p.members(value, "scales", nil) {
				ref.Scales[strings.ToUpper(currency.Value)] = p.scale(key, scale)
			}
		case "base64":
			ref.Base64 = scalar[bool](p, key, value)
		case "unit":
			if ref.Unit = scalar[string](p, key, value); units[ref.Unit] == 0 {
				p.fail(value, "unit must be s, ms, us, ns or days")
			}
		case "timezone":
			ref.Timezone = scalar[string](p, key, value)
			if _, err := cell.Zone(ref.Timezone); err != nil {
				p.fail(value, "timezone "+err.Error())
			}
		}
	}
	if (ref.Parts != nil || ref.isSum()) && paths == nil {
		return []Ref{ref.passedOn()}
	} else if paths == nil || ref.Parts != nil || ref.isSum() {
		p.fail(node, field.Value+" needs a path; in its place an id can have parts, and an amount add and subtract")
	}
	for _, path := range paths {
		ref.Path = p.path(field, path)
		refs = append(refs, ref)
	}
	return refs
}

func (p *parser) terms(field, node *yaml.Node) (terms [][]Ref) {
	for _, term := range list(node) {
		terms = append(terms, p.places(field, term, termField))
	}
	return terms
}

// passedOn gives the terms of a sum what the sum says of how to read them, unless they say it themselves.
func (r Ref) passedOn() Ref {
	if !r.isSum() {
		return r
	}
	for _, term := range slices.Concat(r.Add, r.Subtract) {
		for i := range term {
			t := &term[i]
			if t.Scale, t.Base64 = cmp.Or(t.Scale, r.Scale), t.Base64 || r.Base64; t.Scales == nil {
				t.Scales = r.Scales
			}
		}
	}
	return Ref{Add: r.Add, Subtract: r.Subtract}
}

func (p *parser) scale(key, node *yaml.Node) int {
	scale := scalar[int](p, key, node)
	if scale < 0 || scale > order.MaxFractionDigits {
		p.fail(node, fmt.Sprintf("a scale must be from 0 to %d", order.MaxFractionDigits))
	}
	return scale
}
