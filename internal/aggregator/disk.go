package aggregator

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// watchShards fails when a call to a store does not return, as on a hung disk. Calls to Kafka have their own time
// limits. Ticks are counted, not time, so that a process that was frozen does not count as stuck.
func (m *member) watchShards(ctx context.Context) error {
	const tick = 250 * time.Millisecond
	for kafka.Sleep(ctx, tick) == nil {
		_, shards := m.snapshot()
		for _, s := range shards {
			ticks := s.diskTicks.Load()
			if ticks > 0 && s.diskTicks.CompareAndSwap(ticks, ticks+1) && time.Duration(ticks)*tick > m.StuckAfter {
				return fmt.Errorf("shard %d has been stuck on the disk for %s: leaving the group so that another aggregator takes it", s.number, m.StuckAfter)
			}
		}
	}
	return nil
}

// onDisk makes a call to the store, under the eye of the member's watchdog.
func (s *shard) onDisk(call func() error) error {
	s.diskTicks.Store(1)
	defer s.diskTicks.Store(0)
	return call()
}

func storeName(shard int32) string { return fmt.Sprint("shard-", shard) }

// storeOwner says whose a shard's store is. One that was last used for another pipeline or format starts empty.
func storeOwner(p *pipeline.Pipeline, shard int32) string {
	return fmt.Sprint(p.ID, "/", shard, "/format-", tally.Format)
}

// idleStoreLife is how long the store of a shard that has moved away is kept, in case it comes back.
const idleStoreLife = 10 * time.Minute

func (m *member) removeIdleStores(ctx context.Context) {
	idleSince := map[string]time.Time{}
	for kafka.Sleep(ctx, idleStoreLife/10) == nil {
		names, _ := m.folder.Stores() // the shards report a failing disk
		for _, name := range names {
			var number int32
			if _, err := fmt.Sscanf(name, "shard-%d", &number); err != nil {
				// A view that the flags no longer ask for would keep deleted orders for ever.
				if err := m.folder.RemoveUnused(name, m.pipeline.SweepInterval()); err != nil {
					m.Log.Warn("cannot remove local state that is no longer used", "error", err)
				}
				continue
			}
			idleSince[name] = cmp.Or(idleSince[name], time.Now())
			removed := m.folder.Path("removed")
			m.mu.Lock() // so that the shard cannot come back meanwhile; a rename is quick
			if s := m.shards[number]; m.generation == nil || s != nil && !s.ended() {
				delete(idleSince, name)
			} else if time.Since(idleSince[name]) >= idleStoreLife {
				_ = os.Rename(m.folder.Path(name), removed) // the next round tries again
			}
			m.mu.Unlock()
			if err := os.RemoveAll(removed); err != nil {
				m.Log.Warn("cannot remove the state of a shard that has moved away", "error", err)
			}
		}
	}
}

// ended reports whether the shard has stopped, and closed its store.
func (s *shard) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}
