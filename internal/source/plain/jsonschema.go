package plain

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// maxSchemaVisits bounds the work on a JSON Schema, whose alternatives can combine in very many ways.
const maxSchemaVisits = 1 << 18

// compileJSONSchema finds the decimals and times that Kafka Connect's converter declares in a JSON Schema.
// Messages are not validated against the schema.
func compileJSONSchema(root document, references []document) (*schema, error) {
	c := jsonSchemaCompiler{documents: map[string]*jsonNode{}, types: map[string]*connectType{}}
	for _, d := range append(references, root) {
		value, err := jsonscan.Parse([]byte(d.Text))
		if err != nil {
			return nil, fmt.Errorf("its text %w", err)
		}
		c.documents[d.Name] = c.parse(value, d.Name)
	}
	t := c.typeOf([]*jsonNode{c.documents[root.Name]})
	switch {
	case c.visits > maxSchemaVisits:
		return nil, errors.New("it has too many alternatives")
	case !c.declares:
		return &schema{JSONSchema, func(dst, body []byte) ([]byte, error) { return append(dst, body...), nil }}, nil
	}
	return &schema{JSONSchema, func(dst, body []byte) ([]byte, error) {
		r := resolver{Scanner: jsonscan.New(body), payload: body, out: dst}
		if r.value(t); r.Finish() != nil {
			return append(dst, body...), nil // its reader says what is wrong with it
		}
		return append(r.out, body[r.copied:]...), nil
	}}, nil
}

// jsonNode is a value in the text of a schema.
type jsonNode struct {
	number   int                  // it is unique among the documents
	document string               // the name of the reference that holds it, or "" for the root
	text     string               // of a string or a number
	children map[string]*jsonNode // by name or by index, as a JSON pointer finds them
}

// at follows a path, and returns an empty node if there is nothing there.
func (n *jsonNode) at(path ...string) *jsonNode {
	for _, name := range path {
		if n = n.children[name]; n == nil {
			return &jsonNode{}
		}
	}
	return n
}

type jsonSchemaCompiler struct {
	documents     map[string]*jsonNode
	types         map[string]*connectType // by the numbers of their schemas, so that a recursive schema ends
	nodes, visits int
	declares      bool // some decimal or time was found
}

func (c *jsonSchemaCompiler) parse(v jsonscan.Value, document string) *jsonNode {
	c.nodes++
	n := &jsonNode{number: c.nodes, document: document}
	if !v.IsObject() && !v.IsArray() {
		n.text = v.String()
		return n
	}
	n.children = map[string]*jsonNode{}
	for name, member := range v.Members {
		n.children[string(name)] = c.parse(member, document)
	}
	for element := range v.Elements {
		n.children[strconv.Itoa(len(n.children))] = c.parse(element, document)
	}
	return n
}

// typeOf returns how to read a value that any of those schemas may describe.
func (c *jsonSchemaCompiler) typeOf(schemas []*jsonNode) *connectType {
	schemas = c.expand(schemas)
	if len(schemas) == 0 || c.visits > maxSchemaVisits {
		return nil
	}
	var key []byte
	for _, s := range schemas {
		key = fmt.Append(key, s.number, " ")
	}
	if t, known := c.types[string(key)]; known {
		return t
	}
	t := declaredType(schemas)
	if t != nil {
		c.types[string(key)], c.declares = t, true
		return t
	}
	t = &connectType{fields: map[string]*connectType{}}
	c.types[string(key)] = t
	properties := map[string][]*jsonNode{}
	var items []*jsonNode
	for _, s := range schemas {
		for name, property := range s.at("properties").children {
			properties[name] = append(properties[name], property)
		}
		items = append(items, s.at("items"))
	}
	for name, alternatives := range properties {
		t.fields[name] = c.typeOf(alternatives)
	}
	t.elements = c.typeOf(items)
	return t
}

// expand adds all that the schemas refer to or combine, and sorts them. An optional field is a oneOf with null.
func (c *jsonSchemaCompiler) expand(pending []*jsonNode) (all []*jsonNode) {
	seen := map[*jsonNode]bool{}
	for i := 0; i < len(pending); i++ {
		s := pending[i]
		if c.visits++; s.children == nil || seen[s] {
			continue
		}
		seen[s] = true
		all = append(all, s)
		if ref := s.at("$ref").text; ref != "" {
			pending = append(pending, c.target(s.document, ref))
		}
		for _, keyword := range []string{"oneOf", "anyOf", "allOf"} {
			for _, branch := range s.at(keyword).children {
				pending = append(pending, branch)
			}
		}
	}
	slices.SortFunc(all, func(a, b *jsonNode) int { return a.number - b.number })
	return all
}

// target returns what a $ref names, in its own document or in one of the registry's. No other address is fetched.
func (c *jsonSchemaCompiler) target(from, ref string) *jsonNode {
	name, fragment, _ := strings.Cut(ref, "#")
	document := c.documents[cmp.Or(name, from)]
	pointer, err := url.PathUnescape(fragment)
	path := strings.Split(pointer, "/")
	if document == nil || err != nil || path[0] != "" {
		return &jsonNode{}
	}
	for i, step := range path {
		path[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return document.at(path[1:]...)
}

// declaredType returns the decimal or the time that the schemas declare, or nil if they declare none or disagree.
func declaredType(schemas []*jsonNode) (declared *connectType) {
	for _, s := range schemas {
		name := s.at("title").text
		scale, err := strconv.Atoi(s.at("connect.parameters", "scale").text)
		t := &connectType{name: name, scale: scale, clock: connectClocks[name]}
		switch kind := s.at("type").text; {
		case t.clock.Unit != 0, name == scaledDecimal, name == connectDecimal && err == nil:
			if declared != nil && (declared.name != t.name || declared.scale != t.scale) {
				return nil
			}
			declared = t
		case kind != "" && kind != "null":
			return nil
		}
	}
	return declared
}
