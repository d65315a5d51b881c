// Package jsonscan walks a JSON document once, checking all of it, and allocates nothing. It is the only decoder of
// messages and results; a fuzz test holds it to encoding/json.
package jsonscan

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// MaxDepth is how deeply objects and arrays may nest.
const MaxDepth = 128

var (
	errEncoding = errors.New("is not valid UTF-8")
	errDepth    = fmt.Errorf("nests deeper than %d levels", MaxDepth)
	errShort    = errors.New("is not JSON: it ends too soon")
)

// Scanner is a place in a document. After an error it stands at the end, and every call finds nothing.
//
//	s := jsonscan.New(data)
//	if s.Enter('{') {
//		for name, more := s.Member(); more; name, more = s.Member() {
//			value := s.Value() // or Enter, for what is inside it
//		}
//	}
//	err := s.Finish()
type Scanner struct {
	data    []byte
	at      int
	depth   int
	entered bool // no comma comes before the next member or element
	err     error
}

// New returns a scanner at the start of a document.
func New(data []byte) Scanner { return Scanner{data: data} }

// Finish returns the first error, or one for whatever follows the document. It reads on after "the message".
func (s *Scanner) Finish() error {
	if s.Peek(); s.at < len(s.data) {
		s.unexpected()
	}
	return s.err
}

func (s *Scanner) fail(err error) {
	if s.at = len(s.data); s.err == nil {
		s.err = err
	}
}

func (s *Scanner) unexpected() {
	switch {
	case s.err != nil:
	case s.at >= len(s.data):
		s.fail(errShort)
	case !utf8.Valid(s.data):
		s.fail(errEncoding)
	default:
		r, _ := utf8.DecodeRune(s.data[s.at:])
		s.fail(fmt.Errorf("is not JSON: unexpected %q at byte %d", r, s.at+1))
	}
}

// Peek returns the first byte of what comes next, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// Enter steps into the next value if it starts with that bracket.
func (s *Scanner) Enter(bracket byte) bool {
	if s.Peek() != bracket {
		return false
	}
	s.at, s.depth, s.entered = s.at+1, s.depth+1, true
	if s.depth > MaxDepth {
		s.fail(errDepth)
	}
	return true
}

// more passes the comma before a container's next entry, or leaves the container.
func (s *Scanner) more(closing byte) bool {
	c, first := s.Peek(), s.entered
	switch s.entered = false; {
	case c == closing:
		s.at, s.depth = s.at+1, s.depth-1
	case first:
		return s.err == nil
	case c == ',':
		s.at++
		return true
	default:
		s.unexpected()
	}
	return false
}

// Element reports whether the entered array has another element, which the caller must then pass.
func (s *Scanner) Element() bool { return s.more(']') }

// Member returns the name of the entered object's next member, whose value the caller must then pass.
func (s *Scanner) Member() (name []byte, more bool) {
	if !s.more('}') {
		return nil, false
	}
	if s.Peek() != '"' {
		s.unexpected()
		return nil, false
	}
	start := s.at
	end := plainEnd(s.data, start+1)
	if end+1 < len(s.data) && string(s.data[end:end+2]) == `":` { // the usual name
		s.at = end + 2
		return s.data[start+1 : end], true
	}
	escaped := s.passString(end)
	end = s.at
	if s.Peek() != ':' {
		s.unexpected()
		return nil, false
	}
	if s.at, name = s.at+1, s.data[start+1:end-1]; escaped {
		name, _ = unescape(nil, name) // a name that is not valid Unicode is nobody's
	}
	return name, true
}

// MemberIs is Member for a caller that can guess what comes next, such as `"total":`. If those are not the next
// member's very bytes, nothing is passed.
func (s *Scanner) MemberIs(guess []byte) bool {
	at := s.at
	if !s.entered {
		if !has(s.data, at, ',') {
			return false
		}
		at++
	}
	if len(s.data)-at < len(guess) || string(s.data[at:at+len(guess)]) != string(guess) {
		return false
	}
	s.at, s.entered = at+len(guess), false
	return true
}

// Value passes the next value and returns it.
func (s *Scanner) Value() (v Value) {
	c, start := s.Peek(), s.at
	switch c {
	case '"':
		end := plainEnd(s.data, start+1)
		if has(s.data, end, '"') {
			s.at = end + 1
			return Value{Raw: s.data[start : end+1 : end+1]}
		}
		v.escaped = s.passString(end)
	case '{':
		s.Enter('{')
		for s.passPlainMembers(); ; s.passPlainMembers() {
			if _, more := s.Member(); !more {
				break
			}
			s.Value()
		}
	case '[':
		for s.Enter('['); s.Element(); {
			s.Value()
		}
	case 't':
		s.passWord("true")
	case 'f':
		s.passWord("false")
	case 'n':
		s.passWord("null")
	default:
		s.passNumber()
	}
	if s.err != nil {
		return Value{}
	}
	v.Raw = s.data[start:s.at]
	return v
}

// Offset returns how many bytes have been passed.
func (s *Scanner) Offset() int { return s.at }

func (s *Scanner) passWord(word string) {
	for i := range len(word) {
		if !has(s.data, s.at+i, word[i]) {
			s.at += i
			s.unexpected()
			return
		}
	}
	s.at += len(word)
}

func (s *Scanner) passNumber() {
	data, at := s.data, s.at
	if has(data, at, '-') {
		at++
	}
	end := at + 1 // at is where the last run of digits starts
	if !has(data, at, '0') {
		end = digitsEnd(data, at)
	}
	if end > at && has(data, end, '.') {
		at = end + 1
		end = digitsEnd(data, at)
	}
	if end > at && (has(data, end, 'e') || has(data, end, 'E')) {
		if at = end + 1; has(data, at, '+') || has(data, at, '-') {
			at++
		}
		end = digitsEnd(data, at)
	}
	if s.at = end; end == at {
		s.unexpected()
	}
}
