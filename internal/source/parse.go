package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/internal/cell"
	"github.com/ordertally/ordertally/pkg/order"
)

// grammar says what each kind of section may hold.
var grammar = map[string]struct{ keys, required, optional []string }{
	"orders": {
		[]string{"topic", "debezium", "key", "fields", "where", "skip", "only", "deleted", "lines"},
		[]string{"order-id", "total", "address"}, append([]string{"paid", "refund", "currency"}, timeFields...),
	},
	"items": {
		[]string{"topic", "debezium", "key", "fields", "where", "skip", "only", "deleted"},
		[]string{"order-id", "goods-id"}, append([]string{"currency", "updated-at"}, lineFields[1:]...),
	},
	"lines": {[]string{"path", "fields", "where", "skip"}, lineFields[:1], lineFields[1:]},
}

// Parse reads a source file. An error gives its name and the line.
func Parse(name string, text []byte) (*Spec, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(document.Content) == 0 {
		return nil, fmt.Errorf("%s is empty: `aggregator inspect TOPIC` prints one to start from", name)
	}
	p, spec := parser{name: name}, &Spec{Name: name}
	p.refuseBlanks(&document)
	for key, value := range p.members(document.Content[0], "the file", []string{"orders", "items"}) {
		if key.Value == "orders" {
			spec.Orders = p.section(key, value)
		} else {
			spec.Items = p.section(key, value)
		}
	}
	if spec.Orders == nil && spec.Items == nil {
		p.fail(document.Content[0], "the file has neither orders nor items")
	}
	if spec.ItemsInput() == OrdersInput && (spec.Items.Debezium != spec.Orders.Debezium || spec.Items.Key != spec.Orders.Key) {
		p.fail(document.Content[0], "orders and items read one topic, so they must agree on debezium and key")
	}
	return spec, p.err
}

// parser keeps the first error.
type parser struct {
	name string
	err  error
}

func (p *parser) fail(at *yaml.Node, problem string) {
	if p.err == nil {
		p.err = fmt.Errorf("%s:%d: %s", p.name, at.Line, problem)
	}
}

// members yields a mapping's keys and values. Unless known is nil, it lists the keys that there may be.
func (p *parser) members(node *yaml.Node, what string, known []string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode {
			p.fail(node, what+" must be a mapping of names to values")
			return
		}
		seen := map[string]bool{}
		for pair := range slices.Chunk(node.Content, 2) {
			switch key := pair[0]; {
			case known != nil && !slices.Contains(known, key.Value):
				p.fail(key, fmt.Sprintf("%s cannot have %q; it can have %s", what, key.Value, strings.Join(known, ", ")))
			case seen[key.Value] && key.Kind == yaml.ScalarNode:
				p.fail(key, fmt.Sprintf("%q is given twice", key.Value))
			case !yield(key, cmp.Or(pair[1].Alias, pair[1])):
				return
			}
			seen[pair[0].Value] = true
		}
	}
}

func scalar[T string | int | bool](p *parser, key, node *yaml.Node) (value T) {
	if node.Kind != yaml.ScalarNode || node.Decode(&value) != nil {
		p.fail(node, fmt.Sprintf("%s must be one value, of type %T", key.Value, value))
	}
	return value
}

// list takes a single value for a list of one.
func list(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		return node.Content
	}
	return []*yaml.Node{node}
}

func (p *parser) path(key, node *yaml.Node) string {
	path := scalar[string](p, key, node)
	if slices.Contains(splitPath(path), "") {
		p.fail(node, fmt.Sprintf("%q is not a path such as shipping.city", path))
	}
	return path
}

