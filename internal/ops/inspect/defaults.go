package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
)

// Default is a column that may be NULL and has a default. Kafka Connect's converters write the default in place of NULL,
// unless they are told not to.
type Default struct {
	Column  string
	Setting string // the converter's, which keeps NULL
}

func (d Default) String() string {
	return fmt.Sprintf("A NULL in %s arrives as the column's default, unless the connector has value.converter.%s", quoted(d.Column), d.Setting)
}

// defaultsOf returns the defaults that a message's schema declares for its row.
func defaultsOf(ctx context.Context, message []byte, encoding plain.Encoding, decoder *plain.Decoder) ([]Default, error) {
	switch encoding {
	case plain.Connect:
		whole, _ := jsonscan.Parse(message) // it has been decoded
		return connectDefaults(whole.Member("schema")), nil
	case plain.Avro:
		text, err := decoder.SchemaText(ctx, message)
		if schema, _ := jsonscan.Parse([]byte(text)); schema.Member("connect.name").Raw != nil {
			return avroDefaults(schema), nil
		}
		return nil, err
	default:
		return nil, nil
	}
}

func connectDefaults(schema jsonscan.Value) (found []Default) {
	for field := range schema.Member("fields").Elements {
		name := field.Member("field").String()
		if name == "after" {
			return connectDefaults(field)
		}
		if string(field.Member("optional").Raw) == "true" && !field.Member("default").Null() {
			found = append(found, Default{name, "replace.null.with.default=false"})
		}
	}
	return found
}

func avroDefaults(record jsonscan.Value) (found []Default) {
	for field := range record.Member("fields").Elements {
		name, branches := field.Member("name").String(), slices.Collect(field.Member("type").Elements)
		// A change event defines its row's type at the first of these, and the other names it.
		if i := slices.IndexFunc(branches, jsonscan.Value.IsObject); i >= 0 && (name == "before" || name == "after") {
			return avroDefaults(branches[i])
		}
		nullable := slices.ContainsFunc(branches, func(v jsonscan.Value) bool { return v.String() == "null" })
		if nullable && !field.Member("default").Null() {
			found = append(found, Default{name, "ignore.default.for.nullables=true"})
		}
	}
	return found
}
