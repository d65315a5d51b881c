package store

// Scan is Snapshot.Scan for the goroutine that writes.
func (s *Store) Scan(table byte, from []byte, visit func(key, value []byte) bool) error {
	return s.wrap(merge(s.runs, append([]byte{table}, from...), func(key, value []byte) bool {
		return key[0] == table && (value == nil || visit(key[1:], value))
	}))
}
