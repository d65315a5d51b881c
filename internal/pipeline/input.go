package pipeline

import (
	"context"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

// CheckInput fails if some of the input that the pipeline has read is gone. The error ends with the advice.
func (p *Pipeline) CheckInput(ctx context.Context, advice string) error {
	topics, err := p.CheckTopics(ctx)
	if err != nil {
		return err
	}
	return p.settings.CheckInput(ctx, p.Client, topics, advice)
}

// CheckInput fails unless the topics hold all the input that the generation has read.
func (s *Settings) CheckInput(ctx context.Context, client *kafka.Client, topics map[string]kafka.Topic, advice string) error {
	if s.Restored {
		return Brokenf("the pipeline began with a backup, and has read its input only from there on: %s", advice)
	}
	return s.CheckOffsets(ctx, client, topics, advice)
}

// CheckOffsets fails unless the input topics are the generation's own, and hold all that follows its starts.
func (s *Settings) CheckOffsets(ctx context.Context, client *kafka.Client, topics map[string]kafka.Topic, advice string) error {
	for _, name := range s.Inputs() {
		topic, exists := topics[name]
		if id, known := s.TopicIDs[name]; !exists || known && topic.ID != id {
			return Brokenf("input topic %s was deleted: %s", name, advice)
		}
		partitions := kafka.PartitionsOf(topic)
		starts, err := client.Offsets(ctx, kafka.LogStart, partitions)
		if err != nil {
			return err
		}
		for _, p := range partitions {
			if starts[p] > s.Starts.Of(p) {
				return Brokenf("offsets %d to %d of %s are gone: %s", s.Starts.Of(p), starts[p]-1, p, advice)
			}
		}
	}
	return nil
}

// LastBackup returns when the last backup was made, or the zero time. A backup leaves that as a note on its group's offsets.
func (p *Pipeline) LastBackup(ctx context.Context) (time.Time, error) {
	notes, err := p.Client.OffsetNotes(ctx, p.Names.BackupGroup(), p.Orders)
	last, _ := time.Parse(time.RFC3339, notes[0]) // there may be none
	return last, err
}
