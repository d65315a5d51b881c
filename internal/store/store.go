package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// Meta says what a store's content reflects.
type Meta struct {
	Owner   string                     `json:"owner"`
	Offsets map[string]map[int32]int64 `json:"offsets"` // the next to read, for each changelog partition

	// These show whether the changelogs still hold what the store has read: each offset's leader epoch, and the offset
	// and timestamp of each partition's last record, as far as they are known.
	Epochs map[string]map[int32]int64 `json:"epochs,omitempty"`
	Last   map[string]map[int32]int64 `json:"last,omitempty"`
	Times  map[string]map[int32]int64 `json:"times,omitempty"`
	// Loading is when the store began to be filled from nothing. It is zero once the store has caught up.
	Loading time.Time `json:"loading,omitzero"`

	// Tables gives the id of each table that can be dropped, by its changelog.
	Tables map[string]byte `json:"tables,omitempty"`

	// Digest stands for the content; nil if that is not known.
	Digest *uint64 `json:"digest,omitempty"`
	// Keys is how many keys each table has, by name; nil if that is not known.
	Keys map[string]int64 `json:"keys,omitempty"`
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
	return ok && (errors.Is(failure.Err, errCorrupt) || errors.Is(failure.Err, os.ErrNotExist))
}

// Store holds the keys of some tables, each known by a byte. One goroutine writes; snapshots may be read by any.
type Store struct {
	folder *Folder
	path   string

	runs   []*run // oldest first
	onDisk int    // how many of them the manifest lists
	meta   Meta
	saved  Meta       // what those reflect
	merges []*merging // oldest runs first

	swept      time.Time // the files hold nothing that was replaced or deleted before then
	sweep      *merging  // the one of the merges that rewrites them all, or nil
	sweepBegan time.Time

	failure     error // after a failed write the store takes no more
	readFailure atomic.Pointer[error]

	key     []byte
	cursors []cursor
}

// Open opens the store of that name. One that is unreadable, or was last used for another owner, starts empty.
func (f *Folder) Open(name, owner string) (*Store, error) {
	s := &Store{folder: f, path: filepath.Join(f.path, name)}
	f.opened.Store(name, true)
	err := s.open()
	if err == nil && s.meta.Owner == owner {
		return s, nil
	}
	if err != nil {
		f.log.Warn("rebuilding unreadable local state from Kafka", "error", s.wrap(err))
	}
	s.meta.Owner = owner
	return s, s.Wipe()
}

func (s *Store) open() error {
	if err := os.MkdirAll(s.path, 0o700); err != nil {
		return err
	}
	m, err := readManifest(s.path)
	if err != nil {
		return err
	}
	for _, info := range m.Runs {
		r, err := openRun(s.path, info)
		if err != nil {
			return err
		}
		s.runs = append(s.runs, r)
	}
	s.onDisk, s.meta, s.saved, s.swept = len(s.runs), m.Meta, m.Meta, m.Swept
	return nil
}

func (s *Store) releaseRuns() {
	s.abandonMerges()
	for _, r := range s.runs {
		r.release()
	}
	s.runs, s.onDisk, s.cursors = nil, 0, nil
}

// Wipe empties the store. No snapshot may be open.
func (s *Store) Wipe() error {
	s.releaseRuns()
	s.meta = Meta{Owner: s.meta.Owner}
	s.saved, s.swept = s.meta, time.Now().Round(0)
	s.readFailure.Store(nil)
	s.failure = errors.Join(os.RemoveAll(s.path), os.MkdirAll(s.path, 0o700))
	return s.Err()
}

// Close writes out what is still in memory, so that the next start replays nothing.
func (s *Store) Close() error {
	defer s.releaseRuns()
	if s.folder.temporary || s.Err() != nil {
		return nil
	}
	if err := s.compact(); err != nil {
		return s.wrap(err)
	}
	return s.wrap(s.save())
}

// Meta returns what the store reflects.
func (s *Store) Meta() Meta { return s.meta }

// Err returns the failure of an earlier write, or of a snapshot's read.
func (s *Store) Err() error {
	if failure := s.readFailure.Load(); failure != nil {
		return s.wrap(*failure)
	}
	return s.wrap(s.failure)
}

func (s *Store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return &Error{s.path, err}
}
