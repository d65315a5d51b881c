package records

import (
	"bytes"
	"errors"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// Mark is a line of JSON Lines that says which topic the lines below it came from. Their members cannot tell: an order's
// delete and an item's look the same. It is JSON itself, so that it passes through jq and through a pipe.
type Mark string

// The marks of repair files.
const (
	OrdersMark   Mark = "the lines below are orders"
	ItemsMark    Mark = "the lines below are items"
	UpstreamMark Mark = "the lines below must be corrected upstream"
)

// ErrUpstream refuses the lines under UpstreamMark.
var ErrUpstream = errors.New("these dead letters are from a topic that has a --source, so they cannot be sent back from here: " +
	"correct them in the system that wrote them, and leave this file out")

const markMember = "ordertally"

// Line returns the mark as it stands in a file.
func (m Mark) Line() string {
	if m == "" {
		return ""
	}
	return `{"` + markMember + `":"` + string(m) + `"}`
}

// MarkOf returns the mark that a line is, or "".
func MarkOf(line []byte) Mark {
	s := jsonscan.New(trimLine(line))
	if !s.Enter('{') {
		return ""
	}
	if name, more := s.Member(); !more || string(name) != markMember {
		return ""
	}
	text, _ := s.Value().Text(nil)
	if _, more := s.Member(); more || s.Finish() != nil {
		return ""
	}
	return Mark(text)
}

func trimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

// check refuses a mark whose lines cannot be sent.
func (m Mark) check() error {
	switch m {
	case OrdersMark, ItemsMark:
		return nil
	case UpstreamMark:
		return ErrUpstream
	}
	return errors.New("this mark is not known: restore the line that `aggregator dead-letters --out` wrote")
}
