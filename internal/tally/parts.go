package tally

import (
	"bytes"
	"slices"
)

// A record holds its keyed parts itself while they are few. Beyond that each has a key of its own in Parts, and the
// record keeps copies of only those that decide a result: the dearest line in each currency. So a change to one part
// writes the same amount however many the order has.
const (
	mostHeldParts = 16
	mostHeldBytes = 16 << 10
)

// idEnd follows the order id in a key of Parts. No id has it, since it is not UTF-8.
const idEnd = 0xff

func appendPartKey(dst, id []byte, part *Row) []byte {
	return append(append(append(dst, id...), idEnd, byte(part.Section)), part.Key...)
}

// applyKeyed sets and deletes keyed parts. The changes are sorted, and there is one for each key.
func (f *Fold) applyKeyed(o *record, changes []Row) error {
	if o.apart > 0 {
		return f.applyApart(o, changes)
	}
	for i := range changes {
		if len(o.parts) > 2*mostHeldParts { // the rest would only be moved again
			return f.moveApart(o, changes[i:])
		}
		o.parts = put(o.parts, &changes[i])
	}
	_, start := o.section(Lines)
	size := 0
	for _, part := range o.parts[start:] {
		size += len(part.Key) + len(part.Cells)
	}
	if len(o.parts)-start > mostHeldParts || size > mostHeldBytes {
		return f.moveApart(o, nil)
	}
	return nil
}

// moveApart moves the record's keyed parts to Parts, with further changes to them.
func (f *Fold) moveApart(o *record, changes []Row) error {
	_, start := o.section(Lines)
	changes = lastOfEach(slices.Concat(o.parts[start:], changes))
	o.parts = o.parts[:start]
	return f.applyApart(o, changes)
}

func (f *Fold) applyApart(o *record, changes []Row) error {
	copyChanged := false
	for i := range changes {
		part := &changes[i]
		f.key = appendPartKey(f.key[:0], o.id, part)
		stored, err := f.get(Parts, f.key)
		if err != nil {
			return err
		}
		var value []byte
		if !part.Deleted {
			value = part.AppendPart(f.scratch[:0])
		}
		o.apart += int64(min(len(value), 1) - min(len(stored), 1))
		f.write(Parts, f.key, stored, value)
		_, copied := find(o.parts, part)
		copyChanged = copyChanged || copied
	}
	if copyChanged {
		if err := f.copyAgain(o, changes); err != nil {
			return err
		}
	}
	for i := range changes {
		if !changes[i].Deleted {
			o.parts = f.keepIfDearest(o.parts, &changes[i])
		}
	}
	return nil
}

// copyAgain chooses the record's copies anew, from the stored parts that this step has not changed.
func (f *Fold) copyAgain(o *record, changes []Row) error {
	_, start := o.section(Lines)
	o.parts = o.parts[:start]
	prefix := append(bytes.Clone(o.id), idEnd)
	return f.state.Scan(Parts.ID, prefix, func(key, value []byte) bool {
		if !bytes.HasPrefix(key, prefix) {
			return false
		}
		var part Row
		part.readTrusted(value)
		_, changed := slices.BinarySearchFunc(changes, &part, func(a Row, b *Row) int { return compareParts(&a, b) })
		if !changed && f.rival(o.parts, &part) >= 0 {
			part.readTrusted(bytes.Clone(value)) // the value is valid only during this call
			o.parts = f.keepIfDearest(o.parts, &part)
		}
		return true
	})
}
