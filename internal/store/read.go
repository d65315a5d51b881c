package store

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/ordertally/ordertally/internal/pipeline"
)

// Lookup finds keys in a store as it was when the lookup began. It is fastest with keys in order.
type Lookup struct {
	store    *Store
	iterator *pebble.Iterator
	key      []byte
}

// NewLookup begins a lookup, which must be closed.
func (s *Store) NewLookup() (*Lookup, error) {
	iterator, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: true}) // most ids are new, so most lookups miss
	return &Lookup{store: s, iterator: iterator}, s.wrap(err)
}

// Get returns a key's value, valid until the next call, or nil.
func (l *Lookup) Get(space pipeline.Space, key string) ([]byte, error) {
	l.key = append(append(l.key[:0], byte(space)), key...)
	if !l.iterator.SeekPrefixGE(l.key) {
		return nil, l.store.wrap(l.iterator.Error())
	}
	value, err := l.iterator.ValueAndErr()
	return value, l.store.wrap(err)
}

// Close ends the lookup.
func (l *Lookup) Close() error { return l.store.wrap(l.iterator.Close()) }

// CountKeys counts the keys of each space, and calls progress now and then.
func (s *Store) CountKeys(progress func()) (pipeline.Keys, error) {
	iterator, err := s.db.NewIter(nil)
	if err != nil {
		return pipeline.Keys{}, s.wrap(err)
	}
	var counts [256]int64
	for n, more := 0, iterator.First(); more; n, more = n+1, iterator.Next() {
		if counts[iterator.Key()[0]]++; n%65536 == 0 {
			progress()
		}
	}
	keys := pipeline.Keys{Orders: counts[pipeline.OrderSpace], MaxCosts: counts[pipeline.MaxCostSpace], Addresses: counts[pipeline.AddressSpace]}
	return keys, s.wrap(iterator.Close())
}

// Snapshot is a store as it was at one moment.
type Snapshot struct {
	Meta Meta

	store    *Store
	snapshot *pebble.Snapshot
}

// Snapshot takes a snapshot, which must be closed. No batch may be committed during the call.
func (s *Store) Snapshot() *Snapshot { return &Snapshot{s.meta, s, s.db.NewSnapshot()} }

// Close releases the snapshot.
func (s *Snapshot) Close() error { return s.store.wrap(s.snapshot.Close()) }

// Scan passes the values of a space to visit, in key order from the first key at or after from, until it returns false.
func (s *Snapshot) Scan(space pipeline.Space, from string, visit func(key, value []byte) bool) error {
	iterator, err := s.snapshot.NewIter(&pebble.IterOptions{
		LowerBound: append([]byte{byte(space)}, from...), UpperBound: []byte{byte(space) + 1},
	})
	if err != nil {
		return s.store.wrap(err)
	}
	for more := iterator.First(); more; more = iterator.Next() {
		var value []byte
		if value, err = iterator.ValueAndErr(); err != nil || !visit(iterator.Key()[1:], value) {
			break
		}
	}
	return s.store.wrap(errors.Join(err, iterator.Close()))
}
