package cell

import (
	"errors"
	"strings"
)

// ErrGarbled says what to do about text for which Garbled holds.
var ErrGarbled = errors.New("has bytes that are not valid text: name the file's encoding, such as --encoding gbk or --encoding windows-1252")

// IsAmount reports whether text is an amount under either decimal mark.
func IsAmount(text string) bool {
	if _, _, err := Amount(text, Point); err == nil {
		return true
	}
	_, _, err := Amount(text, Comma)
	return err == nil
}

// IsTime reports whether text is written like a date or a time, and not like an amount.
func IsTime(text string) bool {
	_, err := ParseStamp(text)
	return err == nil && !IsAmount(text)
}

// IsNegative reports whether an amount is written with a minus or in brackets.
func IsNegative(text string) bool { return strings.ContainsAny(text, "-(−–") }

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// HasDigit reports whether text has an ASCII digit.
func HasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
