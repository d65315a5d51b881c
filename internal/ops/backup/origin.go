package backup

import (
	"context"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// Origin says which pipeline a backup is of, and where its input goes on.
type Origin struct {
	Time     time.Time                `json:"time"`             // when the backup began
	Prefix   string                   `json:"prefix,omitempty"` // blank in a backup of version 1
	ID       string                   `json:"id,omitempty"`     // the generation's; likewise
	Shards   int32                    `json:"shards"`
	Orders   string                   `json:"orders"`
	Items    string                   `json:"items"`
	TopicIDs map[string]kafka.TopicID `json:"topicIds"`
	pipeline.Features
	pipeline.Flaws

	Positions kafka.TopicOffsets `json:"positions"`
	Epochs    kafka.TopicOffsets `json:"epochs,omitempty"`
	Stamps    kafka.TopicOffsets `json:"stamps,omitempty"`
	CaughtUp  time.Time          `json:"caughtUp,omitzero"` // the earliest of the shards'
	Lifecycle lifecycle.State    `json:"lifecycle,omitzero"`
}

// originAt describes a pipeline as it stands at some checkpoints.
func originAt(p *pipeline.Pipeline, began time.Time, checkpoints []pipeline.Checkpoint, inputs []kafka.Topic) Origin {
	sum := pipeline.Sum(checkpoints)
	o := Origin{
		Time: began.UTC().Truncate(time.Second), Prefix: p.Names.Prefix, ID: p.ID,
		Shards: p.Shards, Features: p.Features, Orders: p.Orders.Name, Items: p.Items.Name,
		TopicIDs: map[string]kafka.TopicID{}, CaughtUp: checkpoints[0].CaughtUp, Flaws: sum.Flaws,
		Lifecycle: lifecycle.Merge(pipeline.Lifecycles(checkpoints)),
	}
	for _, topic := range inputs {
		o.TopicIDs[topic.Name] = topic.ID
	}
	positions, epochs, stamps := kafka.Offsets{}, kafka.Offsets{}, kafka.Offsets{}
	for _, partition := range kafka.PartitionsOf(inputs...) {
		c := checkpoints[p.ShardOf(partition)]
		positions[partition], stamps[partition] = p.Position(c, partition), c.Stamps.Of(partition)
		if c.CaughtUp.Before(o.CaughtUp) {
			o.CaughtUp = c.CaughtUp
		}
		if epoch, known := c.Epochs[partition.Topic][partition.Index]; known {
			epochs[partition] = epoch
		}
	}
	o.Positions, o.Epochs, o.Stamps = positions.ByTopic(), epochs.ByTopic(), stamps.ByTopic()
	return o
}

// note leaves the backup's time and positions as the offsets of a group of their own, where any tool can read them.
func (o Origin) note(ctx context.Context, p *pipeline.Pipeline) error {
	positions := kafka.Offsets{}
	for topic, partitions := range o.Positions {
		for index, position := range partitions {
			positions[kafka.Partition{Topic: topic, Index: index}] = position
		}
	}
	notes := map[kafka.Partition]string{p.Orders.Partition(0): o.Time.Format(time.RFC3339)}
	return p.Client.CommitOffsets(ctx, kafka.Generation{Group: p.Names.BackupGroup(), ID: -1}, positions, notes)
}

// Settings returns those of a pipeline that starts from the backup.
func (o Origin) Settings() *pipeline.Settings {
	return &pipeline.Settings{Shards: o.Shards, Orders: o.Orders, Items: o.Items, Features: o.Features, TopicIDs: o.TopicIDs, Starts: o.Positions}
}

// CheckInput fails unless a pipeline's input topics are whole from the backup's positions on. The error ends with the advice.
func (o Origin) CheckInput(ctx context.Context, client *kafka.Client, names pipeline.Names, topics map[string]kafka.Topic, advice string) error {
	if names.OrdersTopic() != o.Orders || names.ItemsTopic() != o.Items {
		return pipeline.Brokenf("the backup's positions are in %s and %s, and pipeline %s reads %s and %s: %s",
			o.Orders, o.Items, names.Prefix, names.OrdersTopic(), names.ItemsTopic(), advice)
	}
	if err := o.Settings().CheckOffsets(ctx, client, topics, advice); err != nil {
		return err
	}
	var partitions []kafka.Partition
	for _, name := range o.Settings().Inputs() {
		partitions = append(partitions, kafka.PartitionsOf(topics[name])...)
	}
	ends, err := client.Offsets(ctx, kafka.HighWatermark, partitions)
	for partition, end := range ends {
		if end < o.Positions.Of(partition) {
			return pipeline.Brokenf("%s ends at offset %d, before the backup's position, %d: %s", partition, end, o.Positions.Of(partition), advice)
		}
	}
	return err
}
