package store

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ordertally/ordertally/internal/keysort"
)

// Batch collects writes to a store.
type Batch struct {
	store  *Store
	writes keysort.Writes
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch begins a write.
func (s *Store) NewBatch() *Batch {
	b := batches.Get().(*Batch)
	b.store = s
	b.writes.Reset()
	return b
}

// Set stores a value, or deletes the key if the value is empty.
func (b *Batch) Set(table byte, key, value []byte) { b.writes.Set(table, key, value) }

// Bytes returns the batch's size.
func (b *Batch) Bytes() int { return b.writes.Bytes() }

// Discard ends a batch that is not committed.
func (b *Batch) Discard() { batches.Put(b) }

// Commit applies the batch and the new meta at once. The batch cannot be used again.
func (b *Batch) Commit(meta Meta) error {
	defer b.Discard()
	return b.store.Apply(&b.writes, meta)
}

// Apply is Commit for writes that the caller has collected in its own memory.
func (s *Store) Apply(writes *keysort.Writes, meta Meta) error {
	if s.failure == nil {
		meta.Owner = s.meta.Owner
		s.failure = s.commit(writes, meta)
	}
	return s.Err()
}

func (s *Store) commit(writes *keysort.Writes, meta Meta) error {
	size := int64(writes.Bytes() + 3*writes.Len())
	large := size >= s.folder.memoryBytes
	if large && s.onDisk < len(s.runs) { // files are older than all that is in memory
		if err := s.save(); err != nil {
			return err
		}
	}
	if writes.Len() > 0 {
		w := newRunWriter(s.dirFor(large), writes.Len(), size)
		writes.EachLast(w.add)
		r, err := w.finish(nil)
		if err != nil {
			return err
		}
		s.runs = append(s.runs, r)
	}
	s.meta = meta
	inMemory := s.runs[s.onDisk:]
	switch due := dueForMerge(inMemory); {
	case large || sizeOf(inMemory) >= s.folder.memoryBytes:
		if err := s.save(); err != nil {
			return err
		}
	case due < len(inMemory):
		if err := s.mergeTail(s.onDisk+due, false); err != nil {
			return err
		}
	}
	return s.compact()
}

func (s *Store) dirFor(file bool) string {
	if file {
		return s.path
	}
	return ""
}

// mergeTail merges the runs from an index on, which are in memory.
func (s *Store) mergeTail(from int, toFile bool) error {
	r, err := mergeRuns(s.dirFor(toFile), s.runs[from:], from == 0, new(atomic.Bool))
	if err == nil {
		s.runs = append(slices.Delete(s.runs, from, len(s.runs)), r)
	}
	return err
}

// save makes the files reflect all that has been committed.
func (s *Store) save() error {
	if s.onDisk < len(s.runs) && s.runs[s.onDisk].file == nil {
		if err := s.mergeTail(s.onDisk, true); err != nil {
			return err
		}
	}
	s.onDisk, s.saved = len(s.runs), s.meta
	return s.writeManifest()
}

func (s *Store) writeManifest() error {
	if s.folder.temporary {
		return nil
	}
	m := manifest{Meta: s.saved, Swept: s.swept}
	for _, r := range s.runs[:s.onDisk] {
		m.Runs = append(m.Runs, r.runInfo)
	}
	return m.write(s.path)
}
