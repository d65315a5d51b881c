package keysort

import (
	"bytes"
	"hash/maphash"
)

// Set numbers keys in the order in which they first come. Unlike a map it allocates nothing for a key, and keeps its
// memory from one use to the next. The zero value is empty.
type Set struct {
	keys  Buffer
	slots []slot // a hash table that is at most half full
}

type slot struct {
	hash  uint32
	after int32 // a key's place plus one, or 0 if the slot is free
}

var seed = maphash.MakeSeed()

// Reset empties the set.
func (s *Set) Reset() {
	if s.keys.Len() > 0 {
		clear(s.slots)
	}
	s.keys.Reset()
}

// Add returns a key's place, counted from 0, and reports whether the key is new.
func (s *Set) Add(key []byte) (place int32, added bool) {
	if 2*s.keys.Len() >= len(s.slots) {
		s.grow()
	}
	hash, mask := uint32(maphash.Bytes(seed, key)), uint32(len(s.slots)-1)
	for at := hash & mask; ; at = (at + 1) & mask {
		switch held := s.slots[at]; {
		case held.after == 0:
			s.keys.Add(0, key, nil)
			s.slots[at] = slot{hash, int32(s.keys.Len())}
			return int32(s.keys.Len() - 1), true
		case held.hash == hash && bytes.Equal(s.keys.Key(held.after-1), key):
			return held.after - 1, false
		}
	}
}

func (s *Set) grow() {
	old := s.slots
	s.slots = make([]slot, max(64, 2*len(old)))
	mask := uint32(len(s.slots) - 1)
	for _, held := range old {
		if held.after == 0 {
			continue
		}
		at := held.hash & mask
		for s.slots[at].after != 0 {
			at = (at + 1) & mask
		}
		s.slots[at] = held
	}
}

// Key returns the key at a place.
func (s *Set) Key(place int32) []byte { return s.keys.Key(place) }
