package tally

import (
	"iter"

	"github.com/ordertally/ordertally/internal/wire"
)

// What a broker spends goes by the number of records more than by their size. So a step's forwards to one shard travel
// in bundles: records with no key, whose value is the key and the value of each forward, as texts.
const bundleBytes = 32 << 10

func (f *Fold) forward(home int32, key, value []byte) {
	bundle := f.bundles[home]
	if len(bundle)+len(value) > bundleBytes {
		bundle = f.sendBundle(home)
	}
	if len(bundle) == 0 {
		bundle = append(bundle, Format, kindBundle)
	}
	f.bundles[home] = wire.AppendText(wire.AppendText(bundle, key), value)
}

// sendBundle adds a shard's bundle to the changes, and returns its memory for the next.
func (f *Fold) sendBundle(home int32) []byte {
	if len(f.bundles[home]) > 0 {
		f.changes.forwards.Add(home, nil, f.bundles[home])
	}
	return f.bundles[home][:0]
}

// Unbundle yields the key and the value of each forward in one of Changes.Forwards.
func Unbundle(bundle []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		// A bundle that is cut short yields an empty value, which no reader accepts.
		for from := (wire.Reader{Rest: bundle[2:]}); len(from.Rest) > 0 && yield(from.Text(), from.Text()); {
		}
	}
}
