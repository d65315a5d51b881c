package tally

// windowKeys is about how many messages are fetched from memory together.
const windowKeys = 32

// eachKey calls visit, in key order, with copies of each key's messages in arrival order. A key is then looked up and
// written once a step, and the store is walked in one direction. texts returns a message's key, and another text of it
// that visit will read.
func eachKey[M any](f *Fold, messages []M, texts func(*M) (key, other string), visit func(key string, messages []M) error) error {
	key := func(m *M) string { key, _ := texts(m); return key }
	keyAt := func(place int32) string { return key(&messages[place]) }
	var window []M
	for sorted := f.sorter.Sort(len(messages), keyAt); len(sorted) > 0; {
		n := min(len(sorted), windowKeys)
		for n < len(sorted) && keyAt(sorted[n].Place) == keyAt(sorted[n-1].Place) {
			n++
		}
		// Sorted messages lie all over memory. Fetching some together lets the processor wait for them at once.
		window = window[:0]
		for _, e := range sorted[:n] {
			window = append(window, messages[e.Place])
		}
		for i := range window {
			key, other := texts(&window[i])
			f.touched += firstByte(key) + firstByte(other)
		}
		for rest := window; len(rest) > 0; {
			first, same := key(&rest[0]), 1
			for same < len(rest) && key(&rest[same]) == first {
				same++
			}
			if err := visit(first, rest[:same]); err != nil {
				return err
			}
			rest = rest[same:]
		}
		sorted = sorted[n:]
	}
	return nil
}

func firstByte(text string) byte {
	if text == "" {
		return 0
	}
	return text[0]
}
