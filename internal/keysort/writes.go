package keysort

import "bytes"

// Writes collects values for the keys of several tables. The zero value is empty.
type Writes struct {
	all    Buffer // each key begins with its table
	places [256][]int32
	// A step mostly writes each table in the order of its keys, and such a table needs no sort.
	unordered [256]bool
}

// Set gives a key a value, or deletes it if the value is empty.
func (w *Writes) Set(table byte, key, value []byte) {
	places := w.places[table]
	if len(places) > 0 && bytes.Compare(key, w.all.Key(places[len(places)-1])[1:]) <= 0 {
		w.unordered[table] = true
	}
	w.places[table] = append(places, int32(w.all.Len()))
	w.all.data = append(w.all.data, table)
	w.all.add(int32(table), len(w.all.data)-1, key, value)
}

// Reset forgets the writes, and keeps their memory.
func (w *Writes) Reset() {
	w.all.Reset()
	for table := range w.places {
		w.places[table], w.unordered[table] = w.places[table][:0], false
	}
}

// Len returns the number of writes.
func (w *Writes) Len() int { return w.all.Len() }

// Bytes returns their size.
func (w *Writes) Bytes() int { return w.all.Bytes() }

// Each visits each write, in the order in which they were made.
func (w *Writes) Each(visit func(table byte, key, value []byte)) {
	for place := range int32(w.all.Len()) {
		key := w.all.Key(place)
		visit(key[0], key[1:], w.all.Value(place))
	}
}

// EachLast visits the last write of each key, in the order of tables and keys. The key begins with its table.
func (w *Writes) EachLast(visit func(key, value []byte)) {
	for table := range w.places {
		places := w.places[table]
		if !w.unordered[table] {
			for _, place := range places {
				visit(w.all.Key(place), w.all.Value(place))
			}
			continue
		}
		key := func(i int32) []byte { return w.all.Key(places[i])[1:] }
		sorted := w.all.sorter.Sort(len(places), key)
		for i, entry := range sorted {
			if i+1 == len(sorted) || !bytes.Equal(key(entry.Place), key(sorted[i+1].Place)) {
				visit(w.all.Key(places[entry.Place]), w.all.Value(places[entry.Place]))
			}
		}
	}
}
