package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
)

// Reset replaces the derived topics with empty ones, so that aggregators compute everything again from the input.
// Non-zero options replace the pipeline's own. It asks the cluster first, so as to refuse with nothing changed. It can be
// run again after a failure; nothing starts until it has finished. Without force it refuses input that is no longer complete.
func Reset(ctx context.Context, client *kafka.Client, names Names, options Options, force bool) error {
	members, err := client.Members(ctx, names.Group())
	if err != nil {
		return err
	}
	if len(members) > 0 {
		return fmt.Errorf("group %s still has %d live members, such as %s on %s: stop every aggregator first (a killed one counts until its session times out)",
			names.Group(), len(members), members[0].ClientID, members[0].Host)
	}
	return reset(ctx, client, names, options, force)
}

// ResetAll resets every pipeline of a broker that nothing else is connected to.
func ResetAll(ctx context.Context, client *kafka.Client) error {
	topics, err := client.Topics(ctx)
	if err != nil {
		return err
	}
	for name := range topics {
		prefix, _ := strings.CutSuffix(name, settingsSuffix)
		names := Names{Prefix: prefix}
		if _, ours := topics[names.DeadLetters()]; prefix == name || !ours {
			continue
		}
		if err := reset(ctx, client, names, Options{}, false); err != nil {
			return fmt.Errorf("rebuild pipeline %s: %w", prefix, err)
		}
	}
	return nil
}

func reset(ctx context.Context, client *kafka.Client, names Names, options Options, force bool) error {
	old, err := readSettings(ctx, client, names)
	if err != nil {
		return err
	}
	if old == nil && options.From != nil {
		old = options.From.start(names)
	} else if old == nil { // the settings are lost: the topics that are left stand for them
		old = &settings{Orders: names.orders(), Items: names.items(), Features: Features{Format: tally.NewestFormat}}
	}
	if format := old.wanted().Format; format > tally.NewestFormat {
		return newerFormat(names.settings(), format, tally.NewestFormat)
	}
	if names, err = old.adopt(names); err != nil {
		return err
	}
	features, err := old.wanted().with(options)
	if features.Restored = options.From != nil; err != nil {
		return err
	}
	// The daily totals' topic goes if the pipeline had one or is to have one. Others need no right to it.
	daily := names.Changelog(tally.DailyTotals)
	_, had := old.TopicIDs[daily]
	names.daily = had || cmp.Or(old.wanted().Daily, features.Daily) != ""
	if err := names.Validate(); err != nil {
		return err
	}
	existing, err := client.Topics(ctx, append(names.derived(), names.orders(), names.items())...)
	if err != nil {
		return err
	}
	if len(existing) == 0 && old.Generation == 0 && options.From == nil {
		return fmt.Errorf("there is no pipeline with prefix %s: %w", names.Prefix, ErrNotCreated)
	}
	if err := old.checkLosses(ctx, client, names, features, options, existing, force); err != nil {
		return err
	}
	names.daily = features.Daily != ""
	if _, exists := existing[daily]; exists && !names.daily {
		if err := client.ValidateDeletion(ctx, daily); err != nil {
			return err
		}
	}
	next, err := old.successor(ctx, client, names, features, options, existing)
	if err != nil {
		return err
	}
	options.TopicOptions = TopicOptions{next.Shards, next.Rebuild[0].Replication, options.Retention}
	if err := validateLasting(ctx, client, names, options.TopicOptions, next.Source); err != nil {
		return err
	}
	// This tries the right to fence. It harms no shard, which would only initialise its producer again.
	if err := old.fence(ctx, client, names, 0); err != nil {
		return err
	}

	// Nothing has changed so far, and whatever could be refused from here on must have been tried above.
	if _, err := ensureTopics(ctx, client, newPlan(names, names.settings(), 1, options.TopicOptions)); err != nil {
		return err
	}
	// A shard reads the settings after it has initialised its producer, so it either sees this record or is fenced.
	if err := next.write(ctx, client, names); err != nil {
		return err
	}
	failpoint.Reach("reset-begun")
	for shard := range max(old.Shards, next.Shards) {
		if err := old.fence(ctx, client, names, shard); err != nil {
			return err
		}
	}
	delete(existing, names.orders())
	delete(existing, names.items())
	if err := client.DeleteTopics(ctx, slices.Collect(maps.Values(existing))...); err != nil {
		return err
	}
	failpoint.Reach("reset-deleted")
	if err := rebuild(ctx, client, names, next.Rebuild, options.log()); err != nil {
		return fmt.Errorf("the reset is not finished, so run it again once this is mended: %w", err)
	}
	inputs, err := createInputs(ctx, client, names, options.TopicOptions)
	if err != nil {
		return err
	}
	begun := *next // finish replaces the topic ids and starts that the input is held to
	err = next.finish(ctx, client, names, inputs, func(derived map[string]kafka.Topic) error {
		// Input may have gone since the first check, and the new starts would hide that from every aggregator.
		now := map[string]kafka.Topic{inputs.Orders.Name: inputs.Orders, inputs.Items.Name: inputs.Items}
		if err := begun.checkLosses(ctx, client, names, features, options, now, force); err != nil {
			return fmt.Errorf("the reset is not finished: %w", err)
		}
		if options.From == nil {
			return nil
		}
		return next.seed(ctx, client, names, derived, inputs, options.From, force)
	})
	if err != nil {
		return err
	}
	if p, err := Open(ctx, client, names); err == nil { // the reset is done either way
		p.claimShards(ctx)
	}
	return nil
}

