package store

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

const (
	filterBitsPerKey = 14 // about one false hit in 200
	filterSlotBytes  = 16
)

// filter is a Bloom filter whose eight bits for a key lie in one slot, so that a test is one read of memory.
type filter []byte

// probe is a key's bits, which are the same in every filter.
type probe struct{ hash, low, high uint64 }

func newFilter(keys int) filter {
	return make(filter, (keys*filterBitsPerKey/8/filterSlotBytes+1)*filterSlotBytes)
}

func probeOf(key []byte) probe {
	hash := xxhash.Sum64(key)
	x := hash * 0x9e3779b97f4a7c15
	return probe{hash, 1<<(x>>58) | 1<<(x>>52&63) | 1<<(x>>46&63) | 1<<(x>>40&63), 1<<(x>>34&63) | 1<<(x>>28&63) | 1<<(x>>22&63) | 1<<(x>>16&63)}
}

func (f filter) slot(p probe) []byte {
	return f[(p.hash>>32)*uint64(len(f)/filterSlotBytes)>>32*filterSlotBytes:][:filterSlotBytes]
}

func (f filter) add(p probe) {
	slot := f.slot(p)
	binary.LittleEndian.PutUint64(slot, binary.LittleEndian.Uint64(slot)|p.low)
	binary.LittleEndian.PutUint64(slot[8:], binary.LittleEndian.Uint64(slot[8:])|p.high)
}

func (f filter) mayHold(p probe) bool {
	slot := f.slot(p)
	return p.low&^binary.LittleEndian.Uint64(slot)|p.high&^binary.LittleEndian.Uint64(slot[8:]) == 0
}
