package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/ordertally/ordertally/internal/pipeline"
)

// metaKey sorts before every space.
var metaKey = []byte{0}

// Meta says what a store's content reflects.
type Meta struct {
	Owner   string                `json:"owner"`
	Offsets pipeline.TopicOffsets `json:"offsets"` // the next to read, for each changelog partition

	// Keys is how many keys a shard's store has; nil while it is being restored.
	Keys *pipeline.Keys `json:"keys,omitempty"`
	// Current is when a view last held everything that had been committed.
	Current time.Time `json:"current,omitzero"`
}

// Error is a failure of the local disk or of what is on it.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("local state in %s: %v", e.Path, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Corrupt reports whether err says that a store's files are damaged, so that rebuilding it will help.
func Corrupt(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (pebble.IsCorruptionError(failure.Err) || errors.Is(failure.Err, os.ErrNotExist))
}

// Store holds the keys of one shard or view. One goroutine writes; snapshots may be read by any.
type Store struct {
	folder  *Folder
	path    string
	db      *pebble.DB
	meta    Meta
	failure atomic.Pointer[error] // the first that Pebble met in the background
}

// Open opens the store of that name. One that is unreadable, or was last used for another owner, starts empty.
func (f *Folder) Open(name, owner string) (*Store, error) {
	s := &Store{folder: f, path: filepath.Join(f.path, name)}
	err := s.open()
	if err == nil && (s.meta.Owner == owner || s.meta.Owner == "" && s.empty()) {
		s.meta.Owner = owner
		return s, nil
	}
	if err != nil {
		f.log.Warn("rebuilding unreadable local state from Kafka", "error", err)
	}
	s.meta.Owner = owner
	return s, s.Wipe()
}

func (s *Store) open() (err error) {
	if s.db, err = pebble.Open(s.path, s.options()); err != nil {
		return s.wrap(err)
	}
	value, closer, err := s.db.Get(metaKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	} else if err != nil {
		return s.wrap(err)
	}
	return s.wrap(errors.Join(json.Unmarshal(value, &s.meta), closer.Close()))
}

func (s *Store) empty() bool {
	keys, err := s.CountKeys(func() {})
	return err == nil && keys == pipeline.Keys{}
}

// Wipe empties the store. No snapshot may be open.
func (s *Store) Wipe() error {
	if s.db != nil {
		_ = s.db.Close() // whatever it complains of is about to be deleted
	}
	s.db, s.meta = nil, Meta{Owner: s.meta.Owner}
	s.failure.Store(nil)
	if err := os.RemoveAll(s.path); err != nil {
		return s.wrap(err)
	}
	return s.open()
}

// Close writes out what is still in memory, so that the next start replays nothing.
func (s *Store) Close() error {
	if s.db == nil {
		return nil
	}
	var err error
	if !s.folder.temporary {
		err = s.flush()
	}
	return errors.Join(err, s.wrap(s.db.Close()))
}

// flush does not wait on a failing disk, where Pebble would try for ever.
func (s *Store) flush() error {
	done, err := s.db.AsyncFlush()
	for err == nil && s.Err() == nil {
		select {
		case <-done:
			return nil
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s.wrap(err)
}

// Meta returns what the store reflects.
func (s *Store) Meta() Meta { return s.meta }

// Err returns the first failure of the store's background work.
func (s *Store) Err() error {
	if failure := s.failure.Load(); failure != nil {
		return s.wrap(*failure)
	}
	return nil
}

func (s *Store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return &Error{s.path, err}
}

// Batch collects writes to a store.
type Batch struct {
	store *Store
	batch *pebble.Batch
}

// NewBatch begins a write.
func (s *Store) NewBatch() Batch { return Batch{s, s.db.NewBatch()} }

// Set stores a value, or deletes the key if the value is nil.
func (b Batch) Set(space pipeline.Space, key, value []byte) {
	var op *pebble.DeferredBatchOp
	if value == nil {
		op = b.batch.DeleteDeferred(1 + len(key))
	} else {
		op = b.batch.SetDeferred(1+len(key), len(value))
		copy(op.Value, value)
	}
	op.Key[0] = byte(space)
	copy(op.Key[1:], key)
	_ = op.Finish() // fails only for an indexed batch
}

// Bytes returns the batch's size.
func (b Batch) Bytes() int { return b.batch.Len() }

// Commit applies the batch and the new meta at once. The batch cannot be used again.
func (b Batch) Commit(meta Meta) error {
	s := b.store
	if err := s.Err(); err != nil {
		return err
	}
	meta.Owner = s.meta.Owner
	value, err := json.Marshal(meta)
	if err == nil {
		err = errors.Join(b.batch.Set(metaKey, value, nil), b.batch.Commit(pebble.NoSync), b.batch.Close())
	}
	if err == nil {
		s.meta = meta
	}
	return s.wrap(err)
}
