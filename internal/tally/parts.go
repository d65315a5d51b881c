package tally

import (
	"bytes"
	"slices"
)

// A record holds its keyed parts, the lines and the rows that name the order, itself while they are few. Beyond that each
// has a key of its own in Parts, and the record keeps only a summary. So a change to one part writes the same amount
// however many the order has.
const (
	mostHeldParts = 16
	mostHeldBytes = 16 << 10
)

// idEnd follows the order id in a key of Parts. No id has it, since it is not UTF-8.
const idEnd = 0xff

func appendPartKey(dst, id []byte, part *Row) []byte {
	return append(append(append(dst, id...), idEnd, byte(part.Section)), part.Key...)
}

// keyed returns where the record's keyed parts, or their summary, begin and end.
func (o *record) keyed() (start, end int) {
	_, start = o.section(Lines)
	_, end = o.section(FirstLookup)
	return start, end
}

// applyKeyed sets and deletes keyed parts. The changes are sorted, and there is one for each key.
func (f *Fold) applyKeyed(o *record, changes []Row) error {
	if o.apart > 0 {
		return f.applyApart(o, changes)
	} else if len(changes) > 2*mostHeldParts { // they would only be moved again
		return f.moveApart(o, changes)
	}
	for i := range changes {
		o.parts = put(o.parts, &changes[i])
	}
	start, end := o.keyed()
	size := 0
	for i := start; i < end; i++ {
		size += len(o.parts[i].Key) + len(o.parts[i].Cells)
	}
	if end-start > mostHeldParts || size > mostHeldBytes {
		return f.moveApart(o, nil)
	}
	return nil
}

// moveApart moves the record's keyed parts to Parts, with further changes to them.
func (f *Fold) moveApart(o *record, changes []Row) error {
	start, end := o.keyed()
	changes = lastOfEach(slices.Concat(o.parts[start:end], changes))
	o.parts = slices.Delete(o.parts, start, end)
	return f.applyApart(o, changes)
}

func (f *Fold) applyApart(o *record, changes []Row) error {
	f.came = changes
	known := true // the summary of the parts that stay
	for i := range changes {
		part := &changes[i]
		f.key = appendPartKey(f.key[:0], o.id, part)
		stored, err := f.get(Parts, f.key)
		if err != nil {
			return err
		}
		if stored != nil {
			var old Row
			if old.readTrusted(stored); f.ofLines != 0 {
				f.left = append(f.left, Row{Section: old.Section, Cells: slices.Clone(old.Cells)})
			}
			if known {
				o.parts, known = f.withdraw(o.parts, &old, part)
			}
		}
		var value []byte
		if !part.Deleted {
			value = part.AppendPart(f.scratch[:0])
		}
		o.apart += int64(min(len(value), 1) - min(len(stored), 1))
		f.write(Parts, f.key, stored, value)
	}
	if !known {
		start, end := o.keyed()
		o.parts = slices.Delete(o.parts, start, end)
		if err := f.eachApart(o, changes, func(part *Row) { o.parts = f.summarize(o.parts, part) }); err != nil {
			return err
		}
	}
	for i := range changes {
		if !changes[i].Deleted {
			o.parts = f.summarize(o.parts, &changes[i])
		}
	}
	return nil
}

// eachApart visits the order's parts in Parts, but for those that this step changes. A part is valid only during its visit.
func (f *Fold) eachApart(o *record, changes []Row, visit func(*Row)) error {
	prefix := append(bytes.Clone(o.id), idEnd)
	var part Row
	return f.state.Scan(Parts.ID, prefix, func(key, value []byte) bool {
		if !bytes.HasPrefix(key, prefix) {
			return false
		}
		part.readTrusted(value)
		if _, changed := slices.BinarySearchFunc(changes, &part, func(a Row, b *Row) int { return compareParts(&a, b) }); !changed {
			visit(&part)
		}
		return true
	})
}
