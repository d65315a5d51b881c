package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/tally"
)

// ErrNotCreated says that no aggregator has run with the prefix yet.
var ErrNotCreated = errors.New("no aggregator has created it yet")

// Pipeline is one generation of a pipeline, whose topics have been checked. It does not change: see Refresh.
type Pipeline struct {
	Client *kafka.Client
	Names  Names

	ID     string // changes with every reset
	Shards int32
	Features

	Inputs
	Shuffle, Positions kafka.Topic
	Tables, Results    []*tally.Table // the results are among the tables

	TombstoneLives

	settings Settings
	topics   map[string]kafka.Topic
}

// Options shapes a pipeline that is created or reset.
type Options struct {
	TopicOptions
	Currency   string  // normalised
	Source     *Source // nil if none is given; an empty one takes the pipeline's away
	Registry   string
	Daily      *string             // nil if none is given; an empty one takes the daily totals away
	DailyIfNew string              // stands for Daily when a pipeline is created
	Snapshots  lifecycle.Answers   // to add to those that the pipeline has
	Tallies    []tally.Declaration // of a new generation; nil if none are given
	Log        *slog.Logger        // for warnings; may be nil

	// Vet, if set, may refuse the features before anything is created or deleted. It may also set their Since.
	Vet func(context.Context, Names, *Features) error
}

// Logger returns where warnings go.
func (o Options) Logger() *slog.Logger { return cmp.Or(o.Log, slog.New(slog.DiscardHandler)) }

// CheckVet calls Vet, if it is set.
func (o Options) CheckVet(ctx context.Context, names Names, features *Features) error {
	if o.Vet == nil {
		return nil
	}
	names.Orders, names.Items = names.OrdersTopic(), names.ItemsTopic()
	return o.Vet(ctx, names, features)
}

// Open returns the existing pipeline, which must be in this release's format.
func Open(ctx context.Context, client *kafka.Client, names Names) (*Pipeline, error) {
	p, err := OpenInAnyFormat(ctx, client, names)
	if err == nil && p.Format < tally.Format {
		return nil, Brokenf("pipeline %s is in an older format: stop its aggregators, and run `aggregator upgrade`", names.Prefix)
	}
	return p, err
}

// OpenInAnyFormat is Open for a caller that reads no state, or that upgrades it. A newer format is refused all the same.
func OpenInAnyFormat(ctx context.Context, client *kafka.Client, names Names) (*Pipeline, error) {
	current, err := ReadSettings(ctx, client, names)
	if err != nil {
		return nil, err
	}
	if current == nil {
		// A wrong advertised address is the likeliest reason why no aggregator has got this far.
		if err := client.Ping(ctx); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("there is no pipeline with prefix %s: %w", names.Prefix, ErrNotCreated)
	}
	if err := current.CheckFormat(names); err != nil {
		return nil, err
	}
	if names, err = current.Adopt(names); err != nil {
		return nil, err
	}
	if !current.Ready {
		return nil, Brokenf("a reset of pipeline %s has begun and not finished: wait for it, or run `aggregator reset --yes` again", names.Prefix)
	}
	p := &Pipeline{Client: client, Names: names, ID: current.ID, Shards: current.Shards, Features: current.Features, Tables: names.tables, settings: *current}
	topics, err := p.CheckTopics(ctx)
	if err != nil {
		return nil, err
	}
	p.Inputs = inputsAmong(names, topics).with(names, p.Features)
	p.topics, p.Shuffle, p.Positions = topics, topics[names.Shuffle()], topics[names.Positions()]
	p.Results = slices.DeleteFunc(slices.Clone(p.Tables), func(t *tally.Table) bool { return !t.IsResult() })
	p.TombstoneLives, err = checkTopics(ctx, client, names, p.Source, names.all())
	return p, err
}

