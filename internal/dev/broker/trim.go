package broker

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	// Only whole segments leave the disk. kfake keeps each one open, so they cannot be tiny either.
	segmentBytes = 1 << 20

	// spared is how many of a partition's last offsets stay, since readers look back from the end for a checkpoint.
	spared = 64
)

// Trim deletes the start of the logs that every commit adds to, as far as later records have replaced it, until the
// context ends. No reset may run meanwhile.
//
// It stands in for kfake's cleaner, which even between transactions keeps every marker of a live producer, applies
// retention to the input, and deletes a partition's files before it has written their successors.
func (b *Broker) Trim(ctx context.Context, p *pipeline.Pipeline, interval time.Duration, log *slog.Logger) {
	t := newTrimmer(p)
	if err := b.shrinkSegments(ctx, append([]kafka.Topic{p.Shuffle}, t.topics...)); err != nil && ctx.Err() == nil { // the shards trim the shuffle topic
		log.Warn("cannot make the embedded broker's segments smaller", "error", err)
	}
	for kafka.Sleep(ctx, interval) == nil {
		if err := t.round(ctx); err != nil && ctx.Err() == nil {
			log.Warn("cannot trim the embedded broker's logs, which grow until this works", "error", err)
		}
	}
}

func (b *Broker) shrinkSegments(ctx context.Context, topics []kafka.Topic) error {
	var request kafkago.IncrementalAlterConfigsRequest
	for _, topic := range topics {
		request.Resources = append(request.Resources, kafkago.IncrementalAlterConfigsRequestResource{
			ResourceType: kafkago.ResourceTypeTopic, ResourceName: topic.Name,
			Configs: []kafkago.IncrementalAlterConfigsRequestConfig{{Name: "segment.bytes", Value: strconv.Itoa(segmentBytes)}},
		})
	}
	transport := &kafkago.Transport{Dial: b.Dial}
	defer transport.CloseIdleConnections()
	response, err := (&kafkago.Client{Addr: kafkago.TCP(b.addr), Transport: transport}).IncrementalAlterConfigs(ctx, &request)
	if err != nil {
		return err
	}
	for _, resource := range response.Resources {
		err = errors.Join(err, resource.Error)
	}
	return err
}

type trimmer struct {
	pipeline *pipeline.Pipeline
	topics   []kafka.Topic
	cuts     kafka.Offsets // found in one round and made in the next, when readers that keep up have passed them
	due      kafka.Offsets // the end at which a partition has doubled, so that a long one is seldom read
}

func newTrimmer(p *pipeline.Pipeline) *trimmer {
	topics := []kafka.Topic{p.Positions}
	for _, table := range p.Results {
		if table.Tally != nil {
			topics = append(topics, p.Changelog(table))
		}
	}
	return &trimmer{p, topics, kafka.Offsets{}, kafka.Offsets{}}
}

func (t *trimmer) round(ctx context.Context) error {
	client := t.pipeline.Client
	for partition, cut := range t.cuts {
		if err := client.DeleteRecords(ctx, partition, cut); err != nil {
			return err
		}
		delete(t.cuts, partition)
	}
	partitions := kafka.PartitionsOf(t.topics...)
	starts, startErr := client.Offsets(ctx, kafka.LogStart, partitions)
	ends, endErr := client.Offsets(ctx, kafka.LastStable, partitions)
	if err := errors.Join(startErr, endErr); err != nil {
		return err
	}
	for _, topic := range t.topics {
		for _, partition := range kafka.PartitionsOf(topic) {
			start, end := starts[partition], ends[partition]
			if end < max(t.due[partition], start+2*spared) {
				continue
			}
			cut, err := t.oldestNeeded(ctx, topic, partition, start, end)
			if err != nil {
				return err
			}
			if t.due[partition] = end + (end - cut); cut > start {
				t.cuts[partition] = cut
			}
		}
	}
	return nil
}

// oldestNeeded returns the offset of the first committed record that compaction would keep.
func (t *trimmer) oldestNeeded(ctx context.Context, topic kafka.Topic, partition kafka.Partition, start, end int64) (int64, error) {
	reader := t.pipeline.Client.NewReader()
	defer reader.Close()
	reader.Add(topic, partition.Index, start)
	latest, oldest := map[string]int64{}, start
	err := reader.ReadTo(ctx, kafka.Offsets{partition: end}, func(r *kafka.Record) error {
		if r.Value == nil && time.Since(r.Time()) > t.pipeline.TombstoneLife {
			delete(latest, string(r.Key))
		} else {
			latest[string(r.Key)] = r.Offset
		}
		oldest = r.Offset // a store checks that the log still has its last record
		return r.Fault
	})
	for _, offset := range latest {
		oldest = min(oldest, offset)
	}
	return min(oldest, end-spared), err
}
