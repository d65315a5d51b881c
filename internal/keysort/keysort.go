// Package keysort orders many short keys by their bytes, several times faster than comparing them, and merges
// sources that are already in that order.
package keysort

import (
	"cmp"
	"encoding/binary"
	"slices"
)

const (
	wordBytes = 8
	// few is the number of keys below which comparing is faster.
	few = 48
)

// Entry is the place of a key among those that were sorted.
type Entry struct {
	word  uint64 // eight of the key's bytes
	Place int32
}

// Sorter keeps its memory from one sort to the next.
type Sorter[K string | []byte] struct {
	key            func(place int32) K
	entries, spare []Entry
}

// Sort returns the places 0 to n-1 in the order of their keys, and equal keys in the order of their places. The
// result is valid until the next call.
func (s *Sorter[K]) Sort(n int, key func(place int32) K) []Entry {
	s.key, s.entries, s.spare = key, slices.Grow(s.entries[:0], n)[:n], slices.Grow(s.spare[:0], n)[:n]
	for i := range s.entries {
		s.entries[i].Place = int32(i)
	}
	s.sort(s.entries, 0)
	s.key = nil
	return s.entries
}

// wordAt returns the eight bytes of a key from a place on, with zeros for those that it lacks.
func wordAt[K string | []byte](key K, at int) (word uint64) {
	if len(key) >= at+wordBytes {
		return binary.BigEndian.Uint64([]byte(key[at : at+wordBytes]))
	}
	for i := at; i < len(key); i++ {
		word |= uint64(key[i]) << (56 - 8*(i-at))
	}
	return word
}

// sort orders entries whose keys agree up to depth, counting a missing byte as zero.
func (s *Sorter[K]) sort(entries []Entry, depth int) {
	var differing uint64
	longest, sorted := 0, true
	for i := range entries {
		key := s.key(entries[i].Place)
		entries[i].word = wordAt(key, depth)
		differing, longest = differing|(entries[i].word^entries[0].word), max(longest, len(key))
		sorted = sorted && (i == 0 || entries[i-1].word <= entries[i].word)
	}
	switch {
	case longest <= depth: // they differ at most in how many zeros they end with
		slices.SortStableFunc(entries, func(a, b Entry) int { return len(s.key(a.Place)) - len(s.key(b.Place)) })
		return
	case sorted:
	case len(entries) < few:
		slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.word, b.word), int(a.Place-b.Place)) })
	default:
		s.radix(entries, differing)
	}
	for len(entries) > 1 {
		same := 1
		for same < len(entries) && entries[same].word == entries[0].word {
			same++
		}
		if same > 1 {
			s.sort(entries[:same], depth+wordBytes)
		}
		entries = entries[same:]
	}
}

// radix sorts by word, stably, with a pass for each byte in which the words differ.
func (s *Sorter[K]) radix(entries []Entry, differing uint64) {
	from, to := entries, s.spare[:len(entries)]
	for shift := uint(0); shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int32
		for _, e := range from {
			next[byte(e.word>>shift)]++
		}
		var start int32
		for b, count := range next {
			next[b], start = start, start+count
		}
		for _, e := range from {
			b := byte(e.word >> shift)
			to[next[b]] = e
			next[b]++
		}
		from, to = to, from
	}
	copy(entries, from)
}
