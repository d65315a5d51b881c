package kafka

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// OffsetSpec names a place in a partition's log.
type OffsetSpec int

// The offsets that can be asked for, in log order.
const (
	LogStart      OffsetSpec = iota // the first offset that retention has left
	LastStable                      // where the oldest open transaction begins, or else the high watermark
	HighWatermark                   // the offset after the last replicated record or marker
)

// Offsets maps partitions to offsets.
type Offsets map[Partition]int64

// Offsets returns the offset that spec names in each of the partitions.
func (c *Client) Offsets(ctx context.Context, spec OffsetSpec, partitions []Partition) (Offsets, error) {
	timestamp, isolation := int64(-1), int8(0)
	switch spec {
	case LogStart:
		timestamp = -2
	case LastStable:
		isolation = readCommitted
	}
	return c.listOffsets(ctx, timestamp, isolation, partitions)
}

// OffsetsAt returns the offset of each partition's first record from a time on, or -1 if it has none.
func (c *Client) OffsetsAt(ctx context.Context, at time.Time, partitions []Partition) (Offsets, error) {
	return c.listOffsets(ctx, max(0, at.UnixMilli()), 0, partitions)
}

func (c *Client) listOffsets(ctx context.Context, timestamp int64, isolation int8, partitions []Partition) (Offsets, error) {
	var mu sync.Mutex
	offsets := Offsets{}
	err := c.Retry(ctx, func(ctx context.Context) error {
		return c.atLeaders(ctx, partitions, func(address string, partitions []Partition) error {
			// A new leader refuses to answer until its high watermark is no older than the last one's (KIP-207).
			request := &kmsg.ListOffsetsRequest{Version: 5, ReplicaID: -1, IsolationLevel: isolation}
			for name, indexes := range byTopic(partitions) {
				topic := kmsg.ListOffsetsRequestTopic{Topic: name}
				for _, index := range indexes {
					topic.Partitions = append(topic.Partitions,
						kmsg.ListOffsetsRequestTopicPartition{Partition: index, CurrentLeaderEpoch: -1, Timestamp: timestamp})
				}
				request.Topics = append(request.Topics, topic)
			}
			response, err := ask[*kmsg.ListOffsetsResponse](ctx, c, address, request)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, t := range response.Topics {
				for _, p := range t.Partitions {
					partition := Partition{t.Topic, p.Partition}
					err = worse(err, refusal(p.ErrorCode, nil, "list the offsets of", partition))
					offsets[partition] = p.Offset
				}
			}
			return err
		})
	})
	if err == nil && len(offsets) != len(partitions) {
		err = fmt.Errorf("the broker listed offsets for %d of %d partitions", len(offsets), len(partitions))
	}
	return offsets, err
}

// DeleteRecords drops a partition's records before offset. It is tried once.
func (c *Client) DeleteRecords(ctx context.Context, partition Partition, offset int64) error {
	request := &kmsg.DeleteRecordsRequest{Version: 1, TimeoutMillis: brokerTimeoutMillis, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic:      partition.Topic,
		Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition.Index, Offset: offset}},
	}}}
	return c.atLeaders(ctx, []Partition{partition}, func(address string, _ []Partition) error {
		response, err := ask[*kmsg.DeleteRecordsResponse](ctx, c, address, request)
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				err = worse(err, refusal(p.ErrorCode, nil, "delete records of", partition))
			}
		}
		return err
	})
}

// TopicOffsets holds offsets by topic and partition, in a form that JSON can.
type TopicOffsets map[string]map[int32]int64

// ByTopic returns the offsets by topic.
func (offsets Offsets) ByTopic() TopicOffsets {
	nested := TopicOffsets{}
	for p, offset := range offsets {
		if nested[p.Topic] == nil {
			nested[p.Topic] = map[int32]int64{}
		}
		nested[p.Topic][p.Index] = offset
	}
	return nested
}

// Of returns a partition's offset, or 0.
func (t TopicOffsets) Of(p Partition) int64 { return t[p.Topic][p.Index] }

// With returns a copy that has the given offsets in place of its own. The rest stay: an aggregator that has yet to
// hear of a new partition must not drop the position that another has reached in it.
func (t TopicOffsets) With(offsets Offsets) TopicOffsets {
	merged := Offsets{}
	for topic, partitions := range t {
		for index, offset := range partitions {
			merged[Partition{Topic: topic, Index: index}] = offset
		}
	}
	maps.Copy(merged, offsets)
	return merged.ByTopic()
}
