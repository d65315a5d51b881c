package store

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ordertally/ordertally/internal/keysort"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	// Runs are merged when fanIn of a size have gathered, which is also how many copies of a key a store can hold.
	fanIn = 6
	// mostRuns is how many files a store has before a commit waits for the merge under way.
	mostRuns = 24
)

// memoryBytes is how much a store keeps in memory, and so the most that a crash makes it replay.
var memoryBytes int64 = 512 << 10

// Batch collects writes to a store.
type Batch struct {
	store  *Store
	data   []byte
	writes []write
	sorter keysort.Sorter[[]byte]
}

// write is where a key and its value lie in a batch's data. A deleted key has no value.
type write struct{ start, split, end int32 }

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch begins a write.
func (s *Store) NewBatch() *Batch {
	b := batches.Get().(*Batch)
	b.store, b.data, b.writes = s, b.data[:0], b.writes[:0]
	return b
}

// Set stores a value, or deletes the key if the value is empty.
func (b *Batch) Set(space pipeline.Space, key, value []byte) {
	start := len(b.data)
	b.data = append(append(append(b.data, byte(space)), key...), value...)
	b.writes = append(b.writes, write{int32(start), int32(len(b.data) - len(value)), int32(len(b.data))})
}

// Bytes returns the batch's size.
func (b *Batch) Bytes() int { return len(b.data) }

// Discard ends a batch that is not committed.
func (b *Batch) Discard() { batches.Put(b) }

func (b *Batch) key(place int32) []byte { return b.data[b.writes[place].start:b.writes[place].split] }

// Commit applies the batch and the new meta at once. The batch cannot be used again.
func (b *Batch) Commit(meta Meta) error {
	defer b.Discard()
	s := b.store
	if s.failure == nil {
		meta.Owner = s.meta.Owner
		s.failure = s.commit(b, meta)
	}
	return s.Err()
}

func (s *Store) commit(b *Batch, meta Meta) error {
	size := int64(len(b.data) + 3*len(b.writes))
	large := size >= memoryBytes
	if large && s.onDisk < len(s.runs) { // files are older than all that is in memory
		if err := s.save(); err != nil {
			return err
		}
	}
	if len(b.writes) > 0 {
		r, err := b.sort(s.dirFor(large), size)
		if err != nil {
			return err
		}
		s.runs = append(s.runs, r)
	}
	s.meta = meta
	inMemory := s.runs[s.onDisk:]
	switch due := dueForMerge(inMemory); {
	case large || sizeOf(inMemory) >= memoryBytes:
		if err := s.save(); err != nil {
			return err
		}
	case due < len(inMemory):
		if err := s.mergeTail(s.onDisk+due, false); err != nil {
			return err
		}
	}
	return s.tend()
}

func (s *Store) dirFor(file bool) string {
	if file {
		return s.path
	}
	return ""
}

// sort makes a run of the last write of each key.
func (b *Batch) sort(dir string, size int64) (*run, error) {
	w := newRunWriter(dir, len(b.writes), size)
	sorted := b.sorter.Sort(len(b.writes), b.key)
	for i, e := range sorted {
		key, at := b.key(e.Place), b.writes[e.Place]
		if i+1 < len(sorted) && bytes.Equal(key, b.key(sorted[i+1].Place)) {
			continue
		}
		if at.split == at.end {
			w.add(key, nil)
		} else {
			w.add(key, b.data[at.split:at.end])
		}
	}
	return w.finish(nil)
}

func sizeOf(runs []*run) (size int64) {
	for _, r := range runs {
		size += r.BlockBytes
	}
	return size
}

// dueForMerge returns the index from which the runs should become one, or their number.
func dueForMerge(runs []*run) int {
	for i, r := range runs {
		if later := runs[i+1:]; len(later) > 0 && sizeOf(later) >= (fanIn-1)*r.BlockBytes {
			return i
		}
	}
	if len(runs) > 3*fanIn {
		return len(runs) - fanIn
	}
	return len(runs)
}

var errAbandoned = errors.New("the merge was abandoned")

// mergeRuns makes one run of several. If none is older, deleted keys need not be remembered.
func mergeRuns(dir string, runs []*run, oldest bool, abandon *atomic.Bool) (*run, error) {
	entries := 0
	for _, r := range runs {
		entries += r.Entries
	}
	w := newRunWriter(dir, entries, sizeOf(runs))
	err := merge(runs, nil, func(key, value []byte) bool {
		if value != nil || !oldest {
			w.add(key, value)
		}
		return w.err == nil && !abandon.Load()
	})
	if abandon.Load() {
		err = errAbandoned
	}
	return w.finish(err)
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
	m := manifest{Meta: s.saved}
	for _, r := range s.runs[:s.onDisk] {
		m.Runs = append(m.Runs, r.runInfo)
	}
	return m.write(s.path)
}

// merging is a merge of files that goes on beside the commits.
type merging struct {
	from, to int
	abandon  atomic.Bool
	done     chan struct{}
	merged   *run
	err      error
}

// tend takes in a merge that has ended, and starts the next.
func (s *Store) tend() error {
	if m := s.merging; m != nil {
		if s.onDisk >= mostRuns {
			<-m.done
		}
		select {
		case <-m.done:
		default:
			return nil
		}
		if s.merging = nil; m.err != nil {
			return m.err
		}
		replaced := slices.Clone(s.runs[m.from:m.to])
		s.runs, s.onDisk = slices.Replace(s.runs, m.from, m.to, m.merged), s.onDisk-len(replaced)+1
		err := s.writeManifest()
		for _, r := range replaced {
			r.replaced.Store(err == nil)
			r.release()
		}
		if err != nil {
			return err
		}
	}
	if from := dueForMerge(s.runs[:s.onDisk]); from < s.onDisk {
		m := &merging{from: from, to: s.onDisk, done: make(chan struct{})}
		runs := slices.Clone(s.runs[from:s.onDisk])
		s.merging = m
		go func() {
			defer close(m.done)
			m.merged, m.err = mergeRuns(s.path, runs, from == 0, &m.abandon)
		}()
	}
	return nil
}

func (s *Store) abandonMerge() {
	if m := s.merging; m != nil {
		m.abandon.Store(true)
		if <-m.done; m.merged != nil {
			m.merged.discard()
		}
		s.merging = nil
	}
}
