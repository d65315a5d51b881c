// Package poll waits for conditions, so that no test sleeps and hopes.
package poll

import (
	"fmt"
	"testing"
	"time"
)

// Patience bounds every wait. It only tells a hang from a busy machine, and
// says nothing about speed.
const Patience = 2 * time.Minute

// Wait calls check until it returns nil, and gives its last error once Patience has run out.
func Wait(check func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still after %v: %w", Patience, err)
		}
		time.Sleep(pause)
	}
}

// Until is Wait for tests: it fails t if the condition called what never holds.
func Until(t testing.TB, what string, check func() error) {
	t.Helper()
	if err := Wait(check); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}
