// Package postgres keeps a PostgreSQL table for each of a pipeline's results.
//
// A table and its position change in one transaction, so whatever ends a sink, the next goes on from what the database
// holds. A table with no position that can be resumed from is loaded aside, and its rows are then replaced at once.
// So is a table whose format or shape is not the result's, and the same transaction alters it.
package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	retryPause = 500 * time.Millisecond
	// gatherPause lets changes gather, so that a busy pipeline's many small commits cost few transactions.
	gatherPause = 100 * time.Millisecond
)

var (
	errStandby  = errors.New("another sink is writing to this schema")
	errReset    = errors.New("the pipeline has been reset")
	errAmended  = errors.New("a tally has been added or dropped")
	errCaughtUp = errors.New("caught up")
)

// Options says where a sink writes, and for how long.
type Options struct {
	Names    pipeline.Names
	Database *pgx.ConnConfig // from ParseURL
	Schema   string

	// UntilCaughtUp ends it once the tables hold all that the result topics did, or when it has failed for Timeout.
	UntilCaughtUp bool
	Timeout       time.Duration

	Log *slog.Logger
}

// Sink copies a pipeline's results into a schema.
type Sink struct {
	Options
	*Progress
	client *kafka.Client

	stale map[string]string // by result, a saved position that cannot be resumed from
}

// New returns a sink that has yet to connect.
func New(client *kafka.Client, options Options) *Sink {
	return &Sink{Options: options, Progress: newProgress(options.Log), client: client, stale: map[string]string{}}
}

// Run keeps the tables until the context ends. It waits out the absence of Kafka, of the database and of the pipeline.
func (s *Sink) Run(ctx context.Context) error {
	var failing time.Time // since when nothing has been committed
	for commits := int64(-1); ; {
		err := s.session(ctx)
		if now := s.commitCount(); now != commits {
			failing, commits = time.Now(), now
		}
		switch {
		case err == nil, ctx.Err() != nil && !s.UntilCaughtUp:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errAmended):
			s.Log.Info("starting over", "reason", err)
		case errors.Is(err, follow.ErrCannotResume):
			s.fail(err, "loading a table again")
		case permanent(err), s.UntilCaughtUp && time.Since(failing) > s.Timeout:
			return err
		default:
			s.fail(err, "cannot keep the tables; trying again")
		}
		_ = kafka.Sleep(ctx, retryPause) // the next session sees the context end
	}
}

// session works for as long as one connection lasts, and one generation of the pipeline with the same tallies.
func (s *Sink) session(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, s.Database)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }() // the socket is closed whatever it returns
	db := newDatabase(conn, s.Schema, s.Names.Prefix, s.Log)
	if err := s.awaitLock(ctx, db); err != nil {
		return err
	}
	p, err := pipeline.Open(ctx, s.client, s.Names)
	if err != nil {
		return err
	}
	for _, d := range p.Tallies {
		if d.Filling {
			s.Log.Warn("a tally is being filled, and gets its table once it is whole", "result", d.Name)
		}
	}
	results := wholeResults(p)
	tables, err := db.prepare(ctx, results)
	if err != nil {
		return err
	}
	s.begin(namesOf(results))
	group, following := errgroup.WithContext(ctx)
	if !s.UntilCaughtUp {
		group.Go(func() error { return awaitOtherResults(following, p) })
	}
	ends := make([]error, len(tables))
	for i, t := range tables {
		group.Go(func() error {
			if ends[i] = s.keep(following, db, t, p); errors.Is(ends[i], errCaughtUp) {
				return nil
			}
			return fmt.Errorf("table %s: %w", t.name, ends[i])
		})
	}
	err = group.Wait()
	for i, t := range tables {
		if errors.Is(ends[i], follow.ErrCannotResume) {
			s.stale[t.result.Name] = t.saved
		} else if !t.loading {
			delete(s.stale, t.result.Name)
		}
	}
	if err != nil && !errors.Is(err, errAmended) {
		// A dropped tally's topic may be gone, or hold another tally's records, before the amendment is seen.
		if now, _ := p.Refresh(ctx); !sameResults(p, now) {
			return errAmended
		}
	}
	return err
}

