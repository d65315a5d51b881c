package tally

import "bytes"

// A backup is rows, as messages in the shuffle topic's form, which fold into the state again under any number of
// shards. It has nothing that follows from something else: no sums, and no keyed parts, since their rows give them again.

// SaveOrder passes on the messages for an order, given its values in Orders and in MaxCost at one moment.
func SaveOrder(stored, cost []byte, save func(message []byte)) (err error) {
	var room [4]Row
	var o record
	if len(stored) > 0 {
		if o, err = decodeRecord(nil, stored, room[:0]); err != nil {
			return err
		}
	}
	if len(cost) > 0 && !o.holdsLines() {
		item, err := itemOfCost(nil, cost)
		if err != nil {
			return err
		}
		o.parts = append(o.parts, item)
	}
	var message [256]byte
	if !o.lastDelete.IsZero() {
		save((&Row{Section: Head, Deleted: true, Repeated: true, UpdatedAt: o.lastDelete}).AppendPart(message[:0]))
	}
	for _, part := range o.parts {
		if part.Section == Head && len(part.Key) == 0 || part.Section == Items {
			part.Key = nil
			save(part.AppendPart(message[:0]))
		} else if part.isKnownItem() && o.apart == 0 {
			save((&Row{Section: Items, Cells: part.Cells}).AppendPart(message[:0]))
		}
	}
	for _, row := range o.waiting {
		save(row.AppendPart(message[:0]))
	}
	return nil
}

// SavePart is SaveRow for a value of Parts. Only an item needs a message, since it has no row of its own.
func SavePart(key, stored []byte, save func(key, message []byte)) error {
	var part Row
	err := part.Decode(key, stored)
	if err == nil && part.isKnownItem() {
		save(key[:bytes.IndexByte(key, idEnd)], (&Row{Section: Items, Cells: part.Cells}).AppendPart(nil))
	}
	return err
}

// SaveRow passes on the key and the message for a value of Rows, unless only its subscribers keep it there. Those
// subscribe again by themselves.
func SaveRow(key, stored []byte, save func(key, message []byte)) error {
	var row Row
	err := row.Decode(key, stored)
	if row.Subscribers = 0; err == nil && row.remembered() {
		var message [256]byte
		save(key[:len(key)-1], row.AppendKeyed(message[:0]))
	}
	return err
}

// Seeded returns the message that ends a shard's part of a backup, and what the shard carries while it waits for it.
func Seeded(shard, shards int32) ([]byte, Carried) {
	relay := Relay{}.sized(shards)
	relay.Sent[shard] = 1
	return AppendReceipt(nil, shard, 1), Carried{Relay: relay, Seeding: true}
}
