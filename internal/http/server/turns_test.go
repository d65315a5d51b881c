package server

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
)

func TestABacklogHoldsUpNoNewcomer(t *testing.T) {
	// A request's name starts with its client.
	for arrivals, want := range map[string]string{
		"a1 a2 a3 a4":       "a4 a3 a2 a1",
		"a1 b1 a2 a3 c1 a4": "a4 c1 b1 a3 a2 a1",
	} {
		synctest.Test(t, func(t *testing.T) {
			turns := NewTurns(1)
			var served []string
			_ = turns.Take(t.Context()) // it is free
			for name := range strings.FieldsSeq(arrivals) {
				go func() {
					if turns.Take(context.WithValue(t.Context(), clientKey{}, name[:1])) == nil {
						served = append(served, name)
						turns.Release()
					}
				}()
				synctest.Wait()
			}
			turns.Release()
			synctest.Wait()
			if got := strings.Join(served, " "); got != want {
				t.Errorf("%s were served as %s, want %s", arrivals, got, want)
			}
		})
	}
}

func TestARequestThatGivesUpLosesNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns(1)
		_ = turns.Take(t.Context()) // it is free
		if err := turns.Take(t.Context()); !errors.Is(err, ErrBusy) {
			t.Errorf("got %v", err)
		}
		for range 100 {
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				if turns.Take(ctx) == nil {
					turns.Release()
				}
			}()
			synctest.Wait()
			cancel()
			turns.Release()
			if err := turns.Take(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	})
}
