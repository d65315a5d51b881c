package view

import (
	"bytes"
	"errors"
	"iter"
	"slices"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

// ErrLoading says that the view does not yet hold all the results.
var ErrLoading = errors.New("the results are still being loaded from Kafka")

// Snapshot is the results at one moment.
type Snapshot struct {
	pipeline *pipeline.Pipeline
	snapshot *store.Snapshot
}

// Read calls read with a snapshot, which is valid until it returns. It fails with ErrLoading unless the view is whole.
func (v *View) Read(read func(Snapshot) error) error {
	v.reading.RLock()
	defer v.reading.RUnlock()
	v.mu.Lock()
	if !v.whole {
		v.mu.Unlock()
		return ErrLoading
	}
	p, snapshot := v.shown, v.store.Snapshot()
	v.mu.Unlock()
	defer snapshot.Close() // also when a handler aborts
	return read(Snapshot{p, snapshot})
}

// Retriable reports whether a failed read will succeed once the view has read on.
func Retriable(err error) bool { return errors.Is(err, ErrLoading) || store.Corrupt(err) }

// Result is the content of a result topic up to an offset in each partition.
type Result struct {
	*tally.Table
	Topic   string
	Offsets []int64
	Values  iter.Seq2[[]byte, error] // sorted by key, each valid until the next; may be iterated more than once
}

// Pipeline returns the id of the pipeline, within which offsets are comparable.
func (s Snapshot) Pipeline() string { return s.pipeline.ID }

// Rebuilding reports whether the results are those of a rebuild that has not caught up.
func (s Snapshot) Rebuilding() bool { return s.pipeline.Rebuilding }

// Tables returns the tables of the pipeline's results, but for a tally that has just been dropped.
func (s Snapshot) Tables() []*tally.Table {
	return slices.DeleteFunc(slices.Clone(s.pipeline.Results), func(t *tally.Table) bool {
		return t.ID >= tally.FirstOwnID && s.snapshot.Meta.Tables[s.pipeline.Names.Changelog(t)] != t.ID
	})
}

// Results returns each of them.
func (s Snapshot) Results() (results []Result) {
	for _, table := range s.Tables() {
		results = append(results, s.Result(table))
	}
	return results
}

// Result returns one result.
func (s Snapshot) Result(table *tally.Table) Result {
	topic := s.pipeline.Changelog(table)
	offsets := make([]int64, topic.Partitions)
	for index := range topic.Partitions {
		offsets[index] = changelog.Offsets(s.snapshot.Meta).Of(topic.Partition(index))
	}
	return Result{table, topic.Name, offsets, func(yield func([]byte, error) bool) {
		wanted := true
		err := s.snapshot.Scan(table.ID, "", func(_, value []byte) bool {
			wanted = yield(value, nil)
			return wanted
		})
		if err != nil && wanted {
			yield(nil, err)
		}
	}}
}

// Scan passes a result's records to visit in order of key, starting at from, until visit returns false.
func (s Snapshot) Scan(table *tally.Table, from string, visit func(key, value []byte) bool) error {
	return s.snapshot.Scan(table.ID, from, visit)
}

// Get returns the value of a normalised key, or nil.
func (s Snapshot) Get(table *tally.Table, key string) ([]byte, error) { return s.get(table.ID, key) }

func (s Snapshot) get(table tally.TableID, key string) (found []byte, err error) {
	err = s.snapshot.Scan(table, key, func(first, value []byte) bool {
		if string(first) == key {
			found = bytes.Clone(value)
		}
		return false
	})
	return found, err
}

func (s Snapshot) scanPrefix(table tally.TableID, prefix string, visit func(key, value []byte) bool) error {
	return s.snapshot.Scan(table, prefix, func(key, value []byte) bool {
		return len(key) >= len(prefix) && string(key[:len(prefix)]) == prefix && visit(key, value)
	})
}
