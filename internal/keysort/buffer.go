package keysort

import (
	"bytes"
	"iter"
)

// Buffer holds many pairs of a key and a value in one piece of memory, which the garbage collector need not look into.
// Each pair also has a tag, whose meaning is the caller's. The zero value is an empty buffer.
//
//	data:  key value key value …
//	pairs: where each key starts, where its value starts, and where that ends
type Buffer struct {
	data   []byte
	pairs  []pair
	sorter Sorter[[]byte]

	values  [][]byte // of one key
	touched byte     // keeps the compiler from leaving out the reads of touch
}

type pair struct{ tag, start, split, end int32 }

// Pair is a key and its value, as a buffer holds them. An empty value is nil.
type Pair struct{ Key, Value []byte }

// Add copies a pair to the end of the buffer.
func (b *Buffer) Add(tag int32, key, value []byte) { b.add(tag, len(b.data), key, value) }

// add takes what the data has from start on for the beginning of the key.
func (b *Buffer) add(tag int32, start int, key, value []byte) {
	b.data = append(append(b.data, key...), value...)
	b.pairs = append(b.pairs, pair{tag, int32(start), int32(len(b.data) - len(value)), int32(len(b.data))})
}

// Reset empties the buffer, and keeps its memory.
func (b *Buffer) Reset() { b.data, b.pairs = b.data[:0], b.pairs[:0] }

// Len returns the number of pairs.
func (b *Buffer) Len() int { return len(b.pairs) }

// Bytes returns the size of all the keys and values.
func (b *Buffer) Bytes() int { return len(b.data) }

// Key returns the key of the pair that was added at a place, counted from 0.
func (b *Buffer) Key(place int32) []byte {
	p := b.pairs[place]
	return b.data[p.start:p.split:p.split]
}

// Value returns the value of the pair that was added at a place.
func (b *Buffer) Value(place int32) []byte {
	p := b.pairs[place]
	if p.split == p.end {
		return nil
	}
	return b.data[p.split:p.end:p.end]
}

// All yields each pair with its tag, in the order in which they were added.
func (b *Buffer) All() iter.Seq2[int32, Pair] {
	return func(yield func(int32, Pair) bool) {
		for place, p := range b.pairs {
			if !yield(p.tag, Pair{b.Key(int32(place)), b.Value(int32(place))}) {
				return
			}
		}
	}
}

// Sorted returns the places in the order of their keys, and those of equal keys in the order in which they were added.
// The result is valid until the next call.
func (b *Buffer) Sorted() []Entry { return b.sorter.Sort(len(b.pairs), b.Key) }

// EachKey calls visit, in key order, with each key's values in the order in which they were added.
func (b *Buffer) EachKey(visit func(key []byte, values [][]byte) error) error {
	sorted, values := b.Sorted(), b.values[:0]
	for i, entry := range sorted {
		if i%readAhead == 0 {
			b.touch(sorted[i:min(i+readAhead, len(sorted))])
		}
		key := b.Key(entry.Place)
		values = append(values, b.Value(entry.Place))
		// Equal keys end their sort with equal words, so most neighbours need no comparison.
		if i+1 < len(sorted) && entry.word == sorted[i+1].word && bytes.Equal(key, b.Key(sorted[i+1].Place)) {
			continue
		}
		if err := visit(key, values); err != nil {
			return err
		}
		values = values[:0]
	}
	b.values = values
	return nil
}

const readAhead = 32

// touch reads a byte at each end of some pairs. Sorted pairs lie all over memory, and the processor can then wait for
// them all at once.
func (b *Buffer) touch(entries []Entry) {
	var sum byte
	for _, entry := range entries {
		if p := b.pairs[entry.Place]; p.end > p.start {
			sum += b.data[p.start] + b.data[p.end-1]
		}
	}
	b.touched = sum
}
