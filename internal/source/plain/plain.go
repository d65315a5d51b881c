// Package plain turns a message of any encoding into plain JSON, so that one mapping reads them all. What a schema
// says of a value is applied on the way: a decimal becomes a number with all its digits, and a time becomes text.
package plain

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxSchemaBytes is the size of the largest schema that is read.
const MaxSchemaBytes = 512 << 10

// ErrNoRegistry says that a message needs a schema registry.
var ErrNoRegistry = errors.New("the message is in a schema registry's framing (Avro, Protobuf or JSON Schema): set --schema-registry")

// ErrGlue says that a message is in a framing that is not read.
var ErrGlue = errors.New("the message is in the framing of AWS Glue's schema registry, which is not read: " +
	"have the producer write JSON, as value.converter=org.apache.kafka.connect.json.JsonConverter does, or use a registry with Confluent's API")

// GlueFramed reports whether data starts as Glue's serializers write: a 3, a byte for the compression, and a schema's UUID.
func GlueFramed(data []byte) bool {
	return len(data) >= 18 && data[0] == 3 && (data[1] == 0 || data[1] == 5)
}

// Decoder is for one goroutine. Its results are valid until its next call.
type Decoder struct {
	Registry *Registry // nil if there is none
	Subject  string    // of the next message, such as orders-value; with it the registry finds the schema's context

	lastKey    schemaKey // most messages have the schema of the one before
	lastSchema *schema

	wrappers           []wrapper
	unframed, resolved []byte
}

// Encoding names how a message was written.
type Encoding string

// The encodings.
const (
	JSON       Encoding = "JSON"
	Connect    Encoding = "JSON with Kafka Connect's schema"
	Avro       Encoding = "Avro"
	Protobuf   Encoding = "Protobuf"
	JSONSchema Encoding = "JSON in a schema registry's framing"
)

// Framed reports whether data starts as a schema registry's serializers write: a zero, and a schema's id.
func Framed(data []byte) bool { return len(data) >= 5 && data[0] == 0 }

// Decode returns a key or a value as JSON. Bytes in no encoding that it knows come back as they are. An error is the
// message's fault, unless it is an *AwayError or a *lifecycle.Stop.
func (d *Decoder) Decode(ctx context.Context, data []byte) ([]byte, Encoding, error) {
	if Framed(data) {
		return d.unframe(ctx, data)
	}
	if GlueFramed(data) {
		return nil, "", ErrGlue
	}
	data, wrapped, err := d.unwrap(bytes.TrimPrefix(data, []byte("\ufeff")))
	if wrapped {
		return data, Connect, err
	}
	return data, JSON, err
}

func (d *Decoder) unframe(ctx context.Context, message []byte) (_ []byte, _ Encoding, err error) {
	if d.Registry == nil {
		return nil, "", ErrNoRegistry
	}
	key := schemaKey{d.Subject, binary.BigEndian.Uint32(message[1:])}
	if d.lastSchema == nil || key != d.lastKey {
		d.lastKey = key
		if d.lastSchema, err = d.Registry.schema(ctx, key); err != nil {
			return nil, "", err
		}
	}
	s := d.lastSchema
	if d.unframed, err = s.appendJSON(d.unframed[:0], message[5:]); err != nil {
		return nil, s.encoding, fmt.Errorf("%s of schema %d: %w", s.encoding, key.id, err)
	}
	return d.unframed, s.encoding, nil
}
