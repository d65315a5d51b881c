package aggregator

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

// mostRefusals is how many in a row show that Kafka will never take a step.
const mostRefusals = 3

// shard runs one shard for as long as the member holds it.
type shard struct {
	*member
	number int32
	log    *slog.Logger
	stop   func()
	done   chan struct{}

	// For the member to read.
	stopping, restoring atomic.Bool
	running             atomic.Bool // it has been restored, and has taken a step since
	failure             lastError   // what last stopped it, until it is running again
	retrying            lastError   // a refusal that its commit is waiting out
	health              atomic.Pointer[health]
	diskTicks           atomic.Int64 // 0 unless a call to the store is under way; the watchdog counts it up from 1
	committed           atomic.Pointer[pipeline.Checkpoint]

	store      *store.Store
	stepBytes  int
	refusals   int // permanent ones, since the last commit
	damageSeen int // how many attempts in a row to run the shard have met a sign of damage
	// These last for one attempt, from taking the shard to its first error.
	shape    *pipeline.Pipeline // with the tallies that it had when the shard was taken
	rules    source.Rules
	source   *source.Reader
	producer *kafka.Producer
	reader   *kafka.Reader
	caughtUp time.Time
	awaited  awaitedEnds
	watched  watchlist
}

// run takes the shard, and takes it again after any failure whose outcome is unknown: nothing in memory is trusted
// then, because only Kafka knows whether the last transaction was committed.
func (s *shard) run(ctx context.Context) (err error) {
	if err := s.onDisk(func() (err error) {
		s.store, err = s.folder.Open(storeName(s.number), storeOwner(s.pipeline, s.number))
		return err
	}); err != nil {
		return err
	}
	defer func() {
		if closeErr := s.onDisk(s.store.Close); closeErr != nil {
			s.log.Warn("cannot save local state; the next start replays more", "error", closeErr)
		}
	}()
	s.stepBytes = largestStep
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second}
	for pause := time.Duration(0); kafka.Sleep(ctx, pause) == nil; {
		began := time.Now()
		err := s.serve(ctx)
		if s.running.Swap(false) { // it got to work, so this is no repeat of the last failure
			s.damageSeen = 0
			if time.Since(began) > 5*time.Second {
				pauses.Reset()
			}
		}
		if !errors.Is(err, tally.ErrAmended) {
			s.failure.set(err)
		}
		err = s.diagnose(ctx, err)
		pause = pauses.NextBackOff()

		_, diskFailed := errors.AsType[*store.Error](err)
		switch {
		case ctx.Err() != nil:
		case store.Corrupt(err):
			s.log.Warn("rebuilding damaged local state from Kafka", "error", err)
			if err := s.onDisk(s.store.Wipe); err != nil {
				return err
			}
		case diskFailed, pipeline.Broken(err), kafka.Denied(err):
			return err
		case kafka.Permanent(err):
			if s.refusals++; s.refusals == mostRefusals {
				return err
			}
			s.log.Warn("refused; trying again", "error", err)
		case errors.Is(err, errElection):
			s.log.Info("checking the shard again", "reason", err)
		case errors.Is(err, tally.ErrAmended):
			pauses.Reset()
			pause = 0
		case errors.Is(err, errNotAssigned):
			pauses.Reset()
			pause = 100 * time.Millisecond
		case source.Away(err):
			s.log.Warn("held up", "error", err)
		case pipeline.Fenced(err):
			s.log.Info("fenced; asking the group who holds the shard", "error", err)
		default:
			s.log.Warn("taking the shard again", "error", err)
		}
	}
	return nil
}

// serve takes the shard and steps until something fails.
func (s *shard) serve(ctx context.Context) (err error) {
	if err := s.confirm(ctx, s.number); err != nil {
		return err
	}
	// First fence the last owner and settle its transaction; only then is what Kafka holds final.
	if s.producer, err = s.pipeline.Client.NewTransactor(ctx, s.pipeline.TransactionalID(s.number)); err != nil {
		return err
	}
	if err := s.adopt(ctx); err != nil {
		return err
	}
	written := s.written()
	elections := s.pipeline.Client.Elections(written...)
	s.restoring.Store(true)
	err = s.restore(ctx)
	if s.restoring.Store(false); err != nil {
		return err
	}
	s.watchLetters(ctx)
	s.reader = s.pipeline.Client.NewReader()
	defer s.reader.Close()
	for s.pipeline.Client.Elections(written...) == elections {
		if s.outdated() {
			return tally.ErrAmended
		}
		if err := s.step(ctx); err != nil {
			return err
		}
		if err := s.erase(ctx); err != nil {
			return err
		}
		if s.reader.Answered() && !s.running.Swap(true) {
			s.failure.set(nil)
		}
	}
	return errElection
}

// errElection has a shard taken again, since an idle one would not otherwise notice that a changelog has lost its tail.
var errElection = errors.New("one of its partitions may have a new leader")

// written lists what the shard writes.
func (s *shard) written() []kafka.Partition {
	return append(append(s.changelogs(), s.shared()...), s.pipeline.Positions.Partition(s.number))
}

// partitions lists what the shard reads.
func (s *shard) partitions() []kafka.Partition {
	var partitions []kafka.Partition
	s.eachPartition(func(topic kafka.Topic, index int32) { partitions = append(partitions, topic.Partition(index)) })
	return partitions
}

func (s *shard) eachPartition(visit func(topic kafka.Topic, index int32)) {
	visit(s.pipeline.Shuffle, s.number)
	for _, topic := range *s.inputs.Load() {
		for index := s.number; index < topic.Partitions; index += s.pipeline.Shards {
			visit(topic, index)
		}
	}
}

// emptySlots lets go of the memory of the slots that have not been used for a while.
func (m *member) emptySlots() {
	const idle = 3 * time.Second
	for range len(m.slots) {
		select {
		case w := <-m.slots:
			if time.Since(w.used) > idle {
				*w = workspace{}
			}
			m.slots <- w
		default:
		}
	}
}

// inSlot waits for the shard's turn at heavy work, and does it in the slot's memory.
func (s *shard) inSlot(ctx context.Context, work func(*workspace) error) error {
	select {
	case w := <-s.slots:
		defer func() { w.used = time.Now(); s.slots <- w }()
		return work(w)
	case <-ctx.Done():
		return ctx.Err()
	}
}
