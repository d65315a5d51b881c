package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
)

func create(ctx context.Context, client *kafka.Client, names Names, options Options) error {
	features := Features{Daily: options.DailyIfNew}.With(options)
	err := options.CheckVet(ctx, names, &features)
	if err == nil {
		names, err = names.With(features)
	}
	if err == nil {
		err = names.Validate()
	}
	if err == nil {
		err = ValidateLasting(ctx, client, names, options.TopicOptions, features.Source)
	}
	if err != nil {
		return err
	}
	existing, err := client.Topics(ctx, names.all()...)
	if err != nil {
		return err
	}
	shards := cmp.Or(options.Partitions, existing[names.State()].Partitions, inputPlans(names, options.TopicOptions, existing)[0].Partitions)
	if _, err := validateMissing(ctx, client, DerivedPlans(names, shards, options.TopicOptions)); err != nil {
		return err
	}

	inputs, err := CreateInputs(ctx, client, names, options.TopicOptions)
	if err != nil {
		return err
	}
	// A producer or another aggregator may have created topics meanwhile.
	if existing, err = client.Topics(ctx, names.State()); err != nil {
		return err
	}
	shards = cmp.Or(options.Partitions, existing[names.State()].Partitions, inputs.Orders.Partitions)
	options.WarnOfOneShard(shards, inputs.Orders)
	plans := append(DerivedPlans(names, shards, options.TopicOptions), NewPlan(names, names.Settings(), 1, options.TopicOptions))
	if _, err := EnsureTopics(ctx, client, plans...); err != nil {
		return err
	}
	first := &Settings{Generation: 1, Shards: shards, Orders: names.OrdersTopic(), Items: names.ItemsTopic()}
	first.Features = features
	return first.Finish(ctx, client, names, inputs, nil)
}

// WarnOfOneShard warns if a pipeline gets one shard without having asked for that.
func (o Options) WarnOfOneShard(shards int32, orders kafka.Topic) {
	if shards == 1 && o.Partitions == 0 && orders.Partitions == 1 {
		o.Logger().Warn("the input has one partition, as an auto-created topic does, so the pipeline gets one shard and only one aggregator can work: "+
			"for more, run `aggregator reset --yes --partitions N`, and add partitions to the input", "topic", orders.Name)
	}
}

// Finish records the generation as ready. The derived topics must be there, and empty. If there is a last step, it gets
// them once the generation's starts are settled, and before any aggregator can begin.
func (s *Settings) Finish(ctx context.Context, client *kafka.Client, names Names, inputs Inputs, last func(derived map[string]kafka.Topic) error) error {
	topics, err := client.Topics(ctx, names.Derived()...)
	if err != nil {
		return err
	}
	if _, err := checkTopics(ctx, client, names, s.Source, names.all()); err != nil {
		return err
	}
	s.TopicIDs = map[string]kafka.TopicID{}
	for _, topic := range inputs.All() {
		s.TopicIDs[topic.Name] = topic.ID
	}
	for name, topic := range topics {
		s.TopicIDs[name] = topic.ID
	}
	if err := checkEmpty(ctx, client, names, s.Shards, names.Derived(), topics); err != nil {
		return err
	}
	starts, err := client.Offsets(ctx, kafka.LogStart, kafka.PartitionsOf(inputs.All()...))
	if err != nil {
		return err
	}
	ends, err := client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(inputs.All()...))
	if err != nil {
		return err
	}
	s.Rebuilding = s.Restored || !maps.Equal(starts, ends) // with nothing to read, the empty results are whole
	s.Ready, s.ID, s.Revision, s.Starts, s.Rebuild = true, rand.Text(), 0, starts.ByTopic(), nil
	if last != nil {
		if err := last(topics); err != nil {
			return err
		}
	}
	return s.Write(ctx, client, names)
}

// CheckNewTopics refuses derived topics that a generation cannot begin to use.
func CheckNewTopics(ctx context.Context, client *kafka.Client, names Names, shards int32, topics map[string]kafka.Topic) error {
	sorted := slices.Sorted(maps.Keys(topics))
	if _, err := checkTopics(ctx, client, names, Source{}, sorted); err != nil {
		return err
	}
	return checkEmpty(ctx, client, names, shards, sorted, topics)
}

func checkEmpty(ctx context.Context, client *kafka.Client, names Names, shards int32, derived []string, topics map[string]kafka.Topic) error {
	var partitions []kafka.Partition
	for _, name := range derived {
		if topics[name].Partitions != shards {
			return Brokenf("topic %s has %d partitions; it needs one for each of the %d shards (--partitions)", name, topics[name].Partitions, shards)
		}
		partitions = append(partitions, kafka.PartitionsOf(topics[name])...)
	}
	ends, err := client.Offsets(ctx, kafka.HighWatermark, partitions)
	for _, p := range partitions {
		if ends[p] > 0 {
			return NeedsReset(fmt.Sprintf("topic %s holds records, but %s has no settings for them", p.Topic, names.Settings()))
		}
	}
	return err
}
