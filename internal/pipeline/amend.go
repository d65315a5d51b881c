package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/tally"
)

// watchInterval is how soon a running process learns of an amendment.
const watchInterval = 500 * time.Millisecond

// Amend changes the settings of the generation. If another process amends them meanwhile, it makes the change again
// on top of that one's, so the change must do no harm when it is made twice.
func (p *Pipeline) Amend(ctx context.Context, change func(*Settings)) error {
	for {
		current, err := ReadSettings(ctx, p.Client, p.Names)
		if err != nil {
			return err
		} else if current == nil || p.endedBy(current) {
			return p.errReset()
		}
		before, _ := json.Marshal(current) // it has just been read from JSON
		change(current)
		if after, _ := json.Marshal(current); bytes.Equal(before, after) {
			return nil
		}
		current.Revision++
		if err := current.Write(ctx, p.Client, p.Names); err != nil {
			return err
		}
	}
}

// Refresh returns the generation as it has been amended since, or p itself.
func (p *Pipeline) Refresh(ctx context.Context) (*Pipeline, error) {
	settings := kafka.Partition{Topic: p.Names.Settings()}
	ends, err := p.Client.Offsets(ctx, kafka.HighWatermark, []kafka.Partition{settings})
	if err != nil || ends[settings] == p.settings.end {
		return p, err
	}
	next, err := Open(ctx, p.Client, p.Names)
	if err != nil {
		return p, err
	} else if next.ID != p.ID {
		return p, p.errReset()
	}
	return next, nil
}

// AwaitAmendment returns the generation once it has been amended, or nil once the context has ended. It passes over
// failures, which the caller's own work will meet too.
func (p *Pipeline) AwaitAmendment(ctx context.Context) *Pipeline {
	for kafka.Sleep(ctx, watchInterval) == nil {
		if next, _ := p.Refresh(ctx); next != p {
			return next
		}
	}
	return nil
}

// withoutDropped takes out of some topics those of the tallies that have been dropped since the pipeline was opened.
func (p *Pipeline) withoutDropped(ctx context.Context, topics []string) []string {
	current, err := ReadSettings(ctx, p.Client, p.Names)
	if err != nil || current == nil || p.endedBy(current) {
		return topics
	}
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool {
		return slices.ContainsFunc(p.Tables, func(t *tally.Table) bool {
			return t.ID >= tally.FirstOwnID && current.Tally(t.ID) == nil && p.Names.Changelog(t) == topic
		})
	})
}

// Fills reports whether a shard has yet to put some of its orders into one of the pipeline's own tallies.
func (p *Pipeline) Fills(c Checkpoint) bool {
	return slices.ContainsFunc(p.Tallies, func(d tally.Declaration) bool { return d.Filling && c.Fills(d.ID) })
}

// Partial reports whether some result does not yet have all that it should.
func (p *Pipeline) Partial() bool {
	return p.Rebuilding || slices.ContainsFunc(p.Tallies, func(d tally.Declaration) bool { return d.Filling })
}

// MarkWhole tells every reader that the results are no longer partial. AwaitCaughtUp must have returned first.
func (p *Pipeline) MarkWhole(ctx context.Context) error {
	if !p.Partial() {
		return nil
	}
	return p.Amend(ctx, func(s *Settings) {
		s.Rebuilding = false
		for i, d := range s.Tallies {
			s.Tallies[i].Filling = d.Filling && p.Tally(d.ID) == nil
		}
	})
}

// ErrRebuilding says that the results are partial, since the pipeline has not caught up since it was created or reset.
var ErrRebuilding = errors.New("the results are being rebuilt and are still catching up")

// AwaitRebuilt returns the generation once it is no longer being rebuilt. It fails if no aggregator is there to do that.
func (p *Pipeline) AwaitRebuilt(ctx context.Context, log *slog.Logger) (*Pipeline, error) {
	for said := false; p.Rebuilding; said = true {
		// The group comes first, since an aggregator may end the rebuild and leave at any moment.
		members, err := p.Client.Members(ctx, p.Names.Group())
		if err == nil {
			p, err = p.Refresh(ctx)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%w: %w", ErrRebuilding, err)
		case !p.Rebuilding:
			return p, nil
		case len(members) == 0:
			return nil, fmt.Errorf("%w, and no aggregator is running: run `aggregator --until-caught-up` first", ErrRebuilding)
		case !said:
			log.Warn("waiting for the aggregators", "reason", ErrRebuilding)
		}
		if err := kafka.Sleep(ctx, watchInterval); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRebuilding, err)
		}
	}
	return p, nil
}

// Leftovers lists the topics of dropped tallies that may still exist. A later tally may take such a name, but not the id.
func (p *Pipeline) Leftovers() (topics []kafka.Topic) {
	for name, id := range p.settings.TopicIDs {
		if strings.HasPrefix(name, p.Names.Prefix+".tally.") && !slices.Contains(p.Names.all(), name) {
			topics = append(topics, kafka.Topic{Name: name, ID: id})
		}
	}
	return topics
}

// Revision counts the amendments.
func (p *Pipeline) Revision() int { return p.settings.Revision }
