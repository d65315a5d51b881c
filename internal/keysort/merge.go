package keysort

import (
	"bytes"
)

// Merge puts the entries of several sorted sources in one order. It holds only each source's current key, and the
// caller moves the sources. The zero value has no sources.
//
//	for number, source := range sources { // those that have an entry
//		m.Add(number, source.key)
//	}
//	for m.Len() > 0 {
//		source := sources[m.First()]
//		use(source.key, source.value)
//		if source.next() { m.Advance(source.key) } else { m.Drop() }
//	}
type Merge struct {
	keys [][]byte // by source; each must stay as it is until its source is advanced or dropped
	heap []head   // the sources that have an entry; each comes before those at 2i+1 and 2i+2
}

// head is a source and the first 16 bytes of its key, which decide most comparisons.
type head struct {
	high, low uint64
	source    int
}

func headOf(source int, key []byte) head {
	return head{wordAt(key, 0), wordAt(key, wordBytes), source}
}

// Add enters a source with its first key. Sources are numbered from 0, and among equal keys the lowest comes first.
func (m *Merge) Add(source int, key []byte) {
	for len(m.keys) <= source {
		m.keys = append(m.keys, nil)
	}
	m.keys[source] = key
	added := headOf(source, key)
	m.heap = append(m.heap, added)
	for at := len(m.heap) - 1; at > 0 && m.before(added, m.heap[(at-1)/2]); at = (at - 1) / 2 {
		m.heap[at], m.heap[(at-1)/2] = m.heap[(at-1)/2], added
	}
}

// Len returns how many sources have an entry left.
func (m *Merge) Len() int { return len(m.heap) }

// First returns the number of the source whose entry is next.
func (m *Merge) First() int { return m.heap[0].source }

// Advance says that the first source has moved on to key.
func (m *Merge) Advance(key []byte) {
	source := m.First()
	m.keys[source] = key
	m.sink(headOf(source, key))
}

// Drop says that the first source has no more entries.
func (m *Merge) Drop() {
	last := m.heap[len(m.heap)-1]
	if m.heap = m.heap[:len(m.heap)-1]; len(m.heap) > 0 {
		m.sink(last)
	}
}

// sink puts a source at the top of the heap, and moves it down to its place.
func (m *Merge) sink(moved head) {
	heap, at := m.heap, 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && m.before(heap[child+1], heap[child]) {
			child++
		}
		if m.before(moved, heap[child]) {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = moved
}

func (m *Merge) before(a, b head) bool {
	if a.high != b.high {
		return a.high < b.high
	}
	return m.breakTie(a, b)
}

// breakTie is apart from before so that the compiler inlines that.
func (m *Merge) breakTie(a, b head) bool {
	if a.low != b.low {
		return a.low < b.low
	}
	order := bytes.Compare(m.keys[a.source], m.keys[b.source])
	return order < 0 || order == 0 && a.source < b.source
}
