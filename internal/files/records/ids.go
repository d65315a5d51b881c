package records

import (
	"hash/maphash"
	"slices"
)

const idBuckets = 1 << 8

// idSet finds the ids that come more than once, in about five bytes an id. It keeps 40 bits of a hash, so now and
// then it also names one that does not, which costs only a little memory later.
type idSet struct {
	seed    maphash.Seed
	buckets [idBuckets][]uint32

	// After finish, the buckets hold only the hashes that came twice.
	repeats int
	filter  bits
}

func (s *idSet) hash(id string) uint64 { return maphash.String(s.seed, id) >> 24 }

func (s *idSet) add(h uint64) { s.buckets[h>>32] = append(s.buckets[h>>32], uint32(h)) }

// finish must come between the last add and the first repeated.
func (s *idSet) finish() {
	for i, bucket := range s.buckets {
		// A bitmap finds the few values that are worth sorting.
		seen, suspects := newBits(len(bucket)), newBits(len(bucket))
		for _, low := range bucket {
			if seen.has(low) {
				suspects.set(low)
			}
			seen.set(low)
		}
		bucket = slices.DeleteFunc(bucket, func(low uint32) bool { return !suspects.has(low) })
		slices.Sort(bucket)
		var twice []uint32
		for n := 1; n < len(bucket); n++ {
			if bucket[n] == bucket[n-1] {
				twice = append(twice, bucket[n])
			}
		}
		s.buckets[i] = slices.Compact(twice)
		s.repeats += len(s.buckets[i])
	}
	s.filter = newBits(s.repeats)
	for _, bucket := range s.buckets {
		for _, low := range bucket {
			s.filter.set(low)
		}
	}
}

func (s *idSet) repeated(id string) bool {
	h := s.hash(id)
	if !s.filter.has(uint32(h)) {
		return false
	}
	_, found := slices.BinarySearch(s.buckets[h>>32], uint32(h))
	return found
}

// bits is a set of hashes that is wrong about one absent hash in sixteen.
type bits []uint64

func newBits(n int) bits { return make(bits, n/4+1) }

func (b bits) word(h uint32) *uint64 { return &b[uint64(h)*uint64(len(b))>>32] }
func (b bits) set(h uint32)          { *b.word(h) |= 1 << (h % 64) }
func (b bits) has(h uint32) bool     { return *b.word(h)&(1<<(h%64)) != 0 }