// Ensure returns the pipeline, and creates it if there is none.
func Ensure(ctx context.Context, client *kafka.Client, names Names, options Options) (*Pipeline, error) {
	p, err := Open(ctx, client, names)
	if errors.Is(err, ErrNotCreated) {
		err = create(ctx, client, names, options)
		// Another aggregator may have won the race to create it, and already have written results.
		if err == nil || Broken(err) {
			if opened, openErr := Open(ctx, client, names); err == nil || openErr == nil {
				p, err = opened, openErr
			}
		}
	} else if errors.Is(err, errNoDeadLetters) {
		// Nothing depends on old dead letters, so deleting their topic is a way to clear them.
		if _, err = ensureInputs(ctx, client, names, options.TopicOptions); err == nil {
			p, err = Open(ctx, client, names)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := p.Agrees(options); err != nil {
		return p, err
	}
	// A registry that an upstream has taken up, or an answer about a snapshot, needs no rebuild. Every later aggregator
	// must know of it.
	registry, answers := cmp.Or(p.Registry, options.Registry), p.With(options).Snapshots
	if registry == p.Registry && maps.Equal(answers, p.Snapshots) {
		return p, nil
	} else if err := p.Amend(ctx, func(s *Settings) { s.Registry, s.Snapshots = registry, answers }); err != nil {
		return nil, err
	}
	return Open(ctx, client, names)
}

// Agrees refuses options that differ from those that the pipeline was created with.
func (p *Pipeline) Agrees(options Options) error {
	names := p.Names
	switch asked := p.With(options); {
	case asked.Source.Text != p.Source.Text:
		return Brokenf("pipeline %s was created with another --source, or with none: leave out the flag, or change it with `aggregator reset --yes --source FILE`", names.Prefix)
	case asked.Daily != p.Daily:
		return Brokenf("pipeline %s was created with --daily %s, not %s: leave out the flag, or rebuild the results with `aggregator reset --yes --daily %[3]s`",
			names.Prefix, cmp.Or(p.Daily, "none"), cmp.Or(asked.Daily, "none"))
	case options.Currency != "" && options.Currency != p.Currency:
		return Brokenf("pipeline %s was created with currency %s, not %s: change it with `aggregator reset --yes --currency %[3]s`",
			names.Prefix, cmp.Or(p.Currency, "(any)"), options.Currency)
	case options.Partitions != 0 && options.Partitions != p.Shards:
		return Brokenf("pipeline %s has %d shards, not %d: leave out --partitions, or change it with `aggregator reset --yes --partitions %[3]d`",
			names.Prefix, p.Shards, options.Partitions)
	}
	return nil
}

var errNoDeadLetters = &BrokenError{"the dead-letter topic was deleted: start an aggregator to create it again"}

// CheckTopics describes the pipeline's topics as they are now, and fails if one is not the topic it was created with.
func (p *Pipeline) CheckTopics(ctx context.Context) (topics map[string]kafka.Topic, err error) {
	names := slices.Concat(p.Names.Inputs(), p.Names.Derived(), []string{p.Names.DeadLetters()})
	err = retryBroken(ctx, func() (err error) {
		if topics, err = p.Client.Topics(ctx, names...); err != nil {
			return err
		}
		if err = p.compare(names, topics); Broken(err) && len(p.Tallies) > 0 {
			return p.compare(p.withoutDropped(ctx, names), topics)
		}
		return err
	})
	if Broken(err) { // a reset replaces topics too, and calls for no second one
		if current, readErr := ReadSettings(ctx, p.Client, p.Names); readErr == nil && current != nil && p.endedBy(current) {
			return topics, p.errReset()
		}
	}
	return topics, err
}

// retryBroken repeats a check that finds damage. A broker's metadata lags a little behind the controller's, so a loss must
// be seen for a while to be believed.
func retryBroken(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(2 * time.Second); ; {
		if err := check(); !Broken(err) || time.Now().After(deadline) {
			return err
		}
		if err := kafka.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func (p *Pipeline) compare(names []string, topics map[string]kafka.Topic) error {
	for _, name := range names {
		topic, exists := topics[name]
		switch {
		case name == p.Names.DeadLetters():
			if !exists {
				return errNoDeadLetters
			}
		case !exists:
			return p.settings.lost(name, "was deleted")
		case topic.ID != p.settings.TopicIDs[name]:
			return p.settings.lost(name, "was deleted and created again")
		case topic.Partitions != p.Shards && slices.Contains(p.Names.Derived(), name):
			return NeedsReset(fmt.Sprintf("topic %s has %d partitions, not one for each of the %d shards", name, topic.Partitions, p.Shards))
		}
	}
	return nil
}

// CurrentInputs returns the input topics with the partitions they have now.
func (p *Pipeline) CurrentInputs(ctx context.Context) ([]kafka.Topic, error) {
	topics, err := p.CheckTopics(ctx)
	return inputsAmong(p.Names, topics).All(), err
}

// CheckCurrent fails if a reset has begun since the pipeline was opened.
func (p *Pipeline) CheckCurrent(ctx context.Context) error {
	return retryBroken(ctx, func() error {
		current, err := ReadSettings(ctx, p.Client, p.Names)
		switch {
		case err != nil:
			return err
		case current == nil:
			return NeedsReset(fmt.Sprintf("topic %s was deleted", p.Names.Settings()))
		case p.endedBy(current):
			return p.errReset()
		}
		return nil
	})
}

func (p *Pipeline) endedBy(current *Settings) bool { return !current.Ready || current.ID != p.ID }

func (p *Pipeline) errReset() error {
	return Brokenf("pipeline %s has been reset since this process started: start it again", p.Names.Prefix)
}

// Changelog returns a table's topic.
func (p *Pipeline) Changelog(table *tally.Table) kafka.Topic {
	return p.topics[p.Names.Changelog(table)]
}

// LogOf returns where a transaction puts a shard's writes to a table.
func (p *Pipeline) LogOf(outbox *kafka.Outbox, table *tally.Table, shard int32) *kafka.Log {
	// Result topics stay uncompressed: kafka-go's Reader loops on compressed, compacted batches (kafka-go #1416).
	if table.IsResult() {
		return outbox.To(p.Changelog(table).Partition(shard))
	}
	return outbox.CompressedTo(p.Changelog(table).Partition(shard))
}

// Changelogs returns the topics of some tables, once each.
func (p *Pipeline) Changelogs(tables []*tally.Table) (topics []kafka.Topic) {
	for _, table := range tables {
		if table.Prefix == "" {
			topics = append(topics, p.Changelog(table))
		}
	}
	return topics
}

// ShardOf returns the shard that reads a partition of an input topic or of the shuffle topic.
func (p *Pipeline) ShardOf(partition kafka.Partition) int32 { return partition.Index % p.Shards }

// Start returns where the pipeline began to read an input partition.
func (p *Pipeline) Start(partition kafka.Partition) int64 { return p.settings.Starts.Of(partition) }

// TransactionalID names a shard's producer. It holds the pipeline's id because the embedded broker cannot be trusted
// with an id that was in use when it was killed.
func (p *Pipeline) TransactionalID(shard int32) string {
	return p.settings.TransactionalID(p.Names, shard)
}

// TransactionalID names a shard's producer in this generation.
func (s *Settings) TransactionalID(names Names, shard int32) string {
	return fmt.Sprintf("%s.shard-%d.%s", names.Prefix, shard, s.ID)
}

// Unsettled reports whether err says that a transactional id's last transaction has yet to end.
func Unsettled(err error) bool { return errors.Is(err, kafkago.ConcurrentTransactions) }

// Fenced reports whether err says that another producer has taken a shard, or that its transaction timed out.
func Fenced(err error) bool {
	return errors.Is(err, kafkago.ProducerFenced) || errors.Is(err, kafkago.InvalidProducerEpoch)
}
