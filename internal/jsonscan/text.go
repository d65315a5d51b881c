package jsonscan

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Value is a value of a document. The zero value stands for one that is absent.
type Value struct {
	Raw     []byte // as it is written
	escaped bool
}

// Null reports whether the value is absent or null.
func (v Value) Null() bool { return len(v.Raw) == 0 || v.Raw[0] == 'n' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return len(v.Raw) > 0 && v.Raw[0] == '"' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return len(v.Raw) > 0 && v.Raw[0] == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return len(v.Raw) > 0 && v.Raw[0] == '[' }

// IsInteger reports whether the value is a number with no point and no exponent.
func (v Value) IsInteger() bool {
	return len(v.Raw) > 0 && (v.Raw[0] == '-' || v.Raw[0]-'0' <= 9) && digitsEnd(v.Raw, 1) == len(v.Raw)
}

// Text returns a string's content, using the room in scratch if it has escapes, and any other value as it is written.
// It fails on half a surrogate pair: to put U+FFFD in its place would merge different ids.
func (v Value) Text(scratch []byte) (text []byte, ok bool) {
	switch {
	case !v.IsString():
		return v.Raw, true
	case !v.escaped:
		return v.Raw[1 : len(v.Raw)-1], true
	}
	return unescape(scratch[len(scratch):], v.Raw[1:len(v.Raw)-1])
}

// Unescaped is Text for the usual value, a string with no escapes. It is small enough to be inlined.
func (v Value) Unescaped() (text []byte, ok bool) {
	if len(v.Raw) < 2 || v.Raw[0] != '"' || v.escaped {
		return nil, false
	}
	return v.Raw[1 : len(v.Raw)-1], true
}

// Members yields the members of an object, and nothing for any other value.
func (v Value) Members(yield func(name []byte, value Value) bool) {
	if s := New(v.Raw); s.Enter('{') {
		for name, more := s.Member(); more && yield(name, s.Value()); name, more = s.Member() {
		}
	}
}

// Member returns an object's member of that name, or the zero value.
func (v Value) Member(wanted string) Value {
	for name, value := range v.Members {
		if string(name) == wanted {
			return value
		}
	}
	return Value{}
}

// Elements yields the elements of an array, and nothing for any other value.
func (v Value) Elements(yield func(Value) bool) {
	if s := New(v.Raw); s.Enter('[') {
		for s.Element() && yield(s.Value()) {
		}
	}
}

// String returns what Text does, or "" where that fails.
func (v Value) String() string {
	text, _ := v.Text(nil)
	return string(text)
}

// Parse checks a whole document.
func Parse(data []byte) (Value, error) {
	s := New(data)
	return s.Value(), s.Finish()
}

var (
	escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

	// hexDigits holds each digit's value, and -1 for the other bytes.
	hexDigits = func() (digits [256]rune) {
		for c := range digits {
			digits[c] = rune(strings.IndexRune("0123456789abcdef", unicode.ToLower(rune(c))))
		}
		return digits
	}()
)

// codeUnit reads the \uXXXX that text starts with, or returns a negative number.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return hexDigits[text[2]]<<12 | hexDigits[text[3]]<<8 | hexDigits[text[4]]<<4 | hexDigits[text[5]]
}

// passString passes the rest of a string, from a place up to which it is plain.
func (s *Scanner) passString(at int) (escaped bool) {
	for data := s.data; at < len(data); {
		switch c := data[at]; {
		case c == '"':
			s.at = at + 1
			return escaped
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRune(data[at:])
			if at += size; size == 1 {
				s.fail(errEncoding)
				return false
			}
		case c >= ' ' && c != '\\':
			at = plainEnd(data, at)
		case codeUnit(data[at:]) >= 0:
			escaped, at = true, at+6
		case c == '\\' && at+1 < len(data) && escapes[data[at+1]] != 0:
			escaped, at = true, at+2
		default:
			s.at = at
			s.unexpected()
			return false
		}
	}
	s.fail(errShort)
	return false
}

// unescape takes the content of a string that has been scanned.
func unescape(dst, text []byte) ([]byte, bool) {
	for len(text) > 0 {
		switch {
		case text[0] != '\\':
			dst, text = append(dst, text[0]), text[1:]
		case text[1] != 'u':
			dst, text = append(dst, escapes[text[1]]), text[2:]
		default:
			r := codeUnit(text)
			if text = text[6:]; utf16.IsSurrogate(r) {
				if r = utf16.DecodeRune(r, codeUnit(text)); r == utf8.RuneError {
					return nil, false
				}
				text = text[6:]
			}
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst, true
}
