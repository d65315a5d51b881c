package store

import (
	"bytes"
	"slices"

	"github.com/ordertally/ordertally/internal/pipeline"
)

// Get returns a key's value, valid until the next call, or nil. It is for the goroutine that writes, and is fastest
// with keys in order.
func (s *Store) Get(space pipeline.Space, key string) ([]byte, error) {
	s.key = append(append(s.key[:0], byte(space)), key...)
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
			c.reset(r, 1)
		}
		if c.seek(s.key) && bytes.Equal(c.key, s.key) || c.err != nil {
			return c.value, s.wrap(c.err)
		}
	}
	return nil, nil
}

// CountKeys counts the keys of each space.
func (s *Store) CountKeys() (pipeline.Keys, error) {
	var counts [256]int64
	err := merge(s.runs, nil, func(key, value []byte) bool {
		if value != nil {
			counts[key[0]]++
		}
		return true
	})
	return pipeline.Keys{Orders: counts[pipeline.OrderSpace], MaxCosts: counts[pipeline.MaxCostSpace], Addresses: counts[pipeline.AddressSpace]}, s.wrap(err)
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

// Scan passes the values of a space to visit, in key order from the first key at or after from, until it returns false.
func (s *Snapshot) Scan(space pipeline.Space, from string, visit func(key, value []byte) bool) error {
	err := merge(s.runs, append([]byte{byte(space)}, from...), func(key, value []byte) bool {
		return key[0] == byte(space) && (value == nil || visit(key[1:], value))
	})
	if err != nil {
		s.store.readFailure.Store(&err)
	}
	return s.store.wrap(err)
}
