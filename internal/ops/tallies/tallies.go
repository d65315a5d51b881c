// Package tallies adds tallies to a pipeline, and drops them, while it runs.
package tallies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// mostDeclared is how many table ids a generation has for tallies.
const mostDeclared = 256 - tally.FirstOwnID

// Change is what it takes to give a pipeline the tallies of a file. One that is declared anew is dropped and added.
type Change struct{ Add, Drop []tally.Declaration }

// Compare returns the change from a pipeline's tallies to some others.
func Compare(p *pipeline.Pipeline, wanted []tally.Declaration) Change {
	without := func(some, others []tally.Declaration) []tally.Declaration {
		return slices.DeleteFunc(slices.Clone(some), func(d tally.Declaration) bool {
			return slices.ContainsFunc(others, func(other tally.Declaration) bool { return d.Same(&other) })
		})
	}
	return Change{without(wanted, p.Tallies), without(p.Tallies, wanted)}
}

// Check refuses a tally that cannot be filled from what the pipeline has stored.
func (c Change) Check(ctx context.Context, p *pipeline.Pipeline, file *source.Tallies) error {
	checkpoints, err := p.Checkpoints(ctx)
	if err != nil {
		return err
	}
	stored := pipeline.Sum(checkpoints)
	upgraded := slices.ContainsFunc(checkpoints, func(c pipeline.Checkpoint) bool { return len(c.ReadIn) > 0 })
	after := p.Features
	after.Tallies = Compare(p, c.Drop).Drop
	for _, d := range c.Add {
		after.Declare(d)
	}
	for i, d := range c.Add {
		lack := source.Lacks(p.Features, d)
		switch {
		case lack != "":
		case d.Timed() && stored.Undated:
			lack = "the created time of every order"
		case d.Timed() && after.Calendar() != p.Calendar() && stored.Counts.Zoneless > 0:
			lack = fmt.Sprintf("the zone of the times in %d records that name none", stored.Counts.Zoneless)
		case len(d.OwnNames()) > 0 && stored.Counts.Unread > 0:
			lack = fmt.Sprintf("labels and amounts, and those of %d records could not be read", stored.Counts.Unread)
		case d.OfLines() && slices.Contains(d.Sum, "quantity") && upgraded:
			lack = "the quantity of every line"
		case p.Declared+i >= mostDeclared:
			return file.Refuse(d, "", fmt.Sprintf("the pipeline has had %d tallies since its last reset, which is the most. %s", p.Declared, resetAdvice(file)))
		}
		if lack != "" {
			return file.Refuse(d, "", fmt.Sprintf("it needs %s, which the pipeline has not stored. %s", lack, resetAdvice(file)))
		}
	}
	return nil
}

func resetAdvice(file *source.Tallies) string {
	return "Nothing was changed. Stop the aggregators, and read the input again with `aggregator reset --yes --tallies " + file.Name + "`"
}

// Apply makes the change, and returns the pipeline as it then is. The aggregators fill the new tallies by themselves.
// It can be run again after a failure.
func (c Change) Apply(ctx context.Context, p *pipeline.Pipeline) (*pipeline.Pipeline, error) {
	err := p.Amend(ctx, func(s *pipeline.Settings) {
		s.Tallies = slices.DeleteFunc(s.Tallies, func(d tally.Declaration) bool {
			return slices.ContainsFunc(c.Drop, func(dropped tally.Declaration) bool { return dropped.ID == d.ID })
		})
	})
	if failpoint.Reach("tallies-dropped"); err == nil {
		p, err = p.Refresh(ctx)
	}
	if err == nil {
		err = add(ctx, p, c.Add)
	}
	if err != nil {
		return nil, err
	}
	return p.Refresh(ctx)
}

