package kafka

import "context"

// Scan passes every committed record of the topics to visit, from some offsets or else from the start, and at least up to
// the offsets that spec names now. Its progress is in offsets.
func (c *Client) Scan(ctx context.Context, from TopicOffsets, spec OffsetSpec, progress func(done, total int64), visit func(*Record) error, topics ...Topic) error {
	partitions := PartitionsOf(topics...)
	starts, err := c.Offsets(ctx, LogStart, partitions)
	if err != nil {
		return err
	}
	reader := c.NewReader()
	defer reader.Close()
	for _, topic := range topics {
		for index := range topic.Partitions {
			partition := topic.Partition(index)
			if position, given := from[topic.Name][index]; given {
				starts[partition] = position
			}
			reader.Add(topic, index, starts[partition])
		}
	}
	sum := func(offsets Offsets) (total int64) {
		for partition, offset := range offsets {
			total += offset - starts[partition]
		}
		return total
	}
	ends, err := c.Offsets(ctx, spec, partitions)
	if err != nil {
		return err
	}
	records := 0
	return reader.ReadTo(ctx, ends, func(r *Record) error {
		if records++; records%(1<<14) == 0 {
			progress(sum(reader.Positions()), sum(ends))
		}
		return visit(r)
	})
}
