// Package reset replaces a pipeline's derived topics with empty ones, so that aggregators compute everything again from
// the input, or from a backup and the input since.
package reset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// Options says what a reset changes. Those of the pipeline's options that are not zero replace its own.
type Options struct {
	pipeline.Options
	From  *backup.File // to start from; may be nil
	Force bool         // go on though some of the input is gone
}

// Run resets a pipeline whose aggregators have stopped. It asks the cluster first, so as to refuse with nothing changed.
// It can be run again after a failure, and no aggregator starts until it has finished.
func Run(ctx context.Context, client *kafka.Client, names pipeline.Names, options Options) error {
	if err := pipeline.CheckStopped(ctx, client, names); err != nil {
		return err
	}
	return Alone(ctx, client, names, options)
}

// Alone is Run for the process that holds the only broker, and so knows that no aggregator is at work.
func Alone(ctx context.Context, client *kafka.Client, names pipeline.Names, options Options) error {
	return (&reset{Options: options, client: client, names: names}).run(ctx)
}

// All resets every pipeline of a broker that nothing else is connected to.
func All(ctx context.Context, client *kafka.Client) error {
	topics, err := client.Topics(ctx)
	if err != nil {
		return err
	}
	for name := range topics {
		prefix, _ := strings.CutSuffix(name, pipeline.SettingsSuffix)
		names := pipeline.Names{Prefix: prefix}
		if _, ours := topics[names.DeadLetters()]; prefix == name || !ours {
			continue
		}
		if err := (&reset{client: client, names: names}).run(ctx); err != nil {
			return fmt.Errorf("rebuild pipeline %s: %w", prefix, err)
		}
	}
	return nil
}

type reset struct {
	Options
	client *kafka.Client
	names  pipeline.Names

	old      *pipeline.Settings
	features pipeline.Features // of the next generation
	doomed   []kafka.Topic     // the derived topics that exist
}

func (r *reset) run(ctx context.Context) error {
	next, err := r.prepare(ctx)
	if err != nil {
		return err
	}
	// Nothing has changed so far, and whatever could be refused from here on must have been tried by prepare.
	if _, err := pipeline.EnsureTopics(ctx, r.client, pipeline.NewPlan(r.names, r.names.Settings(), 1, r.TopicOptions)); err != nil {
		return err
	}
	// A shard reads the settings after it has initialised its producer, so it either sees this record or is fenced.
	if err := next.Write(ctx, r.client, r.names); err != nil {
		return err
	}
	failpoint.Reach("reset-begun")
	for shard := range max(r.old.Shards, next.Shards) {
		if err := r.fence(ctx, shard); err != nil {
			return err
		}
	}
	if err := r.client.DeleteTopics(ctx, r.doomed...); err != nil {
		return err
	}
	failpoint.Reach("reset-deleted")
	if err := rebuild(ctx, r.client, r.names, next.Rebuild, r.Logger()); err != nil {
		return fmt.Errorf("the reset is not finished, so run it again once this is mended: %w", err)
	}
	inputs, err := pipeline.CreateInputs(ctx, r.client, r.names, r.TopicOptions)
	if err != nil {
		return err
	}
	inputs.WarnOfSettings(ctx, r.client, r.Retention, r.Logger())
	begun := *next // Finish replaces the topic ids and starts that the input is held to
	return next.Finish(ctx, r.client, r.names, inputs, func(derived map[string]kafka.Topic) error {
		// Input may have gone since the first check, and the new starts would hide that from every aggregator.
		if err := r.checkLosses(ctx, &begun, byName(inputs)); err != nil {
			return fmt.Errorf("the reset is not finished: %w", err)
		}
		if r.From == nil {
			return nil
		}
		return r.seed(ctx, next, derived, inputs)
	})
}

