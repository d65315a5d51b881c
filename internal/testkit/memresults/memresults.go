// Package memresults holds results in memory, for tests of the code that reads them.
package memresults

import (
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/tally"
)

type record struct {
	key   string
	value []byte
}

// Source is a rank.Source. The zero value is empty.
type Source struct {
	Visited int // how many records scans have passed on

	tables map[*tally.Table][]record
	sorted bool
}

// Add adds a record with a new key.
func (s *Source) Add(table *tally.Table, key string, value []byte) {
	if s.tables == nil {
		s.tables = map[*tally.Table][]record{}
	}
	s.tables[table], s.sorted = append(s.tables[table], record{key, value}), false
}

// Scan passes a result's records to visit in order of key, starting at from, until visit returns false.
func (s *Source) Scan(table *tally.Table, from string, visit func(key, value []byte) bool) error {
	if !s.sorted {
		for _, records := range s.tables {
			slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.key, b.key) })
		}
		s.sorted = true
	}
	records := s.tables[table]
	first, _ := slices.BinarySearchFunc(records, from, func(r record, key string) int { return strings.Compare(r.key, key) })
	for _, r := range records[first:] {
		if s.Visited++; !visit([]byte(r.key), r.value) {
			break
		}
	}
	return nil
}
