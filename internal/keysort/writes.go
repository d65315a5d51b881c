package keysort

import (
	"bytes"
	"iter"
)

// Writes collects values for the keys of several tables. The zero value is empty.
type Writes struct {
	all Buffer // each key begins with its table
	// A step writes each table in the order of its keys, so each is sorted apart, and mostly needs only a look.
	places [256][]int32
}

// Set gives a key a value, or deletes it if the value is empty.
func (w *Writes) Set(table byte, key, value []byte) {
	w.places[table] = append(w.places[table], int32(w.all.Len()))
	w.all.data = append(w.all.data, table)
	w.all.add(int32(table), len(w.all.data)-1, key, value)
}

// Reset forgets the writes, and keeps their memory.
func (w *Writes) Reset() {
	w.all.Reset()
	for table := range w.places {
		w.places[table] = w.places[table][:0]
	}
}

// Len returns the number of writes.
func (w *Writes) Len() int { return w.all.Len() }

// Bytes returns their size.
func (w *Writes) Bytes() int { return w.all.Bytes() }

// All yields each write with its table, in the order in which they were made.
func (w *Writes) All() iter.Seq2[byte, Pair] {
	return func(yield func(byte, Pair) bool) {
		for table, write := range w.all.All() {
			if !yield(byte(table), Pair{write.Key[1:], write.Value}) {
				return
			}
		}
	}
}

// EachLast visits the last write of each key, in the order of tables and keys. The key begins with its table.
func (w *Writes) EachLast(visit func(key, value []byte)) {
	for table := range w.places {
		places := w.places[table]
		if len(places) == 0 {
			continue
		}
		key := func(i int32) []byte { return w.all.Key(places[i])[1:] }
		sorted := w.all.sorter.Sort(len(places), key)
		for i, entry := range sorted {
			if i+1 == len(sorted) || !bytes.Equal(key(entry.Place), key(sorted[i+1].Place)) {
				write := w.all.At(places[entry.Place])
				visit(write.Key, write.Value)
			}
		}
	}
}
