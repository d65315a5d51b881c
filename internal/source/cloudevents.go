package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/plain"
)

// Debezium's CloudEventsConverter puts before and after under "data". It makes op, and each member of source, an
// attribute whose name has this prefix and no underscores.
const (
	cloudEventPrefix = "iodebezium"
	cloudEventOp     = cloudEventPrefix + "op"
)

// underscored restores the names that a position is read from.
var underscored = map[string]string{
	"tsms": "ts_ms", "commitlsn": "commit_lsn", "changelsn": "change_lsn", "eventserialno": "event_serial_no",
}

// cloudEvents turns Debezium's CloudEvents back into its usual change events.
type cloudEvents struct {
	decoder plain.Decoder // the data may have Kafka Connect's schema
	event   []byte
}

// changeEvent returns JSON that is valid until the next call, and how the rows in it were written.
func (c *cloudEvents) changeEvent(ctx context.Context, message jsonscan.Value) ([]byte, plain.Encoding, error) {
	data, encoding, err := c.decoder.Decode(ctx, message.Member("data").Raw)
	if err != nil {
		return nil, "", err
	}
	rows, _ := jsonscan.Parse(data)
	if rows.IsString() {
		return nil, "", errors.New("the data of a CloudEvent is not JSON: set value.converter.data.serializer.type=json")
	}
	event := append(c.event[:0], `{"source":{`...)
	for name, value := range message.Members {
		if name, found := bytes.CutPrefix(name, []byte(cloudEventPrefix)); found {
			if restored := underscored[string(name)]; restored != "" {
				name = []byte(restored)
			}
			event = fmt.Appendf(jsonscan.AppendString(event, name), ":%s,", value.Raw)
		}
	}
	event = fmt.Appendf(bytes.TrimSuffix(event, []byte(",")), `},"op":%s`, message.Member(cloudEventOp).Raw)
	for _, name := range []string{"before", "after"} {
		if row := rows.Member(name); row.Raw != nil {
			event = fmt.Appendf(event, `,%q:%s`, name, row.Raw)
		}
	}
	c.event = append(event, '}')
	return c.event, encoding, nil
}