func (p *parser) section(name, node *yaml.Node) *Section {
	s, rules := &Section{Fields: map[string][]Ref{}}, grammar[name.Value]
	for key, value := range p.members(node, name.Value, rules.keys) {
		switch key.Value {
		case "path":
			s.Path = p.path(key, value)
		case "topic":
			s.Topic = scalar[string](p, key, value)
		case "where":
			s.Where = p.match(s, key, value)
		case "debezium":
			s.Debezium = scalar[bool](p, key, value)
		case "key":
			if s.Key = scalar[string](p, key, value); s.Key != "integer" {
				p.fail(value, "key can only be integer, for the keys of Java's LongSerializer and IntegerSerializer")
			}
		case "fields":
			for field, refs := range p.members(value, "the fields of "+name.Value, slices.Concat(rules.required, rules.optional)) {
				mention := Mention{Setting: field.Value, Line: field.Line, Required: slices.Contains(rules.required, field.Value) || slices.Contains(lineFields, field.Value)}
				for _, ref := range list(refs) {
					s.Fields[field.Value] = append(s.Fields[field.Value], p.refs(field, ref)...)
				}
				for _, ref := range s.Fields[field.Value] {
					mention.Paths = append(mention.Paths, ref.Paths()...)
				}
				s.Mentions = append(s.Mentions, mention)
			}
		case "skip":
			s.Skip = p.match(s, key, value)
		case "only":
			s.Only = p.match(s, key, value)
		case "deleted":
			s.Deleted = p.match(s, key, value)
		case "lines":
			s.Lines = p.section(key, value)
			s.Mentions = append(s.Mentions, Mention{"lines", []string{s.Lines.Path}, key.Line, true})
		}
	}
	if problem := s.check(name.Value); problem != "" {
		p.fail(name, name.Value+" "+problem)
	}
	return s
}

func (s *Section) check(kind string) (problem string) {
	has := func(field string) bool { return s.Fields[field] != nil }
	for _, field := range grammar[kind].required {
		if !has(field) {
			return "needs the field " + field
		}
	}
	switch {
	case kind == "lines" && s.Path == "":
		return "needs a path"
	case kind != "orders" && (has("cost") == has("unit-price") || has("unit-price") != has("quantity")):
		return "needs either cost, or unit-price and quantity"
	case kind == "items" && !s.Debezium && (has("updated-at") || s.Deleted != nil):
		return "can have updated-at or deleted only under debezium: other items just accumulate"
	case s.Debezium && s.Only != nil:
		return "cannot have only under debezium, since a row that stopped matching would stay: use where or skip"
	}
	return ""
}

func (p *parser) refs(field, node *yaml.Node) (refs []Ref) {
	if node.Kind != yaml.MappingNode {
		return []Ref{{Path: p.path(field, node)}}
	}
	known := []string{"path"}
	switch {
	case slices.Contains(timeFields, field.Value):
		known = append(known, "unit", "timezone")
	case slices.Contains(amountFields, field.Value):
		known = append(known, "scale", "scales", "base64")
	case strings.HasSuffix(field.Value, "-id"):
		known = append(known, "parts", "base64")
	}
	var ref Ref
	var paths []*yaml.Node
	for key, value := range p.members(node, field.Value, known) {
		switch key.Value {
		case "path":
			paths = list(value)
		case "parts":
			for _, part := range list(value) {
				ref.Parts = append(ref.Parts, p.path(key, part))
			}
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
	if ref.Parts != nil && paths == nil {
		return []Ref{ref}
	} else if paths == nil || ref.Parts != nil {
		p.fail(node, field.Value+" needs a path, or for an id either a path or parts")
	}
	for _, path := range paths {
		ref.Path = p.path(field, path)
		refs = append(refs, ref)
	}
	return refs
}

func (p *parser) scale(key, node *yaml.Node) int {
	scale := scalar[int](p, key, node)
	if scale < 0 || scale > order.MaxFractionDigits {
		p.fail(node, fmt.Sprintf("a scale must be from 0 to %d", order.MaxFractionDigits))
	}
	return scale
}

func (p *parser) match(s *Section, setting, node *yaml.Node) Match {
	match := Match{}
	for key, values := range p.members(node, setting.Value, nil) {
		var paths []string
		for _, path := range list(key) {
			for _, text := range PathsOf(path.Value) { // the stored form has a list as text
				paths = append(paths, p.path(setting, &yaml.Node{Kind: path.Kind, Value: text, Line: path.Line}))
			}
		}
		path := paths[0]
		if len(paths) > 1 {
			text, _ := json.Marshal(paths) // strings always marshal
			path = string(text)
		}
		for _, value := range list(values) {
			if match[path] = append(match[path], value.Value); value.Kind != yaml.ScalarNode {
				p.fail(value, path+" must have a value, or a list of them")
			}
		}
		s.Mentions = append(s.Mentions, Mention{Setting: setting.Value, Paths: paths, Line: key.Line})
	}
	return match
}
