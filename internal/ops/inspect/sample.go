// Package inspect looks at a sample of a topic: what it holds, a source file to start from, and how one reads it. It
// writes nothing to Kafka.
package inspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/source"
)

const (
	sampleMessages = 1000
	sampleBytes    = 32 << 20
)

// Message is a message of a sample.
type Message struct {
	source.Message
	Origin string
}

// Sample is some of the oldest and some of the newest messages of each of a topic's partitions.
type Sample struct {
	Topic    kafka.Topic
	Offsets  int64 // in the whole topic
	Messages []Message
}

// Take samples a topic. One that does not exist has no partitions and no messages.
func Take(ctx context.Context, client *kafka.Client, name string) (Sample, error) {
	topics, err := client.Topics(ctx, name)
	s := Sample{Topic: topics[name]}
	if s.Topic.Name = name; err != nil || s.Topic.Partitions == 0 {
		return s, err
	}
	partitions := kafka.PartitionsOf(s.Topic)
	starts, err := client.Offsets(ctx, kafka.LogStart, partitions)
	if err != nil {
		return s, err
	}
	ends, err := client.Offsets(ctx, kafka.LastStable, partitions)
	if err != nil {
		return s, err
	}
	for _, p := range partitions {
		s.Offsets += ends[p] - starts[p]
	}
	partitions = slices.DeleteFunc(partitions, func(p kafka.Partition) bool { return starts[p] == ends[p] })
	for _, p := range partitions {
		share := max(1, sampleMessages/2/len(partitions))
		next, err := s.read(ctx, client, p, starts[p], ends[p], share, sampleBytes/2/len(partitions))
		if err == nil {
			_, err = s.read(ctx, client, p, max(next, ends[p]-int64(share)), ends[p], share, sampleBytes/2/len(partitions))
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

var errEnough = errors.New("the sample is full")

func (s *Sample) read(ctx context.Context, client *kafka.Client, p kafka.Partition, from, end int64, count, size int) (next int64, err error) {
	reader := client.NewReader()
	defer reader.Close()
	reader.Add(s.Topic, p.Index, from)
	err = reader.ReadTo(ctx, kafka.Offsets{p: end}, func(r *kafka.Record) error {
		if count == 0 || size <= 0 {
			return errEnough
		}
		count, size = count-1, size-len(r.Value)
		message := source.Message{Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Sent: r.Time()}
		s.Messages = append(s.Messages, Message{message, fmt.Sprintf("%s@%d", p, r.Offset)})
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return reader.Positions()[p], err
}
