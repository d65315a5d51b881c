package jsonscan

import (
	"encoding/binary"
	"strings"
)

// These bound what a layout learns.
const (
	mostMembers     = 200
	longestSpelling = 100
)

// Layout names the members that are wanted of some objects, and knows the order in which their writer puts members.
// A member that stands where it is expected is only compared, not parsed and looked up. Any other order is read too,
// only more slowly. A name's place in the layout is its slot. Names match exactly, also in their case, but see AnyCase.
//
// The zero Layout learns the order from the objects that it meets, and so is for one goroutine.
type Layout struct {
	names []string
	// A hash table of the names. These hold a slot plus one, or 0: the last of each bucket, and the one before each slot.
	buckets [64]int32
	earlier []int32

	usual   []usualMember
	text    []byte // the spellings of the usual members, one after another
	fixed   bool
	anyCase bool
}

// usualMember is a member's spelling from the end of the value before it, such as `,"total":` or `{"id":`.
type usualMember struct {
	// head and tail are its first and last eight bytes. Of a shorter one both are all of it, in the bits of mask.
	head, tail, mask uint64
	size, tailAt     uint8
	start            uint16 // in Layout.text
	slot             int32  // -1 if it is not wanted
}

// FixedLayout returns a layout that expects the names in the slots of usual, in that order and with no blanks.
// It learns nothing, and is safe for concurrent use.
func FixedLayout(names []string, usual ...int) *Layout {
	l := &Layout{fixed: true}
	for _, name := range names {
		l.Add(name)
	}
	before := "{"
	for _, slot := range usual {
		l.expect([]byte(before+`"`+names[slot]+`":`), slot)
		before = ","
	}
	return l
}

// AnyCase has the layout also find a name that is written in another letter case. That spelling's slot is the name's
// own plus the number of names, so that the caller can prefer the exact one.
func (l *Layout) AnyCase() *Layout {
	l.anyCase = true
	return l
}

// Add gives a name the next slot.
func (l *Layout) Add(name string) {
	last := &l.buckets[bucketOf([]byte(name))]
	l.names, l.earlier = append(l.names, name), append(l.earlier, *last)
	*last = int32(len(l.names))
	l.keep(0)
}

// Slot returns a name's slot, or -1.
func (l *Layout) Slot(name []byte) int {
	slot := l.buckets[bucketOf(name)] - 1
	for slot >= 0 && l.names[slot] != string(name) {
		slot = l.earlier[slot] - 1
	}
	if slot < 0 && l.anyCase {
		return l.slotInAnotherCase(name)
	}
	return int(slot)
}

func (l *Layout) slotInAnotherCase(name []byte) int {
	for slot := l.buckets[bucketOf(name)] - 1; slot >= 0; slot = l.earlier[slot] - 1 {
		if len(l.names[slot]) == len(name) && strings.EqualFold(l.names[slot], string(name)) {
			return int(slot) + len(l.names)
		}
	}
	return -1
}

// bucketOf gives the same for a name in any letter case.
func bucketOf(name []byte) uint {
	if len(name) == 0 {
		return 0
	}
	return (uint(name[0]|' ') + 7*uint(len(name))) % 64
}

// keep forgets all but the first n of the usual members.
func (l *Layout) keep(n int) {
	if n < len(l.usual) {
		l.usual, l.text = l.usual[:n], l.text[:l.usual[n].start]
	}
}

// expect adds a usual member behind the others.
func (l *Layout) expect(spelling []byte, slot int) {
	size := len(spelling)
	if len(l.usual) == mostMembers || size > longestSpelling {
		return
	}
	var head, tail [8]byte
	tailAt := max(size-8, 0)
	copy(head[:], spelling)
	copy(tail[:], spelling[tailAt:])
	l.usual = append(l.usual, usualMember{
		head: wordAt(head[:], 0), tail: wordAt(tail[:], 0), mask: 1<<(8*min(size, 8)) - 1,
		size: uint8(size), tailAt: uint8(tailAt), start: uint16(len(l.text)), slot: int32(slot),
	})
	l.text = append(l.text, spelling...)
}

// Extract passes all members of the object that has just been entered, and puts the wanted values in their slots.
// If values has no such slot, or it has been filled already, it calls visit instead, which must pass the value.
// That is how a caller goes on into a member, and how it learns of one that is given twice.
//
// Values may have at most 32 slots. After an error they mean nothing.
func (s *Scanner) Extract(l *Layout, values []Value, visit func(slot int)) {
	var filled uint32          // a bit for each slot
	data, at := s.data, s.at-1 // at the brace
	matched, tried := 0, 0     // how many usual members were there, and the place behind the last of them
	for i, usual := 0, l.usual; i < len(usual); i++ {
		m := &usual[i]
		tailAt := at + int(m.tailAt)
		if tailAt+8 >= len(data) {
			continue
		}
		start := at + int(m.size)
		if ((wordAt(data, at)^m.head)|(wordAt(data, tailAt)^m.tail))&m.mask != 0 ||
			m.size > 16 && string(data[at:start]) != string(l.text[m.start:][:m.size]) {
			continue
		}
		matched, tried = matched+1, i+1
		slot := int(m.slot)
		if isFree(values, filled, slot) && data[start] == '"' { // the usual value is taken here to save a call
			end, escaped := plainEnd(data, start+1), false
			if at = end + 1; !has(data, end, '"') {
				escaped = s.passString(end)
				at = s.at
			}
			values[slot].Raw, values[slot].escaped = data[start:at:at], escaped
			filled |= bit(slot)
			continue
		}
		s.at, s.entered = start, false
		switch {
		case isFree(values, filled, slot):
			values[slot] = s.Value()
			filled |= bit(slot)
		case slot >= 0:
			visit(slot)
		default:
			s.Value()
		}
		at = s.at
	}
	if matched > 0 {
		s.at, s.entered = at, false
	}
	if tried > 2*matched { // most of what was learned is not in use
		tried = 0
	}

	// The members that are left take the place of those that were expected behind the last match.
	name, more := s.Member()
	if more && !l.fixed {
		l.keep(tried)
	}
	for ; more; name, more = s.Member() {
		slot := l.Slot(name)
		if !l.fixed {
			l.expect(data[at:s.at], slot)
		}
		switch {
		case isFree(values, filled, slot):
			values[slot] = s.Value()
			filled |= bit(slot)
		case slot >= 0:
			visit(slot)
		default:
			s.Value()
		}
		at = s.at
	}
}

func bit(slot int) uint32 { return 1 << (uint(slot) % 32) }

func isFree(values []Value, filled uint32, slot int) bool {
	return uint(slot) < uint(len(values)) && filled&bit(slot) == 0
}

func wordAt(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8 : at+8]) }