// deleteLeftovers fences every shard first. Each then reads the settings again before it can write anything.
func deleteLeftovers(ctx context.Context, p *pipeline.Pipeline) error {
	leftovers := p.Leftovers()
	if len(leftovers) == 0 {
		return nil
	}
	for shard := range p.Shards {
		if _, err := p.Client.NewTransactor(ctx, p.TransactionalID(shard)); err != nil {
			return err
		}
	}
	if err := p.Client.DeleteTopics(ctx, leftovers...); err != nil {
		return err
	}
	return p.Amend(ctx, func(s *pipeline.Settings) {
		for _, topic := range leftovers {
			if s.TopicIDs[topic.Name] == topic.ID {
				delete(s.TopicIDs, topic.Name)
			}
		}
	})
}

// add gives the pipeline those of some tallies that it lacks, once the topics of dropped ones are gone. If another process
// changes the tallies meanwhile, neither the checks nor their errors hold any more, so it begins again.
func add(ctx context.Context, p *pipeline.Pipeline, wanted []tally.Declaration) error {
	for {
		missing := Compare(p, wanted).Add
		if err := deleteLeftovers(ctx, p); err != nil || len(missing) == 0 {
			return err
		}
		err := addUnlessChanged(ctx, p, missing)
		now, refreshErr := p.Refresh(ctx)
		if refreshErr != nil || now.SameTallies(p.Features) {
			return cmp.Or(err, refreshErr)
		}
		p = now
	}
}

// addUnlessChanged amends the settings only if they still have the tallies of p.
func addUnlessChanged(ctx context.Context, p *pipeline.Pipeline, added []tally.Declaration) error {
	features := p.Features
	for _, d := range added {
		if slices.ContainsFunc(p.Tallies, func(other tally.Declaration) bool { return other.Name == d.Name }) {
			return fmt.Errorf("tally %s: another process has just added another tally of that name", d.Name)
		} else if features.Declared >= mostDeclared {
			return fmt.Errorf("tally %s: another process has just added the last tally that the pipeline can have until it is reset", d.Name)
		}
		d.Filling = true
		features.Declare(d)
	}
	names, err := p.Names.With(features)
	if err != nil {
		return err
	}
	plans := pipeline.DerivedPlans(names, p.Shards, pipeline.TopicOptions{Replication: p.Positions.Replication})
	topics, err := pipeline.EnsureTopics(ctx, p.Client, plans[len(plans)-len(added):]...)
	if err != nil {
		return err
	}
	failpoint.Reach("tallies-created")
	if err := pipeline.CheckNewTopics(ctx, p.Client, names, p.Shards, topics); err != nil {
		return err
	}
	return p.Amend(ctx, func(s *pipeline.Settings) {
		if !s.SameTallies(p.Features) {
			return
		}
		for _, d := range features.Tallies[len(p.Tallies):] {
			s.Declare(d)
		}
		for name, topic := range topics {
			s.TopicIDs[name] = topic.ID
		}
	})
}

// Progress returns how many of the stored orders the fill of a tally has passed, and how many there are.
func Progress(checkpoints []pipeline.Checkpoint, id tally.TableID) (done, total int64) {
	for _, c := range checkpoints {
		orders := c.Keys[tally.Orders.Counted]
		if total += orders; c.Fills(id) {
			orders = min(orders, c.OwnTallies[id].Passed)
		}
		done += orders
	}
	return done, total
}

// ErrNoAggregator says that nothing is running that could fill a tally.
var ErrNoAggregator = errors.New("no aggregator is running")

// AwaitFilled returns once no tally is being filled.
func AwaitFilled(ctx context.Context, p *pipeline.Pipeline, progress pipeline.Progress) error {
	for {
		i := slices.IndexFunc(p.Tallies, func(d tally.Declaration) bool { return d.Filling })
		if i < 0 {
			return nil
		}
		members, err := p.Client.Members(ctx, p.Names.Group())
		if err != nil {
			return err
		} else if len(members) == 0 {
			return ErrNoAggregator
		}
		checkpoints, err := p.Checkpoints(ctx)
		if err != nil {
			return err
		}
		progress.Of("filling " + p.Tallies[i].Name)(Progress(checkpoints, p.Tallies[i].ID))
		if err := kafka.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
		if p, err = p.Refresh(ctx); err != nil {
			return err
		}
	}
}
