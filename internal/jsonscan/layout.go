package jsonscan

import "encoding/binary"

// Layout is the order in which some writer of compact JSON puts an object's members.
type Layout []usualMember

// usualMember has the first and the last eight bytes of a spelling such as `,"total":`.
type usualMember struct {
	head, tail uint64
	size, slot uint8
}

// Add returns the layout with one more member, whose name has 4 to 12 plain bytes. Its slot is below 32.
func (l Layout) Add(name string, slot uint8) Layout {
	spelling := []byte(`,"` + name + `":`)
	if len(l) == 0 {
		spelling[0] = '{'
	}
	return append(l, usualMember{wordAt(spelling, 0), wordAt(spelling, len(spelling)-8), uint8(len(spelling)), slot})
}

// Follow passes the members that a newly entered object has in the layout's order, faster than Member and Value do.
// It puts their values in their slots, and returns a bit for each of those. It stops at a null, and the caller goes on
// with Member.
func (s *Scanner) Follow(layout Layout, slots []Value) (filled uint32) {
	data, at := s.data, s.at-1
	for _, m := range layout {
		start := at + int(m.size)
		if start >= len(data) || wordAt(data, at) != m.head || wordAt(data, start-8) != m.tail {
			continue
		}
		end := len(data)
		if data[start] == '"' {
			end = plainEnd(data, start+1)
		}
		if has(data, end, '"') {
			at, slots[m.slot] = end+1, Value{Raw: data[start : end+1 : end+1]}
		} else if data[start] <= ' ' || data[start] == 'n' {
			break
		} else {
			s.at = start
			slots[m.slot] = s.Value()
			at = s.at
		}
		filled |= 1 << (m.slot % 32)
	}
	if filled != 0 {
		s.at, s.entered = at, false
	}
	return filled
}

func wordAt(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8 : at+8]) }
