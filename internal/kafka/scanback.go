package kafka

import "context"

const (
	// Spans start small, since a record may be a megabyte.
	firstSpan = 4
	// widestSpan bounds the spans for as long as they hold records.
	widestSpan = 1024
)

// ScanBack reads a partition's committed records in spans of offsets, from end back to start. It passes each span's
// records to visit, oldest first, and then goes on only if more says so. It returns the offset that it read up to.
//
// Records at or beyond end may come too, once each, since compaction may have put them in place of earlier ones.
func (c *Client) ScanBack(ctx context.Context, topic Topic, index int32, start, end int64,
	visit func(*Record) error, more func() bool,
) (readTo int64, err error) {
	partition := topic.Partition(index)
	readTo = end
	for span := int64(firstSpan); end > start; {
		from, empty := max(start, end-span), true
		reader := c.NewReader()
		reader.Add(topic, index, from)
		err := reader.ReadTo(ctx, Offsets{partition: end}, func(record *Record) error {
			if record.Offset >= end && record.Offset < readTo {
				return nil // an earlier span had it
			}
			empty = empty && record.Offset >= end
			return visit(record)
		})
		readTo = max(readTo, reader.Positions()[partition])
		reader.Close()
		if err != nil || !more() {
			return readTo, err
		}
		end = from
		if empty { // markers, aborted records and compaction can leave long stretches with no record
			span *= 8
		} else {
			span = min(2*span, widestSpan)
		}
	}
	return readTo, nil
}
