// Package aggregator runs a member of a pipeline's group: the shards that it is dealt, and the view of the results.
//
// The group only spreads the work. Safety comes from fencing: a shard's owner initialises the shard's transactional
// id before it restores, so an earlier owner can commit nothing more, whatever it believes.
package aggregator

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/files"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/store"
)

// stopGrace is how long a stopping aggregator waits for Kafka, to finish a commit or to read the last results.
const stopGrace = 4 * time.Second

// Options says how an aggregator runs.
type Options struct {
	State    string       // the state folder; blank for a temporary one
	Files    files.Folder // no files if Dir is blank
	View     bool         // keep the view even without files
	Registry plain.RegistryOptions

	IndexOrders bool // keep the view, with an index of the orders

	SessionTimeout time.Duration
	CommitInterval time.Duration
	StuckAfter     time.Duration
	Log            *slog.Logger
}

// Aggregator is one member of a pipeline's group.
type Aggregator struct {
	Pipeline *pipeline.Pipeline
	View     *view.View // nil unless the options ask for it

	Status      *status.Watcher
	DeadLetters *deadletters.Index

	unwritten lastError // why the result files are not being written

	options Options
	folder  *store.Folder
	member  *member
}

// New opens the state folder. The aggregator must be closed.
func New(p *pipeline.Pipeline, options Options) (*Aggregator, error) {
	rules, err := source.RulesOf(p.Names, p.Features, options.Registry)
	if err != nil {
		return nil, err
	}
	folder, err := store.OpenFolder(options.State, options.Log)
	if err != nil {
		return nil, err
	}
	a := &Aggregator{Pipeline: p, options: options, folder: folder, member: newMember(p, rules, folder, options)}
	a.DeadLetters = a.member.letters
	a.member.metrics.Registry.MustRegister(openLetters{a.DeadLetters})
	a.Status = status.NewWatcher(p, a.DeadLetters.Open, status.BriefCount)
	a.options.Files.Status = a.Status
	if options.View || options.IndexOrders || options.Files.Dir != "" {
		if a.View, err = view.Open(p, folder, options.Log); err != nil {
			return nil, errors.Join(err, folder.Close())
		}
	}
	if options.IndexOrders {
		if err := a.View.IndexOrders(folder); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// Close releases the state folder, after Run has returned.
func (a *Aggregator) Close() (err error) {
	a.DeadLetters.Close()
	if a.View != nil {
		err = a.View.Close()
	}
	return errors.Join(err, a.folder.Close())
}

// Run aggregates until the context ends, a shard cannot go on, or until returns. Then it finishes the commits under
// way, leaves the group and writes the files once more. A nil until never returns.
func (a *Aggregator) Run(ctx context.Context, until func(context.Context) error) error {
	// The view outlives the shards, to read their last commits.
	background, afterwards := errgroup.WithContext(context.WithoutCancel(ctx))
	afterwards, stopView := context.WithCancel(afterwards)
	if a.View != nil {
		background.Go(func() error { return a.View.Follow(afterwards) })
	}
	background.Go(func() error {
		defer stopView()
		running, stop := context.WithCancel(ctx)
		defer context.AfterFunc(afterwards, stop)()
		if err := a.work(running, stop, until); err != nil {
			return err
		}
		return a.flushLast(afterwards)
	})
	return background.Wait()
}

func (a *Aggregator) work(ctx context.Context, stop func(), until func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.member.run(ctx) })
	if a.options.Files.Dir != "" {
		group.Go(func() error { return a.options.Files.KeepFlushed(ctx, a.View, a.noteFiles) })
	}
	if until != nil {
		group.Go(func() error {
			defer stop()
			return until(ctx)
		})
	}
	return group.Wait()
}

// noteFiles logs when the result files can no longer be written, and when they can again.
func (a *Aggregator) noteFiles(err error) {
	switch before := a.unwritten.get(); {
	case err != nil && (before == nil || before.Error() != err.Error()):
		a.options.Log.Error("cannot write the result files; counting goes on, and they are tried again", "error", err)
	case err == nil && before != nil:
		a.options.Log.Warn("the result files are being written again")
	}
	a.unwritten.set(err)
}

// FilesError says why the result files are not being written, or is nil.
func (a *Aggregator) FilesError() error { return a.unwritten.get() }

func (a *Aggregator) flushLast(ctx context.Context) error {
	folder := a.options.Files
	if folder.Dir == "" {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	if a.member.markWholeAtStop(bounded) {
		a.options.Log.Warn("the result files are left as they were", "reason", pipeline.ErrRebuilding)
	}
	if err := a.View.CatchUp(bounded, kafka.LastStable); err != nil && ctx.Err() == nil {
		a.options.Log.Warn("the result files may lack the last commits", "error", err)
		folder.Status = nil // the stop has waited long enough
	}
	err := folder.Write(ctx, a.View)
	if files.Retriable(err) || kafka.Retriable(err) {
		return nil // the files that are there are newer or more whole
	}
	return err
}

// Ready reports whether the aggregator is in its group, its shards are running and none is held up, and its view is
// whole.
func (a *Aggregator) Ready() bool { return a.member.ready() && (a.View == nil || a.View.Whole()) }

// Metrics returns the aggregator's Prometheus metrics.
func (a *Aggregator) Metrics() *Metrics { return a.member.metrics }
