package orderfile

import "hash/maphash"

const idBuckets = 1 << 12

// idSet finds the ids that come more than once, in about five bytes an id. It keeps 44 bits of a hash, so now and
// then it also names one that does not, which costs only a little memory later.
type idSet struct {
	seed    maphash.Seed
	buckets [idBuckets][]uint32
	twice   map[uint64]bool
}

func (s *idSet) hash(id string) uint64 { return maphash.String(s.seed, id) >> 20 }

func (s *idSet) add(id string) {
	h := s.hash(id)
	s.buckets[h>>32] = append(s.buckets[h>>32], uint32(h))
}

// finish must come between the last add and the first repeated.
func (s *idSet) finish() {
	s.twice = map[uint64]bool{}
	seen := map[uint32]bool{}
	for i, bucket := range s.buckets {
		for _, low := range bucket {
			before := len(seen)
			if seen[low] = true; len(seen) == before {
				s.twice[uint64(i)<<32|uint64(low)] = true
			}
		}
		clear(seen)
		s.buckets[i] = nil
	}
}

func (s *idSet) repeated(id string) bool { return len(s.twice) > 0 && s.twice[s.hash(id)] }
