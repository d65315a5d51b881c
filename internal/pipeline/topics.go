package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
)

// DefaultPartitions is the number of partitions, and of shards, of a new pipeline.
const DefaultPartitions = 12

// TopicOptions shapes the topics that are created. The zero values are the defaults.
type TopicOptions struct {
	Partitions  int32
	Replication int16         // by default the broker's
	Retention   time.Duration // of the inputs and dead letters; by default for ever
}

// Inputs are the topics that a producer writes to, and what it should know of their reader.
type Inputs struct {
	Orders, Items, DeadLetters kafka.Topic
	// Joined are the topics that only joins read. A producer is not told of them.
	Joined []kafka.Topic

	// Enforced is the pipeline's currency: blank if it has none, or if the settings are not there to be read.
	Enforced string
	// Foreign says which inputs have a source. The product never writes to those.
	Foreign Source

	admission  tally.Admission
	usualNames []string // of the orders and the items, unless they are adopted
}

// All returns the input topics, in the order of Names.Inputs.
func (in Inputs) All() []kafka.Topic { return append([]kafka.Topic{in.Orders, in.Items}, in.Joined...) }

func inputsAmong(names Names, topics map[string]kafka.Topic) Inputs {
	in := Inputs{Orders: topics[names.OrdersTopic()], Items: topics[names.ItemsTopic()], DeadLetters: topics[names.DeadLetters()]}
	in.usualNames = Names{Prefix: names.Prefix}.Inputs()
	for _, name := range names.Inputs()[2:] {
		in.Joined = append(in.Joined, topics[name])
	}
	return in
}

// Admission returns the rule for what the pipeline counts.
func (in Inputs) Admission() tally.Admission { return in.admission }

func (in Inputs) with(names Names, features Features) Inputs {
	in.Enforced, in.Foreign = features.Currency, features.Source
	in.admission = features.Admission(names.tables)
	return in
}

// TombstoneLives says how long compacted topics keep a tombstone for a reader that is behind.
type TombstoneLives struct {
	TombstoneLife   time.Duration            // the least of the result topics'
	CompactedInputs map[string]time.Duration // by topic
	CompactionLag   time.Duration            // the state topic's; 0 if the broker has no such setting
}

// SweepInterval says how often local state is rid of deleted data, and idle partitions are given a cause to close a segment.
func (l TombstoneLives) SweepInterval() time.Duration {
	return max(time.Second, min(cmp.Or(l.CompactionLag, ErasureLag), ErasureLag)/2)
}

// EnsureInputs creates the input and dead-letter topics of a new pipeline, or finds those of an existing one.
func EnsureInputs(ctx context.Context, client *kafka.Client, names Names, options TopicOptions) (Inputs, error) {
	inputs, err := ensureInputs(ctx, client, names, options)
	// A producer needs no right to the dead letters until it writes one.
	if kafka.Denied(err) && inputs.Items.Name != "" {
		inputs.DeadLetters.Name, err = names.DeadLetters(), nil
	}
	return inputs, err
}

func ensureInputs(ctx context.Context, client *kafka.Client, names Names, options TopicOptions) (Inputs, error) {
	current, err := ReadSettings(ctx, client, names)
	// A producer need not be allowed to read the settings: it then goes by the names it was given.
	if err != nil && !kafka.Denied(err) {
		return Inputs{}, err
	}
	if current != nil {
		if names, err = current.Adopt(names); err != nil {
			return Inputs{}, err
		}
		names.joined = nil
		// Creating a lost input again would hide the loss from whoever is sending.
		topics, err := client.Topics(ctx, names.OrdersTopic(), names.ItemsTopic())
		if err != nil {
			return Inputs{}, err
		}
		for _, name := range []string{names.OrdersTopic(), names.ItemsTopic()} {
			if _, exists := topics[name]; !exists {
				return Inputs{}, current.lost(name, "was deleted")
			}
		}
	}
	inputs, err := CreateInputs(ctx, client, names, options)
	if current != nil {
		inputs = inputs.with(names, current.Features)
	}
	return inputs, err
}

// CreateInputs returns the input topics even if it then fails on the dead letters.
func CreateInputs(ctx context.Context, client *kafka.Client, names Names, options TopicOptions) (Inputs, error) {
	existing, err := client.Topics(ctx, names.OrdersTopic(), names.ItemsTopic())
	if err != nil {
		return Inputs{}, err
	}
	wanted := inputPlans(names, options, existing)
	topics, err := EnsureTopics(ctx, client, wanted[:len(wanted)-1]...)
	if err != nil {
		return Inputs{}, err
	}
	dead, err := EnsureTopics(ctx, client, wanted[len(wanted)-1])
	maps.Copy(topics, dead)
	return inputsAmong(names, topics), err
}

