package store

import (
	"bytes"
	"slices"
)

// Get returns a key's value, valid until the next call, or nil. It is for the goroutine that writes, and is fastest
// with keys in order.
func (s *Store) Get(table byte, key []byte) ([]byte, error) {
	s.key = append(append(s.key[:0], table), key...)
	probe := probeOf(s.key)
	for i := len(s.runs) - 1; i >= 0; i-- {
		r := s.runs[i]
		if !r.filter.mayHold(probe) {
			continue
		}
		if len(s.cursors) < len(s.runs) {
			s.cursors = make([]cursor, 2*len(s.runs))
		}
		c := &s.cursors[i]
		if c.run != r {
			c.reset(r)
		}
		if found := c.seek(s.key) && bytes.Equal(c.key, s.key); c.err != nil {
			return nil, s.wrap(c.err) // the cursor still has another key's value
		} else if found {
			return c.value, nil
		}
	}
	return nil, nil
}

// Walk passes every key of every table to visit.
func (s *Store) Walk(visit func(table byte, key, value []byte)) error {
	return s.wrap(merge(s.runs, nil, func(key, value []byte) bool {
		if value != nil {
			visit(key[0], key[1:], value)
		}
		return true
	}))
}

// Snapshot is a store as it was at one moment.
type Snapshot struct {
	Meta Meta

	store *Store
	runs  []*run
}

// Snapshot takes a snapshot, which must be closed. No batch may be committed during the call.
func (s *Store) Snapshot() *Snapshot {
	for _, r := range s.runs {
		r.holders.Add(1)
	}
	return &Snapshot{s.meta, s, slices.Clone(s.runs)}
}

// Close releases the snapshot.
func (s *Snapshot) Close() {
	for _, r := range s.runs {
		r.release()
	}
}

// Scan passes the values of a table to visit, in key order from the first key at or after from, until it returns false.
func (s *Snapshot) Scan(table byte, from string, visit func(key, value []byte) bool) error {
	err := merge(s.runs, append([]byte{table}, from...), func(key, value []byte) bool {
		return key[0] == table && (value == nil || visit(key[1:], value))
	})
	if err != nil {
		s.store.readFailure.Store(&err)
	}
	return s.store.wrap(err)
}
