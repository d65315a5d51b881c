package tally

import (
	"fmt"

	"github.com/ordertally/ordertally/internal/wire"
)

// Relay counts, by shard, the steps in which a shard has forwarded something there, and those that it has received
// from there. Each step's forwards end with a numbered receipt. Forwards are not absolute, so without it a shuffle
// partition that lost its tail would change the totals in silence.
type Relay struct {
	Sent     []int64 `json:"sent,omitempty"`
	Received []int64 `json:"received,omitempty"`
}

// sized returns a copy with a place for each shard.
func (r Relay) sized(shards int32) Relay {
	sized := Relay{make([]int64, shards), make([]int64, shards)}
	copy(sized.Sent, r.Sent)
	copy(sized.Received, r.Received)
	return sized
}

func (f *Fold) sendReceipts() {
	for home, bundle := range f.bundles {
		if sent := f.changes.Relay.Sent; len(bundle) > 0 {
			sent[home]++
			f.forward(int32(home), nil, AppendReceipt(f.scratch[:0], f.config.Shard, sent[home]))
			f.sendBundle(int32(home))
		}
	}
}

// AppendReceipt appends the message that ends a step's forwards to one shard. It has no key.
func AppendReceipt(dst []byte, from int32, number int64) []byte {
	return wire.AppendNumber(wire.AppendNumber(append(dst, Format, kindReceipt), from), number)
}

func (f *Fold) receive(receipt *wire.Reader) error {
	from, number, received := receipt.Number(), receipt.Number(), f.changes.Relay.Received
	if !receipt.Done() || from < 0 || from >= int64(len(received)) {
		return errUnreadable
	}
	if received[from]++; received[from] != number {
		return errLostForwards(int(from), f.config.Shard, number, received[from])
	}
	f.changes.Seeding = f.changes.Seeding && from != int64(f.config.Shard)
	return nil
}

func errLostForwards(from int, to int32, sent, received int64) error {
	return fmt.Errorf("%w: shard %d has forwarded %d steps to shard %d, which has received %d, so the shuffle or positions topic has lost its tail",
		ErrDamaged, from, sent, to, received)
}

// Delivered fails unless a shard has received all that each shard had sent it. The shard must have read its shuffle
// partition up to where that ended after the senders' relays were taken.
func Delivered(senders []Relay, shard int32, receiver Relay) error {
	received := receiver.sized(int32(len(senders))).Received
	for from, sender := range senders {
		if int(shard) < len(sender.Sent) && sender.Sent[shard] > received[from] {
			return errLostForwards(from, shard, sender.Sent[shard], received[from])
		}
	}
	return nil
}
