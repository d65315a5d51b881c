package plain

import (
	"context"
	"encoding/binary"
)

// SchemaText fetches the schema of a message that Decode has read with the registry, as it was registered. It is not remembered.
func (d *Decoder) SchemaText(ctx context.Context, message []byte) (string, error) {
	root, _, err := d.Registry.fetch(ctx, schemaKey{d.Subject, binary.BigEndian.Uint32(message[1:])})
	return root.Text, err
}