// wholeResults leaves out the tallies that are being filled.
func wholeResults(p *pipeline.Pipeline) []*tally.Table {
	return slices.DeleteFunc(slices.Clone(p.Results), func(t *tally.Table) bool { return t.Tally != nil && t.Tally.Filling })
}

func sameResults(a, b *pipeline.Pipeline) bool {
	return slices.EqualFunc(wholeResults(a), wholeResults(b), func(x, y *tally.Table) bool { return x.ID == y.ID })
}

// awaitOtherResults returns errAmended once a tally has become whole or has been dropped.
func awaitOtherResults(ctx context.Context, p *pipeline.Pipeline) error {
	for next := p.AwaitAmendment(ctx); next != nil; next = next.AwaitAmendment(ctx) {
		if !sameResults(p, next) {
			return errAmended
		}
	}
	return ctx.Err()
}

func (s *Sink) awaitLock(ctx context.Context, db *database) error {
	for {
		if held, err := db.lock(ctx); held || err != nil {
			s.standBy(false)
			return err
		}
		if s.UntilCaughtUp {
			return errStandby
		}
		s.standBy(true)
		if err := kafka.Sleep(ctx, retryPause); err != nil {
			return err
		}
	}
}

// keep follows one result into its table.
func (s *Sink) keep(ctx context.Context, db *database, t *table, p *pipeline.Pipeline) (err error) {
	var from *follow.Bookmark
	if !t.outdated && t.saved != s.stale[t.result.Name] {
		if from, err = follow.ParseBookmark([]byte(t.saved)); err != nil {
			return refusef("its row of sink_positions: %w", err)
		}
	}
	t.loading = from == nil
	topic, err := follow.Open(ctx, s.client, p.Changelog(t.result).Name, follow.TopicOptions{From: from, Patient: true})
	if err != nil {
		return err
	}
	defer topic.Close()
	for err == nil {
		err = s.step(ctx, db, t, topic, p)
	}
	return err
}

// step stages a topic's next changes, and commits them unless the table is still being loaded.
func (s *Sink) step(ctx context.Context, db *database, t *table, topic *follow.Topic, p *pipeline.Pipeline) error {
	changes, err := readChanges(ctx, topic)
	if err != nil {
		return err
	}
	loading, caughtUp := t.loading, topic.CaughtUp()
	position, err := topic.Bookmark().Text()
	if err == nil && len(changes) > 0 {
		err = db.stage(ctx, t, changes)
	}
	if err == nil && loading && caughtUp {
		err = s.checkPipeline(ctx, p)
	}
	if err != nil {
		return err
	}
	due := loading && caughtUp || !loading && string(position) != t.saved
	if staged := t.staged; !due {
		err = db.check(ctx, t)
	} else if err = db.commit(ctx, t, string(position)); err == nil {
		s.committed(t.result.Name, staged, loading)
	}
	if err != nil {
		return err
	}
	s.advance(t.result.Name, standing{caughtUp: caughtUp, lag: topic.Lag() + t.staged, asOf: topic.AsOf()})
	switch {
	case caughtUp && s.UntilCaughtUp:
		return errCaughtUp
	case due && topic.Lag() == 0:
		return kafka.Sleep(ctx, gatherPause)
	}
	return nil
}

func readChanges(ctx context.Context, topic *follow.Topic) (changes []change, err error) {
	err = topic.Read(ctx, func(r *kafka.Record) error {
		if r.Fault != nil {
			return fmt.Errorf("the record at offset %d of %s is not a result: %w", r.Offset, r.Partition, r.Fault)
		}
		changes = append(changes, change{bytes.Clone(r.Key), bytes.Clone(r.Value)})
		return nil
	})
	return changes, err
}

// checkPipeline fails if a reset or an amendment came between asking for the results and following them. It may have
// added one, or given a tally's name to another that is not yet whole.
func (s *Sink) checkPipeline(ctx context.Context, p *pipeline.Pipeline) error {
	now, err := pipeline.Open(ctx, s.client, s.Names)
	if err == nil && now.ID != p.ID {
		return errReset
	} else if err == nil && !sameResults(p, now) {
		return errAmended
	}
	return err
}
