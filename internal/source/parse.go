package source

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/pkg/order"
)

// grammar says what each kind of section may hold.
var grammar = map[string]struct{ keys, required, optional []string }{
	"orders": {
		[]string{"topic", "debezium", "key", "fields", "labels", "amounts", "where", "skip", "only", "deleted", "lines"},
		[]string{"order-id", "total", "address"}, append([]string{"paid", "refund", "currency"}, timeFields...),
	},
	"items": {
		[]string{"topic", "debezium", "key", "fields", "labels", "amounts", "where", "skip", "only", "deleted"},
		[]string{"order-id", "goods-id"}, append([]string{"currency", "updated-at", "line-id"}, lineFields[1:]...),
	},
	"lines": {[]string{"path", "fields", "labels", "amounts", "where", "skip"}, lineFields[:1], lineFields[1:]},
	"join":  {keys: []string{"topic", "order-id", "by", "key", "where", "skip", "deleted"}},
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
	for key, value := range p.members(document.Content[0], "the file", []string{"orders", "items", "joins"}) {
		switch key.Value {
		case "orders":
			spec.Orders = p.section("orders", key, value)
		case "items":
			spec.Items = p.section("items", key, value)
		default:
			spec.Joins = p.joins(value)
		}
	}
	if spec.Orders == nil && spec.Items == nil {
		p.fail(document.Content[0], "the file has neither orders nor items")
	}
	if p.err == nil && len(spec.Joins) > 0 {
		p.checkJoins(spec)
	}
	if p.err == nil {
		p.checkSharedTopics(spec)
	}
	return spec, p.err
}

// parser keeps the first error.
type parser struct {
	name string
	err  error
}

func (p *parser) fail(at *yaml.Node, problem string) { p.failAt(at.Line, problem) }

func (p *parser) failAt(line int, problem string) {
	if p.err == nil {
		p.err = fmt.Errorf("%s:%d: %s", p.name, line, problem)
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

func (p *parser) section(kind string, name, node *yaml.Node) *Section {
	s, rules := &Section{Fields: map[string][]Ref{}, Line: name.Line}, grammar[kind]
	for key, value := range p.members(node, name.Value, rules.keys) {
		switch key.Value {
		case "path":
			s.Path = p.path(key, value)
		case "topic":
			s.Topic, s.TopicLine = scalar[string](p, key, value), key.Line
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
				required := slices.Contains(rules.required, field.Value) || slices.Contains(lineFields, field.Value)
				s.Fields[field.Value] = p.field(s, field, refs, kindOfField(field.Value), required)
			}
		case "labels":
			s.Labels = p.own(s, key, value, textField)
		case "amounts":
			s.Amounts = p.own(s, key, value, amountField)
		case "order-id":
			s.OrderID = p.field(s, key, value, idField, false)
		case "by":
			s.By = p.field(s, key, value, textField, false)
		case "skip":
			s.Skip = p.match(s, key, value)
		case "only":
			s.Only = p.match(s, key, value)
		case "deleted":
			s.Deleted = p.match(s, key, value)
		case "lines":
			s.Lines = p.section("lines", key, value)
			s.Mentions = append(s.Mentions, Mention{"lines", []string{s.Lines.Path}, key.Line, true})
		}
	}
	if problem := s.check(kind); problem != "" && kind == "join" {
		p.fail(name, "join "+name.Value+" "+problem)
	} else if problem != "" {
		p.fail(name, kind+" "+problem)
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
	case kind == "join" && s.Topic == "":
		return "needs a topic"
	case kind == "join" && (s.By == nil) == (s.OrderID == nil):
		return "needs either order-id, the column in which its rows name their order, or by, the column in which the order names its row"
	case kind == "join":
	case len(s.Labels)+len(s.Amounts) > order.MaxLabels:
		return fmt.Sprintf("can have at most %d labels and amounts", order.MaxLabels)
	case kind != "orders" && (has("cost") == has("unit-price") || has("unit-price") && !has("quantity")):
		return "needs either cost, or unit-price and quantity"
	case kind == "items" && !s.Debezium && (has("updated-at") || s.Deleted != nil):
		return "can have updated-at or deleted only under debezium: other items just accumulate"
	case s.Debezium && has("line-id"):
		return "needs no line-id under debezium, where a row is known by its key"
	case s.Debezium && s.Only != nil:
		return "cannot have only under debezium, since a row that stopped matching would stay: use where or skip"
	}
	return ""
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
		path := matchKey(paths)
		for _, value := range list(values) {
			if match[path] = append(match[path], value.Value); value.Kind != yaml.ScalarNode {
				p.fail(value, path+" must have a value, or a list of them")
			}
		}
		s.Mentions = append(s.Mentions, Mention{Setting: setting.Value, Paths: paths, Line: key.Line})
	}
	return match
}
