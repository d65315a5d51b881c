package tally

import "bytes"

// LookAtEveryOrder asks, as a scan does, for a look at each order that the step has a message for. That takes the full
// way through the fold.
func (f *Fold) LookAtEveryOrder() {
	for place := range int32(f.parts.Len()) {
		f.parts.Add(0, bytes.Clone(f.parts.Key(place)), nil)
	}
}
