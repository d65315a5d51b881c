package jsonscan

import (
	"math/bits"
)

const ones, highs = 0x0101010101010101, 0x8080808080808080

// Plain returns how many bytes at the start of text are ASCII that stands for itself in a string.
func Plain[T string | []byte](text T) int { return plainEnd([]byte(text), 0) }

// plainEnd returns the place of the next quote, backslash, control character or byte beyond ASCII, or the data's length.
// It looks at eight bytes at a time.
func plainEnd(data []byte, at int) int {
	for ; at <= len(data)-8; at += 8 {
		if found := stops(wordAt(data, at)); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	var rest uint64 // the zeros after it stop the search
	if last := len(data) - 8; last >= 0 {
		rest = wordAt(data, last) >> (8 * uint(at-last))
	} else {
		for i, c := range data[at:] {
			rest |= uint64(c) << (8 * uint(i))
		}
	}
	return at + bits.TrailingZeros64(stops(rest))/8
}

// stops sets the high bit of a word's first byte that is not plain, and of no byte before it. Flipping the second bit
// puts the quote just above the control characters, so one subtraction finds them all.
func stops(word uint64) uint64 {
	return (((word ^ ones*2) - ones*'!') | ((word ^ ones*'\\') - ones)) & highs
}

// passPlainMembers passes the entered object's members for as long as they are of the usual kind: no blanks, plain
// strings, positive integers and null. What it stops at is left whole for Member, which alone finds errors.
func (s *Scanner) passPlainMembers() {
	data := s.data
	for at := s.at; ; s.at, s.entered = at, false {
		if !s.entered {
			if !has(data, at, ',') {
				return
			}
			at++
		}
		if !has(data, at, '"') {
			return
		}
		if at = plainEnd(data, at+1) + 2; at+4 >= len(data) || string(data[at-2:at]) != `":` {
			return
		}
		switch c := data[at]; {
		case c == '"':
			if at = plainEnd(data, at+1); !has(data, at, '"') {
				return
			}
			at++
		case c-'1' < 9:
			at = digitsEnd(data, at)
		case string(data[at:at+4]) == "null":
			at += 4
		default:
			return
		}
		if !has(data, at, ',') && !has(data, at, '}') {
			return
		}
	}
}

func has(data []byte, at int, c byte) bool { return uint(at) < uint(len(data)) && data[at] == c }

// digitsEnd returns the place of the next byte that is no digit.
func digitsEnd(data []byte, at int) int {
	for ; at <= len(data)-8; at += 8 {
		word := wordAt(data, at) ^ ones*'0'
		if others := ((word + ones*(0x80-10)) | word) & highs; others != 0 {
			return at + bits.TrailingZeros64(others)/8
		}
	}
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	return at
}
