// Package spill groups more records by key than memory holds, in a temporary file.
package spill

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/ordertally/ordertally/internal/keysort"
)

// defaultRunBytes is how much is sorted at a time.
const defaultRunBytes = 16 << 20

// Sorter gathers records. The zero value is ready, and must be closed.
type Sorter struct {
	Dir string // of the file; blank is the system's temporary folder

	runBytes int // 0 for the default

	pending keysort.Buffer // the records that are not yet in the file
	file    *os.File
	ends    []int64 // of the sorted runs in the file
	records int64
	err     error
}

// Add keeps a copy of a record. A failure comes back from Err and from Groups.
func (s *Sorter) Add(key string, value []byte) {
	s.pending.Add(0, []byte(key), value)
	s.records++
	if s.pending.Bytes() >= cmp.Or(s.runBytes, defaultRunBytes) {
		s.flush()
	}
}

// Err returns the first failure to write.
func (s *Sorter) Err() error {
	if s.err != nil && s.Dir != "" {
		return fmt.Errorf("sort in %s: %w", s.Dir, s.err)
	} else if s.err != nil {
		return fmt.Errorf("sort in the temporary folder, which TMPDIR can change: %w", s.err)
	}
	return nil
}

func (s *Sorter) flush() {
	defer s.pending.Reset()
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp(s.Dir, "ordertally-sort-"); s.err == nil {
			_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; where that is not allowed, Close does it
			s.ends = []int64{0}
		}
	}
	if s.err != nil {
		return
	}
	out, end := bufio.NewWriterSize(s.file, 256<<10), s.ends[len(s.ends)-1]
	for _, e := range s.pending.Sorted() {
		key, value := s.pending.Key(e.Place), s.pending.Value(e.Place)
		record := binary.AppendUvarint(out.AvailableBuffer(), uint64(len(key)))
		record = binary.AppendUvarint(record, uint64(len(key)+len(value)))
		n, _ := out.Write(append(append(record, key...), value...)) // a failure comes back from the flush
		end += int64(n)
	}
	s.ends, s.err = append(s.ends, end), out.Flush()
}

// Groups calls visit with each key, in order, and its values in the order in which they were added. A value is valid
// until the next. Progress is told now and then how many of the records have been passed.
func (s *Sorter) Groups(ctx context.Context, progress func(done, total int64), visit func(key string, values iter.Seq[[]byte]) error) error {
	if s.flush(); s.err != nil {
		return s.Err()
	}
	s.pending = keysort.Buffer{}
	runs := make([]run, len(s.ends)-1) // oldest first
	var order keysort.Merge
	for i := range runs {
		runs[i].in = bufio.NewReaderSize(io.NewSectionReader(s.file, s.ends[i], s.ends[i+1]-s.ends[i]), 32<<10)
		if s.advance(&runs[i]) {
			order.Add(i, runs[i].key)
		}
	}
	var key string
	var done int64
	values := func(yield func([]byte) bool) {
		for wanted := true; order.Len() > 0 && string(runs[order.First()].key) == key; done++ {
			r := &runs[order.First()]
			wanted = wanted && yield(r.value)
			if s.advance(r) {
				order.Advance(r.key)
			} else {
				order.Drop()
			}
		}
	}
	for keys := 0; order.Len() > 0 && s.err == nil; keys++ {
		if keys%4096 == 0 {
			if progress(done, s.records); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		key = string(runs[order.First()].key)
		if err := visit(key, values); err != nil {
			return err
		}
		values(func([]byte) bool { return false }) // those that visit has left
	}
	return s.Err()
}

// Close removes the file.
func (s *Sorter) Close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name()) // nothing in it is needed any more
	}
}

// run reads one sorted part of the file.
type run struct {
	in         *bufio.Reader
	key, value []byte
}

func (s *Sorter) advance(r *run) (more bool) {
	split, err := binary.ReadUvarint(r.in)
	if errors.Is(err, io.EOF) {
		return false
	}
	size, sizeErr := binary.ReadUvarint(r.in)
	record := slices.Grow(r.key[:0], int(size))[:size]
	if _, readErr := io.ReadFull(r.in, record); err != nil || sizeErr != nil || readErr != nil {
		s.err = errors.Join(err, sizeErr, readErr)
		return false
	}
	r.key, r.value = record[:split], record[split:]
	return true
}
