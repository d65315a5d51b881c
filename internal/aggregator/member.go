package aggregator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/store"
)

// member starts and stops shards as the group deals them out. A shard that stays through a rebalance never pauses.
type member struct {
	Options
	pipeline *pipeline.Pipeline                // as it was at the start
	amended  atomic.Pointer[pipeline.Pipeline] // as it was last seen
	registry *plain.Registry
	folder   *store.Folder
	metrics  *Metrics
	letters  *deadletters.Index

	// slots bounds how many shards work on a backlog at once, and with that the memory in use. So does restores.
	restores   chan struct{}
	unanswered lastError // why Kafka last gave no ends of the logs, if it did not
	slots      chan *workspace
	inputs     atomic.Pointer[[]kafka.Topic] // with the partitions last seen

	mu         sync.Mutex
	generation *kafka.Generation // nil while out of the group
	shards     map[int32]*shard  // running or stopping
}

func newMember(p *pipeline.Pipeline, rules source.Rules, folder *store.Folder, options Options) *member {
	m := &member{
		Options: options, pipeline: p, registry: rules.Registry, folder: folder, metrics: newMetrics(),
		slots: make(chan *workspace, min(runtime.GOMAXPROCS(0), 7)+1), shards: map[int32]*shard{},
		letters: deadletters.NewIndex(p.Client, p.Names.DeadLetters(), folder),
	}
	m.restores = make(chan struct{}, cap(m.slots))
	m.metrics.Registry.MustRegister(healthCollector(m.collectHealth))
	for range cap(m.slots) {
		m.slots <- new(workspace)
	}
	m.inputs.Store(new(p.All()))
	m.amended.Store(p)
	return m
}

func (m *member) run(ctx context.Context) error {
	client, names := m.pipeline.Client, m.pipeline.Names
	last := m.lastMembership()
	if last.ID != "" {
		if err := client.Evict(ctx, names.Group(), last.ID); err != nil && ctx.Err() == nil {
			m.Log.Debug("the last holder of the state folder must time out of the group", "error", err)
		}
	}

	// Membership outlives the shards, so that the next owners start only when these have stopped.
	joined, leave := context.WithCancel(context.WithoutCancel(ctx))
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var helpers errgroup.Group
	helpers.Go(func() error {
		err := client.Join(joined, kafka.Membership{
			Group: names.Group(), Topic: m.pipeline.Shuffle.Name, Partitions: m.pipeline.Shards,
			SessionTimeout: m.SessionTimeout, Held: last.Shards,
			Assigned: func(g kafka.Generation) { m.assign(running, g, fail) },
			Failed:   m.joinFailed(),
		})
		fail(err)
		return nil
	})
	helpers.Go(func() error { fail(m.keepHouse(running)); return nil })
	helpers.Go(func() error { fail(m.watchShards(running)); return nil })
	helpers.Go(func() error { fail(m.watchUpstream(running)); return nil })
	helpers.Go(func() error { m.watchSettings(running); return nil })
	helpers.Go(func() error { m.markWhole(running); return nil })
	helpers.Go(func() error { m.watchHealth(running); return nil })
	helpers.Go(func() error { m.removeIdleStores(running); return nil })

	<-running.Done()
	stopErr := m.stopShards()
	leave()
	_ = helpers.Wait() // their errors went to fail
	if cause := context.Cause(running); !errors.Is(cause, context.Cause(ctx)) {
		return cause
	}
	return stopErr
}

// joinFailed returns a function that notes being out of the group, and says so once it has lasted.
func (m *member) joinFailed() func(error) {
	var said time.Time
	return func(err error) {
		m.mu.Lock()
		first := m.generation != nil || said.IsZero()
		m.generation = nil
		m.mu.Unlock()
		if first {
			said = time.Now()
		} else if time.Since(said) > 15*time.Second {
			said = time.Now()
			m.Log.Warn("cannot join the group; trying again", "error", err)
		}
	}
}

func (m *member) assign(ctx context.Context, g kafka.Generation, fail func(error)) {
	m.Log.Info("assigned", "generation", g.ID, "shards", g.Partitions)
	if err := m.saveMembership(membership{g.MemberID, g.Partitions}); err != nil {
		m.Log.Warn("cannot write to the state folder", "error", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.generation = &g
	for number, s := range m.shards {
		if !slices.Contains(g.Partitions, number) {
			s.stop()
		}
	}
	for _, number := range g.Partitions {
		previous := m.shards[number]
		if ctx.Err() != nil || previous != nil && !previous.stopping.Load() {
			continue
		}
		s := &shard{member: m, number: number, shape: m.pipeline, log: m.Log.With("shard", number), done: make(chan struct{})}
		shardCtx, cancel := context.WithCancel(ctx)
		s.stop = func() { s.stopping.Store(true); cancel() }
		s.health.Store(&health{since: time.Now()})
		m.shards[number] = s
		go func() {
			defer close(s.done)
			if previous != nil {
				<-previous.done // it holds the store
			}
			if err := s.run(shardCtx); err != nil {
				fail(fmt.Errorf("shard %d: %w", number, err))
			}
		}()
	}
}

// stopShards waits for every shard to stop, unless it is stuck.
func (m *member) stopShards() error {
	_, shards := m.snapshot()
	limit := time.After(3 * stopGrace)
	for _, s := range shards {
		select {
		case <-s.done:
		case <-limit:
			return fmt.Errorf("shard %d did not stop in time", s.number)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	m.copyOffsets(ctx, "")
	return nil
}

func (m *member) snapshot() (*kafka.Generation, []*shard) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.generation, slices.Collect(maps.Values(m.shards))
}

var errNotAssigned = errors.New("waiting for the group")

// confirm succeeds if the group's current generation gives the shard to this member. Without it, a member that was
// frozen through a rebalance would fence the rightful owner again and again.
func (m *member) confirm(ctx context.Context, number int32) error {
	g, _ := m.snapshot()
	if g == nil || !slices.Contains(g.Partitions, number) {
		return errNotAssigned
	}
	if err := m.pipeline.Client.Confirm(ctx, *g); !kafka.Superseded(err) {
		return err
	}
	return errNotAssigned
}

// held returns the shards that the member has been dealt and has not been told to stop.
func (m *member) held() []*shard {
	_, shards := m.snapshot()
	return slices.DeleteFunc(shards, func(s *shard) bool { return s.stopping.Load() })
}

// settled reports whether the member is in its group, and every shard has been checked against Kafka and is at work.
func (m *member) settled() bool {
	g, _ := m.snapshot()
	return g != nil && !slices.ContainsFunc(m.held(), func(s *shard) bool { return !s.running.Load() })
}

func (m *member) ready() bool {
	return m.settled() && !slices.ContainsFunc(m.held(), func(s *shard) bool { _, held := s.holdup(); return held })
}
