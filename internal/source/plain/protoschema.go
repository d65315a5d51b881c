package plain

import (
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// protoMessage is the plan for reading one type of message.
type protoMessage struct {
	fields []protoField
	low    []int // by field number, a field's index plus one; the rest are in high
	high   map[protowire.Number]int
	oneofs int
	known  wellKnown
	entry  bool // of a map

	nested     []*protoMessage
	spelledOut []*protoMessage // nested, less the entries that a schema's text only implies by its maps
}

type protoField struct {
	place, label string // shop.Order.id, and "id":
	absent       string // the JSON of a field that is not on the wire
	kind         protoreflect.Kind
	wire         protowire.Type
	list, isMap  bool
	oneof        int // its index, or -1
	message      *protoMessage
	symbols      map[int32]string // as JSON
}

// index returns -1 for a field that the schema does not have.
func (m *protoMessage) index(number protowire.Number) int {
	if int(number) < len(m.low) {
		return m.low[number] - 1
	}
	return m.high[number] - 1
}

// impliedEntry finds a map in a schema's text. A registry prints either all maps so, or all with their entries' types.
var impliedEntry = regexp.MustCompile(`\bmap\s*<`)

func compileProtobuf(root document, references []document) (*schema, error) {
	file, err := linkProtobuf(root, references)
	if err != nil {
		return nil, err
	}
	c := protoCompiler{plans: map[protoreflect.FullName]*protoMessage{}, enums: map[protoreflect.FullName]map[int32]string{}}
	c.impliedEntries = impliedEntry.MatchString(root.Text)
	top := &protoMessage{nested: c.messages(file.Messages())}
	return &schema{Protobuf, top.appendJSON}, c.err
}

func linkProtobuf(root document, references []document) (protoreflect.FileDescriptor, error) {
	const rootName = "(schema)"
	resolve := func(name string) (found protocompile.SearchResult, err error) {
		text, ok := builtInImports[name]
		if i := slices.IndexFunc(references, func(d document) bool { return d.Name == name }); i >= 0 {
			text = references[i].Text
		} else if name == rootName {
			text = root.Text
		} else if strings.HasPrefix(name, "google/type/") {
			found.Desc, err = protoregistry.GlobalFiles.FindFileByPath(name)
			return found, err
		} else if !ok {
			return found, fmt.Errorf("it imports %s, which is not among its references", name)
		}
		found.Proto, err = parseProtobuf(name, text)
		return found, err
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(resolve))}
	// This waits for nothing outside, and a context that ended would be taken for the schema's fault.
	files, err := compiler.Compile(context.Background(), rootName)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// parseProtobuf reads a descriptor in base64, or the text of a .proto file.
func parseProtobuf(name, text string) (*descriptorpb.FileDescriptorProto, error) {
	if data, err := base64.StdEncoding.DecodeString(text); err == nil {
		file := &descriptorpb.FileDescriptorProto{}
		err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, file)
		file.Name = &name
		fillJSONNames(file.MessageType)
		return file, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	// Not validated: a registry that prints a descriptor may spell out a map's entry, which protoc would refuse.
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	dropCustomOptions(result.FileDescriptorProto().ProtoReflect())
	return result.FileDescriptorProto(), nil
}

// fillJSONNames works around protocompile, which takes the JSON names that a descriptor leaves out for one empty name.
func fillJSONNames(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		for _, f := range m.Field {
			f.JsonName = f.Name
		}
		fillJSONNames(m.NestedType)
	}
}

// dropCustomOptions spares us their definitions, which grow with the registry's version. None changes the wire.
func dropCustomOptions(m protoreflect.Message) {
	for field, value := range m.Range {
		switch {
		case field.Message() == nil:
		case !field.IsList():
			dropCustomOptions(value.Message())
		default:
			list, kept := value.List(), 0
			for i := range list.Len() {
				element := list.Get(i)
				option, _ := element.Message().Interface().(*descriptorpb.UninterpretedOption)
				if !slices.ContainsFunc(option.GetName(), (*descriptorpb.UninterpretedOption_NamePart).GetIsExtension) {
					dropCustomOptions(element.Message())
					list.Set(kept, element)
					kept++
				}
			}
			list.Truncate(kept)
		}
	}
}

