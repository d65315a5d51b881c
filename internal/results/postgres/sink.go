// Package postgres keeps a PostgreSQL table for each of a pipeline's results.
//
// A table and its position change in one transaction, so whatever ends a sink, the next goes on from what the database
// holds. A table with no position that can be resumed from is loaded aside, and its rows are then replaced at once.
// So is a table whose format or shape is not the result's, and the same transaction alters it. While the pipeline is
// being rebuilt no table changes, and then all do in one transaction.
package postgres

import (
	"bytes"
	"cmp"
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
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/ops/status"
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
	errAmended  = errors.New("a result has become whole, or has been dropped")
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
	letters, countWait := deadletters.IndexOf(p), status.BriefCount
	defer letters.Close()
	if s.UntilCaughtUp {
		countWait = s.Timeout
	}
	watcher := status.NewWatcher(p, letters.Open, countWait)
	// This comes before the topics are opened, so it holds for tables that have caught up.
	standing, err := watcher.Standing(ctx)
	if err != nil {
		return err
	}
	if p.Rebuilding {
		return s.awaitRebuild(ctx, db, p, watcher, standing)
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
	for _, t := range tables {
		if err := s.open(ctx, t, p); err != nil {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
		defer t.topic.Close()
	}
	s.begin(namesOf(results))
	group, following := errgroup.WithContext(ctx)
	if !s.UntilCaughtUp {
		group.Go(func() error { return awaitOtherResults(following, p) })
		group.Go(func() error { return s.keepStatus(following, db, watcher, standing) })
	}
	group.Go(func() error { return s.keepAll(following, group, db, tables, p, standing) })
	if err = group.Wait(); err == nil {
		return db.report(ctx, standing)
	}
	for _, t := range tables {
		if errors.Is(t.failure, follow.ErrCannotResume) {
			s.stale[t.result.Name] = t.saved
		} else if !t.loading {
			delete(s.stale, t.result.Name)
		}
	}
	if !errors.Is(err, errAmended) {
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

// awaitRebuild leaves the tables as they are, and returns errAmended once the pipeline has caught up.
func (s *Sink) awaitRebuild(ctx context.Context, db *database, p *pipeline.Pipeline, watcher *status.Watcher, now status.Standing) error {
	if _, err := db.prepare(ctx, nil); err != nil {
		return err
	}
	now.CatchingUp, now.WholeUpTo = true, time.Time{}
	if err := db.report(ctx, now); err != nil {
		return err
	}
	s.holdBack()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.keepStatus(ctx, db, watcher, now) })
	group.Go(func() (err error) {
		if s.UntilCaughtUp {
			_, err = p.AwaitRebuilt(ctx, s.Log)
			return cmp.Or(err, errAmended)
		}
		for err == nil && p.Rebuilding {
			if err = kafka.Sleep(ctx, retryPause); err == nil {
				p, err = p.Refresh(ctx) // it fails after another reset
			}
		}
		return cmp.Or(err, errAmended)
	})
	return group.Wait()
}

// open begins to follow a table's topic: from its position if that can be resumed from, and otherwise for a load.
func (s *Sink) open(ctx context.Context, t *table, p *pipeline.Pipeline) (err error) {
	options, name := follow.TopicOptions{Patient: true}, p.Changelog(t.result).Name
	if !t.outdated && t.saved != s.stale[t.result.Name] {
		if options.From, err = follow.ParseBookmark([]byte(t.saved)); err != nil {
			return refusef("its row of sink_positions: %w", err)
		}
	}
	if t.topic, err = follow.Open(ctx, s.client, name, options); options.From != nil && errors.Is(err, follow.ErrCannotResume) {
		s.Log.Warn("loading a table again", "table", t.name, "reason", err)
		options.From = nil
		t.topic, err = follow.Open(ctx, s.client, name, options)
	}
	t.loading = options.From == nil
	return err
}

// keepAll has the group follow each table. Those that must be loaded are first gathered, and then replaced together.
func (s *Sink) keepAll(ctx context.Context, group *errgroup.Group, db *database, tables []*table, p *pipeline.Pipeline, now status.Standing) error {
	var loaded []*table
	loads, gathering := errgroup.WithContext(ctx)
	for _, t := range tables {
		if t.loading {
			loaded = append(loaded, t)
			loads.Go(func() error { return s.keep(gathering, db, t) })
		} else {
			group.Go(func() error { return s.keep(ctx, db, t) })
		}
	}
	if err := loads.Wait(); err != nil {
		return err
	}
	if err := s.checkPipeline(ctx, p); err != nil {
		return err
	}
	var standing *status.Standing
	if len(loaded) == len(tables) { // it is not yet known to hold for any other
		standing = &now
	}
	var staged []int64
	for _, t := range loaded {
		staged = append(staged, t.staged)
	}
	if err := db.load(ctx, namesOf(wholeResults(p)), loaded, standing); err != nil {
		return err
	}
	for i, t := range loaded {
		s.committed(t.result.Name, staged[i], true)
		s.advance(t.result.Name, placeOf(t))
		if !s.UntilCaughtUp {
			group.Go(func() error { return s.keep(ctx, db, t) })
		}
	}
	return nil
}

// keep follows one result into its table. It returns nil once a load has been gathered, or the sink is to end.
func (s *Sink) keep(ctx context.Context, db *database, t *table) error {
	for t.failure = nil; t.failure == nil; {
		t.failure = s.step(ctx, db, t)
	}
	if errors.Is(t.failure, errCaughtUp) {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.name, t.failure)
}

// step stages a topic's next changes, and commits them unless the table is being loaded.
func (s *Sink) step(ctx context.Context, db *database, t *table) error {
	changes, err := readChanges(ctx, t.topic)
	if err != nil {
		return err
	}
	position, err := t.topic.Bookmark().Text()
	if err == nil && len(changes) > 0 {
		err = db.stage(ctx, t, changes)
	}
	if err != nil {
		return err
	}
	t.next = string(position)
	due := !t.loading && t.next != t.saved
	if staged := t.staged; !due {
		err = db.check(ctx, t)
	} else if err = db.commit(ctx, t, t.next); err == nil {
		s.committed(t.result.Name, staged, false)
	}
	if err != nil {
		return err
	}
	s.advance(t.result.Name, placeOf(t))
	switch {
	case t.topic.CaughtUp() && (t.loading || s.UntilCaughtUp):
		return errCaughtUp
	case due && t.topic.Lag() == 0:
		return kafka.Sleep(ctx, gatherPause)
	}
	return nil
}

func placeOf(t *table) place {
	return place{caughtUp: t.topic.CaughtUp() && !t.loading, lag: t.topic.Lag() + t.staged, asOf: t.topic.AsOf()}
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
