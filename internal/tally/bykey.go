package tally

import (
	"bytes"
	"fmt"
)

// windowMessages is about how many messages are fetched from memory together.
const windowMessages = 32

// eachKey calls visit, in key order, with a decoder for each of a key's messages in arrival order. A key is then looked
// up and written once a step, and the store is walked in one direction.
func (f *Fold) eachKey(all *messages, visit func(key string, values []decoder) error) error {
	var window []byte
	var values []decoder
	for sorted := f.sorter.Sort(len(all.heads), all.key); len(sorted) > 0; {
		n := min(len(sorted), windowMessages)
		for n < len(sorted) && bytes.Equal(all.key(sorted[n].Place), all.key(sorted[n-1].Place)) {
			n++
		}
		// Sorted messages lie all over memory. Fetching some together lets the processor wait for them at once, and one
		// string then serves for all their texts.
		window = window[:0]
		for _, e := range sorted[:n] {
			h := all.heads[e.Place]
			window = append(window, all.data[h.start:h.end]...)
		}
		text, at := string(window), int32(0)
		for i, e := range sorted[:n] {
			h := all.heads[e.Place]
			split, end := at+h.split-h.start, at+h.end-h.start
			key := text[at:split]
			at, values = end, append(values, decoder{rest: window[split:end], whole: text[split:end]})
			if i+1 < n && key == string(all.key(sorted[i+1].Place)) {
				continue
			}
			if err := visit(key, values); err != nil {
				return err
			}
			for i := range values {
				if err := values[i].finish(); err != nil {
					return fmt.Errorf("what was forwarded for %q: %w", key, err)
				}
			}
			values = values[:0]
		}
		sorted = sorted[n:]
	}
	return nil
}
