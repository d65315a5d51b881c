// Package view keeps the result topics on disk, whole and committed, for the result files and for queries. On request
// it keeps an index of the orders too.
package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

// gatherPause lets changes gather, so that a busy pipeline's many small commits cost few fetches.
const gatherPause = 20 * time.Millisecond

// View follows the result topics. Its methods are safe for concurrent use.
type View struct {
	log    *slog.Logger
	opened time.Time

	content string                                                  // what it holds, for messages
	writer  func(*pipeline.Pipeline, *store.Store) changelog.Writer // makes one for each batch; nil to copy the records as they are
	amended chan struct{}                                           // tells the follower to look at the settings now
	index   *View                                                   // of the orders, or nil

	reading sync.RWMutex // shared by snapshots; held alone to wipe the store
	mu      sync.Mutex
	store   *store.Store
	// The view shows the pipeline as it was when the view last caught up, and follows it as it is.
	shown, followed *pipeline.Pipeline
	whole           bool          // it has caught up since it was opened or wiped
	builds          int           // how often it has been wiped
	changed         chan struct{} // closed and replaced at each change
}

// Open opens the view that a folder holds. Follow keeps it current.
func Open(p *pipeline.Pipeline, folder *store.Folder, log *slog.Logger) (*View, error) {
	s, err := folder.Open("view", p.ID)
	if err != nil {
		return nil, err
	}
	v := &View{shown: p, followed: p, log: log, opened: time.Now(), content: "results", store: s, changed: make(chan struct{})}
	v.amended = make(chan struct{}, 1)
	if p.TombstoneLife < follow.LeastTombstoneLife {
		log.Warn("the result topics' delete.retention.ms is under a minute, so files and queries can miss deletions")
	}
	return v, nil
}

// Close closes the view, after Follow has returned.
func (v *View) Close() (err error) {
	if v.index != nil {
		err = v.index.Close()
	}
	v.reading.Lock()
	defer v.reading.Unlock()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.whole = false // a later Read would find it empty
	return errors.Join(err, v.store.Close())
}

// Pipeline returns the pipeline with the tallies that the view shows.
func (v *View) Pipeline() *pipeline.Pipeline {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.shown
}

// Rebuilding reports whether the view, or its index of the orders, shows a rebuild that has not caught up.
func (v *View) Rebuilding() bool {
	return v.Pipeline().Rebuilding || v.index != nil && v.index.Whole() && v.index.Rebuilding()
}

func (v *View) partitions(p *pipeline.Pipeline) []kafka.Partition {
	if v.writer != nil {
		return kafka.PartitionsOf(p.Changelog(tally.Orders))
	}
	return kafka.PartitionsOf(p.Changelogs(p.Results)...)
}

// Follow reads the result topics until the context ends. It rides out a broker's absence.
func (v *View) Follow(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return v.keepFollowing(ctx) })
	if v.index != nil {
		group.Go(func() error { return v.index.keepFollowing(ctx) })
	}
	return group.Wait()
}

func (v *View) keepFollowing(ctx context.Context) error {
	for {
		amended, err := v.followUntilAmended(ctx)
		slow, tooSlow := errors.AsType[*follow.SlowLoadError](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case amended:
			continue
		case tooSlow && !slow.Began.Before(v.opened): // no stop held it up, so starting over would end the same way
			return fmt.Errorf("reading the topics of the %s takes over %s, so deletions could be missed: "+
				"raise their delete.retention.ms", v.content, slow.Limit)
		case errors.Is(err, errLacksParts) || changelog.Outdated(err) || store.Corrupt(err):
			v.log.Warn("rebuilding the local copy of the "+v.content+" from Kafka", "reason", err)
			if err := v.wipe(); err != nil {
				return err
			}
		case errors.Is(err, tally.ErrDamaged):
			return pipeline.NeedsReset(err.Error())
		case kafka.Retriable(err):
			if _, err := v.followed.CheckTopics(ctx); pipeline.Broken(err) {
				return err
			}
			v.log.Warn("cannot follow the "+v.content+"; trying again", "error", err)
		default:
			return err
		}
		_ = kafka.Sleep(ctx, 200*time.Millisecond) // the loop sees the context end
	}
}

func (v *View) followUntilAmended(ctx context.Context) (amended bool, err error) {
	p := v.followed
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer stop()
		v.followed = cmp.Or(p.AwaitAmendment(ctx), p)
	})
	told := p
	watcher.Go(func() {
		for told == p {
			select {
			case <-v.amended:
				told, _ = p.Refresh(ctx) // after a failure the other watcher finds the amendment
			case <-ctx.Done():
				return
			}
		}
		stop()
	})
	err = v.follow(ctx, p)
	stop()
	if watcher.Wait(); v.followed == p {
		v.followed = told
	}
	return v.followed != p, err
}