type protoCompiler struct {
	plans map[protoreflect.FullName]*protoMessage
	enums map[protoreflect.FullName]map[int32]string
	err   error

	impliedEntries bool
}

func (c *protoCompiler) messages(all protoreflect.MessageDescriptors) (plans []*protoMessage) {
	for i := range all.Len() {
		plans = append(plans, c.message(all.Get(i)))
	}
	return plans
}

func (c *protoCompiler) message(d protoreflect.MessageDescriptor) *protoMessage {
	if m := c.plans[d.FullName()]; m != nil {
		return m
	}
	m := &protoMessage{high: map[protowire.Number]int{}, oneofs: d.Oneofs().Len(), known: wellKnownOf(d), entry: d.IsMapEntry()}
	c.plans[d.FullName()] = m
	m.low = make([]int, 2*d.Fields().Len()+1)
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		if m.fields = append(m.fields, c.field(f)); f.Number() < 1 || m.index(f.Number()) >= 0 {
			c.err = fmt.Errorf("%s cannot have the number %d", f.FullName(), f.Number())
		} else if int(f.Number()) < len(m.low) {
			m.low[f.Number()] = i + 1
		} else {
			m.high[f.Number()] = i + 1
		}
	}
	if m.entry && (len(m.fields) != 2 || m.index(1) != 0 || m.index(2) != 1 || m.fields[0].message != nil || m.fields[0].list || m.fields[1].list) {
		c.err = fmt.Errorf("%s is not a key and a value", d.FullName())
	}
	m.nested = c.messages(d.Messages())
	m.spelledOut = slices.DeleteFunc(slices.Clone(m.nested), func(n *protoMessage) bool { return n.entry && c.impliedEntries })
	return m
}

func (c *protoCompiler) field(d protoreflect.FieldDescriptor) protoField {
	f := protoField{place: string(d.FullName()), label: quoted(string(d.Name())) + ":", kind: d.Kind(), list: d.IsList(), isMap: d.IsMap(), oneof: -1}
	if oneof := d.ContainingOneof(); oneof != nil {
		f.oneof = oneof.Index()
	}
	switch f.kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		f.wire = protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		f.wire = protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind:
		f.wire = protowire.BytesType
	case protoreflect.MessageKind:
		f.wire, f.message = protowire.BytesType, c.message(d.Message())
	case protoreflect.GroupKind:
		f.wire, f.message = protowire.StartGroupType, c.message(d.Message())
	case protoreflect.EnumKind:
		f.symbols = c.symbols(d.Enum())
	}
	f.absent = "null"
	if f.message == nil && !f.list && (!d.HasPresence() || d.HasDefault() && f.oneof < 0 || d.ContainingMessage().IsMapEntry()) {
		f.absent = f.defaultJSON(d.Default())
	}
	return f
}

func (c *protoCompiler) symbols(d protoreflect.EnumDescriptor) map[int32]string {
	if c.enums[d.FullName()] == nil {
		symbols := map[int32]string{}
		for i := d.Values().Len() - 1; i >= 0; i-- { // the first of several names wins
			symbols[int32(d.Values().Get(i).Number())] = quoted(string(d.Values().Get(i).Name()))
		}
		c.enums[d.FullName()] = symbols
	}
	return c.enums[d.FullName()]
}

func (f *protoField) defaultJSON(v protoreflect.Value) string {
	var o output
	switch f.kind {
	case protoreflect.StringKind:
		return quoted(v.String())
	case protoreflect.BytesKind:
		o.base64(v.Bytes())
	case protoreflect.EnumKind:
		f.number(&o, uint64(v.Enum()))
	case protoreflect.FloatKind:
		o.float(v.Float(), 32)
	case protoreflect.DoubleKind:
		o.float(v.Float(), 64)
	default:
		return v.String()
	}
	return string(o.out)
}
