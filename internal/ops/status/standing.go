package status

import (
	"slices"
	"time"
)

// renewAfter is how often a stored Standing is written again though only its time has changed.
const renewAfter = time.Minute

// Standing is what a reader needs to tell whether results are whole and current. The status, the page, the manifest
// and the status table in PostgreSQL all show this one value.
type Standing struct {
	// CatchingUp says that the results are being rebuilt. Files and tables keep their last whole contents meanwhile.
	CatchingUp bool `json:"catchingUp"`
	// Stopped says that no aggregator runs, or that none works on some shard.
	Stopped bool `json:"stopped"`
	// WholeUpTo is a time such that all input sent before it is in the results. It is zero if none is known.
	WholeUpTo time.Time `json:"wholeUpTo,omitzero"`
	// OpenDeadLetters is nil if they have not been counted.
	OpenDeadLetters *int     `json:"openDeadLetters,omitempty"`
	Warnings        []string `json:"warnings"`
}

// Outdates reports whether s is worth writing in the place of a stored one, which may be nil.
func (s Standing) Outdates(stored *Standing) bool {
	if stored == nil {
		return true
	}
	letters := func(s *Standing) int {
		if s.OpenDeadLetters == nil {
			return -1
		}
		return *s.OpenDeadLetters
	}
	same := s.CatchingUp == stored.CatchingUp && s.Stopped == stored.Stopped && letters(&s) == letters(stored)
	return !same || !slices.Equal(s.Warnings, stored.Warnings) || s.WholeUpTo.Sub(stored.WholeUpTo) >= renewAfter
}

// After returns s with the time of an earlier standing of the same results, if that is the later time.
func (s Standing) After(earlier *Standing) *Standing {
	if earlier != nil && earlier.WholeUpTo.After(s.WholeUpTo) {
		s.WholeUpTo = earlier.WholeUpTo
	}
	return &s
}