func (v *View) follow(ctx context.Context, p *pipeline.Pipeline) error {
	if v.writer != nil {
		if err := checkIndex(p, v.store); err != nil {
			return err
		}
	}
	if batch, meta, err := changelog.Fit(p, v.store); err != nil {
		return err
	} else if batch != nil {
		if err := v.apply(batch, meta, nil); err != nil {
			return err
		}
	}
	spec := kafka.LastStable
	if v.Whole() {
		spec = kafka.HighWatermark // the pipeline may now say that a result is whole, and its last rows may not be stable yet
	}
	ends, err := p.Client.Offsets(ctx, spec, v.partitions(p))
	if err != nil {
		return err
	}
	copier, err := changelog.Copy(ctx, p, v.store, changelog.Options{Ends: ends})
	if err != nil {
		return err
	}
	defer copier.Close()
	meta := v.store.Meta()
	for wait := time.Duration(0); ; wait = time.Second {
		before, wasWhole := copier.Position(), copier.Whole()
		if v.writer != nil {
			copier.Write = v.writer(p, v.store)
		}
		batch, _, err := copier.Read(ctx, wait, &meta)
		if err != nil {
			return err
		}
		moved := !maps.Equal(before.Places, copier.Position().Places)
		if moved || wait == 0 || wasWhole != copier.Whole() {
			var reached *pipeline.Pipeline
			if copier.Whole() {
				reached = p
			}
			if err := v.apply(batch, meta, reached); err != nil {
				return err
			}
		} else {
			batch.Discard()
		}
		if err := v.sweep(); err != nil {
			return err
		}
		if moved && copier.Lag() == 0 {
			_ = kafka.Sleep(ctx, gatherPause) // the next poll sees the context end
		}
	}
}

// apply takes the pipeline that the view has caught up with, or nil.
func (v *View) apply(batch *store.Batch, meta store.Meta, reached *pipeline.Pipeline) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	err := batch.Commit(meta)
	v.whole, v.shown = (v.whole || reached != nil) && err == nil, cmp.Or(reached, v.shown)
	close(v.changed)
	v.changed = make(chan struct{})
	return err
}

// sweep keeps deleted rows from staying in the store's files. It returns any failure that the store has had.
func (v *View) sweep() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, _ = v.store.Sweep(v.shown.SweepInterval()) // Err repeats the error
	return v.store.Err()
}

func (v *View) wipe() error {
	v.reading.Lock()
	defer v.reading.Unlock()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.whole, v.builds = false, v.builds+1
	return v.store.Wipe()
}

// Whole reports whether the view has caught up since it started. Until then it holds only a part of the results.
func (v *View) Whole() bool {
	whole, _, _, _ := v.state()
	return whole
}

func (v *View) state() (whole bool, offsets kafka.TopicOffsets, build int, changed <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.whole && v.store.Err() == nil, v.store.Meta().Offsets, v.builds, v.changed
}

// Await returns once the view is whole and its offsets satisfy done. Build changes whenever the view starts over.
func (v *View) Await(ctx context.Context, done func(offsets kafka.TopicOffsets, build int) bool) error {
	for {
		whole, offsets, build, changed := v.state()
		if whole && done(offsets, build) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// CatchUp returns once the view shows the tallies that the pipeline has now, up to the offsets that spec names now.
func (v *View) CatchUp(ctx context.Context, spec kafka.OffsetSpec) error {
	p, err := v.Pipeline().Refresh(ctx)
	if err != nil {
		return err
	}
	if p.Revision() > v.Pipeline().Revision() {
		select {
		case v.amended <- struct{}{}:
		default: // it has been told
		}
	}
	ends, err := p.Client.Offsets(ctx, spec, v.partitions(p))
	if err != nil {
		return err
	}
	return v.Await(ctx, func(offsets kafka.TopicOffsets, _ int) bool {
		shown := v.Pipeline()
		for _, partition := range v.partitions(shown) {
			if offsets.Of(partition) < ends[partition] {
				return false
			}
		}
		return shown.Revision() >= p.Revision()
	})
}

// Ends fails if the pipeline has been reset, and otherwise returns the high watermarks of the result topics.
func (v *View) Ends(ctx context.Context) (kafka.Offsets, error) {
	p := v.Pipeline()
	if err := p.CheckCurrent(ctx); err != nil {
		return nil, err
	}
	return p.Client.Offsets(ctx, kafka.HighWatermark, v.partitions(p))
}

// Timeout returns how long a request to Kafka is retried.
func (v *View) Timeout() time.Duration { return v.Pipeline().Client.Timeout() }

// Temporary calls use with a view in a folder of its own, which follows the topics meanwhile.
func Temporary(ctx context.Context, p *pipeline.Pipeline, log *slog.Logger, use func(context.Context, *View) error) (err error) {
	folder, err := store.OpenFolder("", log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	v, err := Open(p, folder, log)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	following, stop := context.WithCancel(ctx)
	group.Go(func() error { return v.Follow(following) })
	group.Go(func() error {
		defer stop()
		return use(ctx, v)
	})
	return errors.Join(group.Wait(), v.Close())
}
