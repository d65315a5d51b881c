package plain

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroInt
	avroLong
	avroFloat
	avroDouble
	avroString
	avroBytes
	avroFixed
	avroEnum
	avroArray
	avroMap
	avroUnion
	avroRecord
)

var avroKinds = map[string]avroKind{
	"null": avroNull, "boolean": avroBoolean, "int": avroInt, "long": avroLong, "float": avroFloat, "double": avroDouble,
	"string": avroString, "bytes": avroBytes, "fixed": avroFixed, "enum": avroEnum, "array": avroArray, "map": avroMap,
	"union": avroUnion, "record": avroRecord, "error": avroRecord,
}

var avroClocks = map[string]Clock{
	"date":                   {Unit: Day},
	"timestamp-millis":       {Unit: time.Millisecond},
	"timestamp-micros":       {Unit: time.Microsecond},
	"timestamp-nanos":        {Unit: time.Nanosecond},
	"local-timestamp-millis": {Unit: time.Millisecond, Local: true},
	"local-timestamp-micros": {Unit: time.Microsecond, Local: true},
	"local-timestamp-nanos":  {Unit: time.Nanosecond, Local: true},
}

// avroType is the plan for reading one type. That of a recursive type leads back to itself.
type avroType struct {
	kind        avroKind
	decimal     bool
	bigDecimal  bool // each value brings its own scale
	scale, size int
	clock       Clock
	symbols     []string    // as JSON
	inner       []*avroType // a union's branches, or the one type in an array or a map
	fields      []avroField
}

type avroField struct {
	*avroType
	place, label string // shop.Order.id, and "id":
}

func compileAvro(root document, references []document) (*schema, error) {
	var cache avro.SchemaCache
	var parsed *avro.Schema
	for _, d := range append(references, root) {
		text, err := jsonscan.Parse([]byte(d.Text))
		if err != nil {
			return nil, fmt.Errorf("its text %w", err)
		}
		// Registries accept names and defaults that the specification does not, and reading needs neither.
		if parsed, err = cache.Parse(string(appendWithoutDefaults(nil, text)), avro.WithLaxNames(nil)); err != nil {
			return nil, err
		}
	}
	c := avroCompiler{named: map[string]*avroType{}}
	t := c.compile(parsed.Root(), "")
	for name, named := range c.named {
		if named.kind == avroNull {
			c.err = fmt.Errorf("type %s is not defined", name)
		}
	}
	return &schema{Avro, t.appendJSON}, c.err
}

func appendWithoutDefaults(dst []byte, v jsonscan.Value) []byte {
	o := output{out: dst}
	switch {
	case v.IsObject():
		o.put('{')
		for name, member := range v.Members {
			if string(name) != "default" {
				o.raw(quoted(string(name)) + ":")
				o.out = append(appendWithoutDefaults(o.out, member), ',')
			}
		}
		o.close('}')
	case v.IsArray():
		o.put('[')
		for element := range v.Elements {
			o.out = append(appendWithoutDefaults(o.out, element), ',')
		}
		o.close(']')
	default:
		return append(dst, v.Raw...)
	}
	return o.out
}

type avroCompiler struct {
	named map[string]*avroType // by full name
	err   error
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// byName returns a named type, which is empty until its definition has been met.
func (c *avroCompiler) byName(name string) *avroType {
	if c.named[name] == nil {
		c.named[name] = &avroType{}
	}
	return c.named[name]
}

func (c *avroCompiler) compile(n *avro.SchemaNode, namespace string) *avroType {
	kind, builtIn := avroKinds[n.Type]
	// A schema may give its own type the name of a complex one.
	if !builtIn || kind >= avroFixed && n.Name == "" && n.Items == nil && n.Values == nil && n.Branches == nil {
		if name := fullName(namespace, n.Type); c.named[name] != nil || c.named[n.Type] == nil {
			return c.byName(name)
		}
		return c.named[n.Type]
	}
	t, name := &avroType{}, fullName(n.Namespace, n.Name)
	if kind == avroRecord || kind == avroEnum || kind == avroFixed {
		t = c.byName(name)
	}
	t.kind, t.size = kind, n.Size
	switch kind {
	case avroInt, avroLong:
		connectName, _ := n.Props["connect.name"].(string)
		t.clock = cmp.Or(connectClocks[connectName], avroClocks[n.LogicalType])
	case avroString:
		t.clock.ZoneAssumed = n.Props["connect.name"] == isoTimestamp
	case avroBytes, avroFixed:
		c.decimal(t, n)
	case avroEnum:
		for _, symbol := range n.Symbols {
			t.symbols = append(t.symbols, quoted(symbol))
		}
	case avroArray:
		t.inner = []*avroType{c.compile(n.Items, namespace)}
	case avroMap:
		t.inner = []*avroType{c.compile(n.Values, namespace)}
	case avroUnion:
		for i := range n.Branches {
			t.inner = append(t.inner, c.compile(&n.Branches[i], namespace))
		}
	case avroRecord:
		inside := name[:max(0, strings.LastIndexByte(name, '.'))]
		for _, f := range n.Fields {
			t.fields = append(t.fields, avroField{c.compile(&f.Type, inside), name + "." + f.Name, quoted(f.Name) + ":"})
		}
	}
	return t
}

func (c *avroCompiler) decimal(t *avroType, n *avro.SchemaNode) {
	switch {
	case n.LogicalType == "big-decimal":
		t.bigDecimal = true
	case n.LogicalType == "decimal" && n.OkLogicalType():
		t.decimal, t.scale = true, n.Scale
	case n.Props["connect.name"] == connectDecimal:
		parameters, _ := n.Props["connect.parameters"].(map[string]any)
		scale, err := strconv.Atoi(fmt.Sprint(parameters["scale"]))
		if t.decimal, t.scale = true, scale; err != nil {
			c.err = errors.New("a decimal's scale is missing or not an integer")
		}
	case n.LogicalType == "decimal": // the specification falls back to bytes, whose base64 can pass for a number
		c.err = errors.New("a decimal's precision or scale is not valid")
	}
}