// fence passes over an id whose transaction cannot end: no shard can write with it either, and the next generation has others.
func (s *settings) fence(ctx context.Context, client *kafka.Client, names Names, shard int32) error {
	if _, err := client.NewTransactor(ctx, s.transactionalID(names, shard)); !Unsettled(err) {
		return err
	}
	return nil
}

// CheckInput fails if some of the input that the pipeline has read is gone. The error ends with the advice.
func (p *Pipeline) CheckInput(ctx context.Context, advice string) error {
	topics, err := p.CheckTopics(ctx)
	if err != nil {
		return err
	}
	return p.settings.checkInput(ctx, p.Client, topics, advice)
}

// checkLosses refuses a reset that would leave out orders, or count a backup's wrongly.
func (s *settings) checkLosses(ctx context.Context, client *kafka.Client, names Names, features Features, options Options, topics map[string]kafka.Topic, force bool) error {
	from := options.From
	if from != nil {
		if err := from.fits(cmp.Or(options.Currency, s.Currency), features, force); err != nil {
			return err
		}
	}
	switch {
	case force:
		return nil
	case from != nil:
		return from.checkInput(ctx, client, names, topics, "the backup's positions no longer apply, and orders since it may be lost. Use a newer backup, or add --force to go on with the input that there is")
	}
	advice := "Keep them with `aggregator backup FILE` and then `aggregator reset --yes --from FILE`, or add --force to rebuild without them"
	if !s.Ready { // it is too late to make a backup
		advice = "Add --from FILE if you have a backup, or --force to rebuild without them"
	}
	return s.checkInput(ctx, client, topics, "results rebuilt from the rest would leave out orders. "+advice)
}

func (s *settings) checkInput(ctx context.Context, client *kafka.Client, topics map[string]kafka.Topic, advice string) error {
	if s.wanted().Restored {
		return brokenf("the pipeline began with a backup, and has read its input only from there on: %s", advice)
	}
	return s.checkOffsets(ctx, client, topics, advice)
}

func (s *settings) checkOffsets(ctx context.Context, client *kafka.Client, topics map[string]kafka.Topic, advice string) error {
	for _, name := range []string{s.Orders, s.Items} {
		topic, exists := topics[name]
		if id, known := s.TopicIDs[name]; !exists || known && topic.ID != id {
			return brokenf("input topic %s was deleted: %s", name, advice)
		}
		partitions := kafka.PartitionsOf(topic)
		starts, err := client.Offsets(ctx, kafka.LogStart, partitions)
		if err != nil {
			return err
		}
		for _, p := range partitions {
			if starts[p] > s.Starts.Of(p) {
				return brokenf("offsets %d to %d of %s are gone: %s", s.Starts.Of(p), starts[p]-1, p, advice)
			}
		}
	}
	return nil
}

// successor returns the record that begins a reset. It keeps the old id, topic ids and starts until the reset is
// finished, and the derived topics' own settings, so that a second attempt needs nothing that the first has deleted.
func (s *settings) successor(ctx context.Context, client *kafka.Client, names Names, features Features, options Options, topics map[string]kafka.Topic) (*settings, error) {
	next := *s
	next.Features = features
	if err := options.vet(ctx, names, next.Features); err != nil {
		return nil, err
	}
	next.Currency = cmp.Or(options.Currency, s.Currency)
	next.Shards = cmp.Or(options.Partitions, s.Shards, topics[names.state()].Partitions, topics[s.Orders].Partitions, DefaultPartitions)
	options.warnOfOneShard(next.Shards, topics[s.Orders])
	if s.Ready || s.Rebuild == nil {
		next.Generation, next.Ready = s.Generation+1, false
	}
	plans := derivedPlans(names, next.Shards, TopicOptions{Replication: topics[s.Orders].Replication})
	for i := range plans {
		if err := plans[i].inherit(ctx, client, s.Rebuild, topics); err != nil {
			return nil, err
		}
		plans[i].Replication = cmp.Or(options.Replication, plans[i].Replication)
	}
	var err error
	next.Rebuild, err = validateRebuild(ctx, client, plans, options.log())
	return &next, err
}