// prepare tries all that the cluster could refuse, and returns the record that begins the reset.
func (r *reset) prepare(ctx context.Context) (next *pipeline.Settings, err error) {
	derived, err := r.readOld(ctx)
	if err != nil {
		return nil, err
	}
	existing, err := r.client.Topics(ctx, slices.Concat(derived, r.names.Inputs())...)
	if err != nil {
		return nil, err
	}
	if len(existing) == 0 && r.old.Generation == 0 && r.From == nil {
		return nil, fmt.Errorf("there is no pipeline with prefix %s: %w", r.names.Prefix, pipeline.ErrNotCreated)
	}
	if err := r.checkLosses(ctx, r.old, existing); err != nil {
		return nil, err
	}
	for _, name := range derived {
		topic, exists := existing[name]
		if exists {
			r.doomed = append(r.doomed, topic)
		}
		if exists && !slices.Contains(r.names.Derived(), name) { // a result that the next generation does not have
			if err := r.client.ValidateDeletion(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	if next, err = r.successor(ctx, existing); err != nil {
		return nil, err
	}
	r.TopicOptions = pipeline.TopicOptions{Partitions: next.Shards, Replication: next.Rebuild[0].Replication, Retention: r.Retention}
	if err := pipeline.ValidateLasting(ctx, r.client, r.names, r.TopicOptions, next.Source); err != nil {
		return nil, err
	}
	// This tries the right to fence. It harms no shard, which would only initialise its producer again.
	return next, r.fence(ctx, 0)
}

// readOld finds the settings and the features that follow them, and returns the derived topics of both generations.
func (r *reset) readOld(ctx context.Context) (derived []string, err error) {
	switch r.old, err = pipeline.ReadSettings(ctx, r.client, r.names); {
	case err != nil:
		return nil, err
	case r.old == nil && r.From != nil: // the backup's settings, with the inputs that are asked for
		r.old = r.From.Settings()
		r.old.Orders, r.old.Items = cmp.Or(r.names.Orders, r.From.Orders), cmp.Or(r.names.Items, r.From.Items)
		r.old.TopicIDs, r.old.Starts = nil, nil
	case r.old == nil: // the settings are lost, and the topics that are left stand for them
		r.old = &pipeline.Settings{Orders: r.names.OrdersTopic(), Items: r.names.ItemsTopic()}
	}
	if err := r.old.CheckFormat(r.names); err != nil {
		return nil, err
	}
	before, err := r.old.Adopt(r.names)
	if err != nil {
		return nil, err
	}
	r.features = r.old.With(r.Options.Options)
	if r.features.Restored = r.From != nil; r.features.Restored {
		r.features.Since = r.From.Since
	}
	if r.names, err = before.With(r.features); err != nil {
		return nil, cmp.Or(r.CheckVet(ctx, before, &r.features), err) // the first can name the line of a tally
	}
	// After a reset that was cut short, only the topic ids still name the results that it was to take away.
	// An input, of this source or of an earlier one, is never among them.
	derived = slices.Concat(before.Derived(), r.names.Derived())
	for name := range r.old.TopicIDs {
		if _, isInput := r.old.Starts[name]; !isInput && !slices.Contains(r.old.Inputs(), name) {
			derived = append(derived, name)
		}
	}
	slices.Sort(derived)
	return slices.Compact(derived), r.names.Validate()
}

// fence passes over an id whose transaction cannot end: no shard can write with it either, and the next generation has others.
func (r *reset) fence(ctx context.Context, shard int32) error {
	if _, err := r.client.NewTransactor(ctx, r.old.TransactionalID(r.names, shard)); !pipeline.Unsettled(err) {
		return err
	}
	return nil
}

// checkLosses refuses a reset that would leave out orders, or count a backup's wrongly.
func (r *reset) checkLosses(ctx context.Context, s *pipeline.Settings, topics map[string]kafka.Topic) error {
	if r.From != nil {
		if err := r.checkBackup(); err != nil {
			return err
		}
	}
	switch {
	case r.Force:
		return nil
	case r.From != nil:
		return r.From.CheckInput(ctx, r.client, r.names, topics,
			"the backup's positions no longer apply, and orders since it may be lost. Use a newer backup, or add --force to go on with the input that there is")
	}
	advice := "Keep them with `aggregator backup FILE` and then `aggregator reset --yes --from FILE`, or add --force to rebuild without them"
	if !s.Ready { // it is too late to make a backup
		advice = "Add --from FILE if you have a backup, or --force to rebuild without them"
	}
	kept := *s // a join that the next generation does not have needs no input
	kept.Source = r.features.Source
	return kept.CheckInput(ctx, r.client, topics, "results rebuilt from the rest would leave out orders. "+advice)
}

// successor returns the record that begins a reset. It keeps the old id, topic ids and starts until the reset is
// finished, and the derived topics' own settings, so that a second attempt needs nothing that the first has deleted.
func (r *reset) successor(ctx context.Context, topics map[string]kafka.Topic) (*pipeline.Settings, error) {
	next, orders := *r.old, topics[r.old.Orders]
	next.Features = r.features
	if err := r.CheckVet(ctx, r.names, &next.Features); err != nil {
		return nil, err
	}
	next.Shards = cmp.Or(r.Partitions, r.old.Shards, topics[r.names.State()].Partitions, orders.Partitions, pipeline.DefaultPartitions)
	r.WarnOfOneShard(next.Shards, orders)
	if r.old.Ready || r.old.Rebuild == nil {
		next.Generation, next.Ready = r.old.Generation+1, false
	}
	plans := pipeline.DerivedPlans(r.names, next.Shards, pipeline.TopicOptions{Replication: orders.Replication})
	for i := range plans {
		if err := inherit(ctx, r.client, &plans[i], r.old.Rebuild, topics); err != nil {
			return nil, err
		}
		plans[i].Replication = cmp.Or(r.Replication, plans[i].Replication)
	}
	var err error
	next.Rebuild, err = validateRebuild(ctx, r.client, plans, r.Logger())
	return &next, err
}