// inputPlans returns those of the inputs, in their order, and then that of the dead letters.
func inputPlans(names Names, options TopicOptions, existing map[string]kafka.Topic) (plans []Plan) {
	partitions := cmp.Or(options.Partitions, existing[names.OrdersTopic()].Partitions, existing[names.ItemsTopic()].Partitions, DefaultPartitions)
	for _, name := range names.Inputs() {
		plans = append(plans, NewPlan(names, name, partitions, options))
	}
	return append(plans, NewPlan(names, names.DeadLetters(), 1, options))
}

// DerivedPlans returns the plans of the topics that Names.Derived lists.
func DerivedPlans(names Names, shards int32, options TopicOptions) (plans []Plan) {
	for _, name := range names.Derived() {
		plans = append(plans, NewPlan(names, name, shards, options))
	}
	return plans
}

// EnsureTopics creates those of the topics that are missing, or none of them, and describes them all.
func EnsureTopics(ctx context.Context, client *kafka.Client, plans ...Plan) (map[string]kafka.Topic, error) {
	specs, err := validateMissing(ctx, client, plans)
	if err != nil {
		return nil, err
	}
	return client.CreateTopics(ctx, specs...)
}

// validateMissing returns a spec for each plan, which the cluster has accepted unless the topic exists.
func validateMissing(ctx context.Context, client *kafka.Client, plans []Plan) ([]kafka.TopicSpec, error) {
	var names []string
	for _, p := range plans {
		names = append(names, p.Name)
	}
	existing, err := client.Topics(ctx, names...)
	if err != nil {
		return nil, err
	}
	var specs []kafka.TopicSpec
	for _, p := range plans {
		spec := p.Unvalidated()
		if _, exists := existing[p.Name]; !exists {
			// Another process may be creating it too.
			if validated, err := p.Negotiate(ctx, client.ValidateTopic); err == nil {
				spec = validated
			} else if !errors.Is(err, kafkago.TopicAlreadyExists) {
				return nil, err
			}
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// ValidateLasting refuses, before anything is changed, what Settings.Finish would refuse of the topics that no reset replaces.
func ValidateLasting(ctx context.Context, client *kafka.Client, names Names, options TopicOptions, source Source) error {
	existing, err := client.Topics(ctx, names.lasting()...)
	if err != nil {
		return err
	}
	if len(existing) > 0 {
		if _, err := checkTopics(ctx, client, names, source, slices.Sorted(maps.Keys(existing))); err != nil {
			return err
		}
	}
	_, err = validateMissing(ctx, client, append(inputPlans(names, options, existing), NewPlan(names, names.Settings(), 1, options)))
	return err
}

// checkTopics refuses those of the topics whose settings would lose results.
func checkTopics(ctx context.Context, client *kafka.Client, names Names, source Source, topics []string) (lives TombstoneLives, err error) {
	all, err := client.Settings(ctx, topics...)
	if err != nil {
		return lives, err
	}
	duration := func(topic, setting string) time.Duration {
		const year = 365 * 24 * 60 * 60 * 1000 // keeps the duration from overflowing
		return time.Duration(min(year, number(all[topic][setting].Value))) * time.Millisecond
	}
	life := func(topic string) time.Duration { return duration(topic, "delete.retention.ms") }
	lives.CompactionLag = duration(names.State(), maxCompactionLag)
	lives.CompactedInputs = map[string]time.Duration{}
	for _, topic := range topics {
		for _, r := range names.rules(topic, 0) {
			value := all[topic][r.setting].Value
			switch {
			case r.harm == "" || r.met(value):
			case topic == names.OrdersTopic() && source.Orders, topic == names.ItemsTopic() && source.Rows, slices.Contains(names.Inputs()[2:], topic):
				lives.CompactedInputs[topic] = life(topic)
			default:
				return lives, Brokenf("topic %s has %s=%s, which %s; it needs %s", topic, r.setting, value, r.harm, cmp.Or(r.needs, r.value))
			}
		}
	}
	lives.TombstoneLife = math.MaxInt64
	for _, table := range names.tables {
		if table.IsResult() {
			lives.TombstoneLife = min(lives.TombstoneLife, life(names.Changelog(table)))
		}
	}
	return lives, nil
}
