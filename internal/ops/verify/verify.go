// Package verify computes the results again from the input topics and compares them with the result topics. It
// shares with the aggregator only the reading of messages and the comparison of two positions or keys. It has no shards, steps
// or store, and adds in decimal.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/migrate"
	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
)

// shown is how many differences of each result are listed.
const shown = 50

// Comparison is how one result compares with the input.
type Comparison struct {
	Topic            string
	Equal, Different int
	Differences      []Difference // the first few, in key order

	// These keys are not compared: arrival order leaves their outcome open, or new input changed them meanwhile.
	Open, Moving int
	OpenOrder    string // an order that leaves a key open
}

// Difference is a key whose value is not what the input gives. A blank description stands for no value.
type Difference struct{ Key, Got, Want string }

func (c *Comparison) add(key, got string, want expected) {
	switch {
	case want.moving:
		c.Moving++
	case want.open != "":
		c.Open, c.OpenOrder = c.Open+1, min(cmp.Or(c.OpenOrder, want.open), want.open)
	case got != want.value:
		if c.Different++; c.Different <= shown {
			c.Differences = append(c.Differences, Difference{key, got, want.value})
		}
	case got != "":
		c.Equal++
	}
}

// Options says how to verify.
type Options struct {
	From     *backup.File // stands for the input before its positions
	Registry plain.RegistryOptions
	Progress pipeline.Progress
	Log      *slog.Logger
}

// Run compares each result, or fails if they cannot be checked. It sorts on disk, so its memory does not grow with them.
//
// Input may go on arriving. The results are read between two notes of where the input ends, and a key that a record
// between the two touches is not compared.
func Run(ctx context.Context, p *pipeline.Pipeline, options Options) ([]Comparison, error) {
	if err := checkInput(ctx, p, options.From); err != nil {
		return nil, err
	}
	settled, err := awaitAggregators(ctx, p, options.Log)
	if err != nil {
		return nil, err
	}
	return compare(ctx, p, settled, options)
}

// compare takes input offsets up to which the result topics are complete.
func compare(ctx context.Context, p *pipeline.Pipeline, settled kafka.Offsets, options Options) ([]Comparison, error) {
	rules, err := source.RulesOf(p.Names, p.Features, options.Registry)
	if rules.AllLines = true; err != nil {
		return nil, err
	}
	h := &history{rules: rules, reader: source.NewReader(rules), orders: new(spill.Sorter), tables: newTables(rules.Plan.Answers)}
	h.earlier = source.NewReader(migrate.EarlierRules(rules, p.Features))
	defer h.close()
	comparisons, totals := []Comparison{{Topic: p.Changelog(tally.MaxCost).Name}}, []*sums(nil)
	err = readResult(ctx, p, tally.MaxCost, h.orders, options.Progress)
	for _, t := range rules.Plan.Tallies {
		s := &sums{Tally: t, currency: p.Currency, linesNeedOrder: rules.Plan.LinesNeedOrder, parts: map[group]sum{}}
		defer s.Close()
		if comparisons, totals = append(comparisons, Comparison{Topic: p.Changelog(t.Table).Name}), append(totals, s); err == nil {
			err = readResult(ctx, p, t.Table, &s.Sorter, options.Progress)
		}
	}
	if err == nil {
		err = readInput(ctx, p, h, settled, options)
	}
	if err == nil {
		h.cuts = h.tables.cuts()
		err = h.settleRows(ctx, options.Progress)
	}
	for i := 0; i < len(rules.Plan.Lookups) && err == nil; i++ {
		err = h.lookUp(ctx, rules.Plan.Lookups[i], options.Progress)
	}
	if err == nil {
		err = h.countOrders(ctx, options.Progress, &comparisons[0], totals)
	}
	for i := 0; i < len(totals) && err == nil; i++ {
		err = totals[i].compare(ctx, options.Progress.Of("comparing "+comparisons[i+1].Topic), &comparisons[i+1])
	}
	if err != nil {
		return nil, err
	}
	return comparisons, nil
}

func checkInput(ctx context.Context, p *pipeline.Pipeline, from *backup.File) error {
	if from != nil {
		topics, err := p.CheckTopics(ctx)
		if err != nil {
			return err
		}
		return from.CheckInput(ctx, p.Client, p.Names, topics, "the results cannot be computed again from this backup: use a newer one")
	}
	return p.CheckInput(ctx, "the input is no longer complete, so the results cannot be computed again from it alone: give a backup with --from FILE")
}

// awaitAggregators returns input offsets up to which the result topics are complete.
func awaitAggregators(ctx context.Context, p *pipeline.Pipeline, log *slog.Logger) (kafka.Offsets, error) {
	ends, err := p.InputEnds(ctx)
	if err != nil {
		return nil, err
	}
	now, err := status.Read(ctx, p)
	if err != nil {
		return nil, err
	}
	members, err := p.Client.Members(ctx, p.Names.Group())
	if err != nil {
		return nil, err
	}
	if now.Lag > 0 && len(members) == 0 {
		return nil, fmt.Errorf("the results are %d offsets behind the input and no aggregator is running: run `aggregator --until-caught-up` first", now.Lag)
	}
	_, err = p.AwaitCaughtUp(ctx, ends, log)
	return ends, err
}

// readResult adds a description of each record of a result's topic to a sorter.
func readResult(ctx context.Context, p *pipeline.Pipeline, table *tally.Table, into *spill.Sorter, progress pipeline.Progress) error {
	topic := p.Changelog(table)
	return p.Client.Scan(ctx, nil, kafka.HighWatermark, progress.Of("reading "+topic.Name), func(r *kafka.Record) error {
		into.Add(string(r.Key), append([]byte{isResult}, describeStored(table, r.Key, r.Value)...))
		return into.Err()
	}, topic)
}

func readInput(ctx context.Context, p *pipeline.Pipeline, into *history, settled kafka.Offsets, options Options) error {
	var from kafka.TopicOffsets
	if options.From != nil {
		from = options.From.Positions
		into.tables.restore(options.From.Lifecycle)
		if err := options.From.Messages(ctx, "reading the backup", into.addSaved); err != nil {
			return err
		}
	}
	inputs, err := p.CurrentInputs(ctx)
	if err != nil {
		return err
	}
	checkpoints, err := p.Checkpoints(ctx)
	if err != nil {
		return err
	}
	return p.Client.Scan(ctx, from, kafka.LastStable, options.Progress.Of("reading the input"), func(r *kafka.Record) error {
		input := slices.IndexFunc(inputs, func(topic kafka.Topic) bool { return topic.Name == r.Partition.Topic })
		return into.add(ctx, r, input, &checkpoints[p.ShardOf(r.Partition)], r.Offset >= settled[r.Partition])
	}, inputs...)
}
