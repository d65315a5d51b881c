package reset

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// spareSuffix makes the name under which an existing topic's successor is validated. No such topic is created.
const spareSuffix = "-check"

var errNoSpare = errors.New("the spare name cannot be used")

// inherit gives the plan the replication and the own settings of the topic that it replaces. What an unfinished reset
// has noted comes first, since a topic of that name may be one that a client has created since.
func inherit(ctx context.Context, client *kafka.Client, p *pipeline.Plan, noted []kafka.TopicSpec, topics map[string]kafka.Topic) error {
	if i := slices.IndexFunc(noted, func(spec kafka.TopicSpec) bool { return spec.Name == p.Name }); i >= 0 {
		p.Replication, p.Settings, p.Deleted = noted[i].Replication, noted[i].Settings, true
		return nil
	}
	topic, exists := topics[p.Name]
	if !exists {
		return nil
	}
	current, err := client.Settings(ctx, p.Name)
	p.Replication, p.Settings = topic.Replication, map[string]string{}
	for name, setting := range current[p.Name] {
		if setting.Own {
			p.Settings[name] = setting.Value
		}
	}
	return err
}

// validateRebuild fails unless the cluster would delete the topics and create them again, as far as it can be asked.
func validateRebuild(ctx context.Context, client *kafka.Client, plans []pipeline.Plan, log *slog.Logger) (specs []kafka.TopicSpec, err error) {
	// Kafka checks the right to create, then whether the name is free, and only then the rest.
	validate := func(ctx context.Context, spec kafka.TopicSpec) (map[string]string, error) {
		settings, err := client.ValidateTopic(ctx, spec)
		if !errors.Is(err, kafkago.TopicAlreadyExists) {
			return settings, err
		}
		spec.Name += spareSuffix
		if settings, err = client.ValidateTopic(ctx, spec); errors.Is(err, kafkago.TopicAuthorizationFailed) || errors.Is(err, kafkago.TopicAlreadyExists) {
			return nil, errNoSpare
		}
		return settings, err
	}
	var unchecked []string
	for _, p := range plans {
		spec, err := p.Negotiate(ctx, validate)
		if errors.Is(err, errNoSpare) {
			unchecked = append(unchecked, p.Name+spareSuffix)
			spec, err = p.Unvalidated(), checkReplication(ctx, client, p.TopicSpec)
		}
		if err == nil {
			err = client.ValidateDeletion(ctx, p.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("topic %s could not be replaced, so nothing was changed: %w", p.Name, err)
		}
		warnOfDropped(p, spec, log)
		specs = append(specs, spec)
	}
	if unchecked != nil {
		log.Warn("a create-topic policy, if there is one, cannot be tried before the deletion: that needs Create on these unused names", "topics", unchecked)
	}
	return specs, nil
}

func checkReplication(ctx context.Context, client *kafka.Client, spec kafka.TopicSpec) error {
	brokers, err := client.LiveBrokers(ctx)
	if err == nil && int(spec.Replication) > brokers {
		return fmt.Errorf("a replication factor of %d (--replication) needs as many brokers, and %d are up", spec.Replication, brokers)
	}
	return err
}

func warnOfDropped(p pipeline.Plan, spec kafka.TopicSpec, log *slog.Logger) {
	for _, setting := range slices.Sorted(maps.Keys(p.Settings)) {
		if spec.Settings[setting] != p.Settings[setting] {
			log.Warn("a setting is not kept, since it would lose results or the cluster refuses it", "topic", p.Name, "setting", setting, "value", p.Settings[setting])
		}
	}
}

// rebuild creates the topics that a reset has deleted.
func rebuild(ctx context.Context, client *kafka.Client, names pipeline.Names, specs []kafka.TopicSpec, log *slog.Logger) error {
	for _, spec := range specs {
		err := restore(ctx, client, spec)
		if pipeline.RefusedShape(err) {
			// It could not be validated. Each attempt is a real one now, since a client may have taken the name.
			p := pipeline.NewPlan(names, spec.Name, spec.Partitions, pipeline.TopicOptions{})
			p.TopicSpec, p.Deleted = spec, true
			if spec, err = p.Negotiate(ctx, client.ReplaceTopic); err == nil {
				warnOfDropped(p, spec, log)
				_, err = client.ReplaceTopic(ctx, spec)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restore creates a topic, in the place of any of another shape that a client's auto-creation has put there.
func restore(ctx context.Context, client *kafka.Client, spec kafka.TopicSpec) error {
	topics, err := client.CreateTopics(ctx, spec)
	if err != nil {
		return err
	}
	settings, err := client.Settings(ctx, spec.Name)
	if err != nil {
		return err
	}
	topic := topics[spec.Name]
	fits := topic.Partitions == spec.Partitions && (spec.Replication == 0 || topic.Replication == spec.Replication)
	for name, value := range spec.Settings {
		fits = fits && settings[spec.Name][name].Value == value
	}
	if !fits {
		_, err = client.ReplaceTopic(ctx, spec)
	}
	return err
}
