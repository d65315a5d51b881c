package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
)

func create(ctx context.Context, client *kafka.Client, names Names, options Options) error {
	features, err := Features{Format: tally.NewestFormat, Daily: options.DailyIfNew}.with(options)
	names.daily = features.Daily != ""
	if err == nil {
		err = names.Validate()
	}
	if err == nil {
		err = options.vet(ctx, names, features)
	}
	if err == nil {
		err = validateLasting(ctx, client, names, options.TopicOptions, features.Source)
	}
	if err != nil {
		return err
	}
	existing, err := client.Topics(ctx, names.all()...)
	if err != nil {
		return err
	}
	shards := cmp.Or(options.Partitions, existing[names.state()].Partitions, inputPlans(names, options.TopicOptions, existing)[0].Partitions)
	if _, err := validateMissing(ctx, client, derivedPlans(names, shards, options.TopicOptions)); err != nil {
		return err
	}

	inputs, err := createInputs(ctx, client, names, options.TopicOptions)
	if err != nil {
		return err
	}
	// A producer or another aggregator may have created topics meanwhile.
	if existing, err = client.Topics(ctx, names.state()); err != nil {
		return err
	}
	shards = cmp.Or(options.Partitions, existing[names.state()].Partitions, inputs.Orders.Partitions)
	options.warnOfOneShard(shards, inputs.Orders)
	plans := append(derivedPlans(names, shards, options.TopicOptions), newPlan(names, names.settings(), 1, options.TopicOptions))
	if _, err := ensureTopics(ctx, client, plans...); err != nil {
		return err
	}
	first := &settings{Generation: 1, Shards: shards, Currency: options.Currency, Orders: names.orders(), Items: names.items()}
	first.Features = features
	return first.finish(ctx, client, names, inputs, nil)
}

func (o Options) warnOfOneShard(shards int32, orders kafka.Topic) {
	if shards == 1 && o.Partitions == 0 && orders.Partitions == 1 {
		o.log().Warn("the input has one partition, as an auto-created topic does, so the pipeline gets one shard and only one aggregator can work: "+
			"for more, run `aggregator reset --yes --partitions N`, and add partitions to the input", "topic", orders.Name)
	}
}

// finish records the generation as ready. The derived topics must be there, and empty. If there is a last step, it gets
// them once the generation's starts are settled, and before any aggregator can begin.
func (s *settings) finish(ctx context.Context, client *kafka.Client, names Names, inputs Inputs, last func(derived map[string]kafka.Topic) error) error {
	topics, err := client.Topics(ctx, names.derived()...)
	if err != nil {
		return err
	}
	if _, err := checkTopics(ctx, client, names, s.Source, names.all()); err != nil {
		return err
	}
	s.TopicIDs = map[string]kafka.TopicID{inputs.Orders.Name: inputs.Orders.ID, inputs.Items.Name: inputs.Items.ID}
	var derived []kafka.Partition
	for _, name := range names.derived() {
		if topics[name].Partitions != s.Shards {
			return brokenf("topic %s has %d partitions; it needs one for each of the %d shards (--partitions)", name, topics[name].Partitions, s.Shards)
		}
		s.TopicIDs[name] = topics[name].ID
		derived = append(derived, kafka.PartitionsOf(topics[name])...)
	}
	ends, err := client.Offsets(ctx, kafka.HighWatermark, derived)
	if err != nil {
		return err
	}
	for _, p := range derived {
		if ends[p] > 0 {
			return NeedsReset(fmt.Sprintf("topic %s holds records, but %s has no settings for them", p.Topic, names.settings()))
		}
	}
	starts, err := client.Offsets(ctx, kafka.LogStart, kafka.PartitionsOf(inputs.Orders, inputs.Items))
	if err != nil {
		return err
	}
	s.Ready, s.ID, s.Starts, s.Rebuild = true, rand.Text(), starts.ByTopic(), nil
	if last != nil {
		if err := last(topics); err != nil {
			return err
		}
	}
	return s.write(ctx, client, names)
}
