//go:build failpoints && linux

package chaos

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// A reset would hide whatever went wrong before it, so each begins with a check.
func resetFaults() []fault {
	return []fault{
		{"Reset", func(r *round) {
			r.verify()
			r.pause(300)
			r.reset()
		}},
		{"Reset, with an aggregator frozen across it", (*round).resetPastZombie},
	}
}

// reset stops the members, resets the pipeline and starts them again, as the advice says.
func (r *round) reset() {
	r.rewind()
	for _, m := range r.members {
		r.end(m)
	}
	poll.Until(r.t, "the reset", func() error {
		reset := r.aggregator("reset", "--yes")
		if must(reset.Wait()) == 0 {
			return nil
		} else if !strings.Contains(reset.Stderr(), "live members") {
			r.t.Fatalf("the reset failed: %s", lastLine(reset))
		}
		return errors.New(reset.Stderr())
	})
	r.firstLetter, r.letterLosses = r.Ends(r.prefix + ".dead-letters")[0], nil
	r.watch()
	r.start(0)
	r.start(1)
}

func (r *round) resetPastZombie() {
	r.verify()
	// One that froze with the folder's lock would only keep the new files waiting.
	lock, zombie := flock.New(r.path("out/.ordertally.lock")), r.members[0]
	r.pause(300)
	must(0, lock.Lock())
	zombie.Freeze()
	must(0, lock.Unlock())
	r.members[0] = r.members[1]
	r.reset()
	r.recover()
	r.verify()
	zombie.Thaw()
	if said := lastLine(zombie.Expect(1)); !strings.Contains(said, "has been reset") {
		r.t.Errorf("the aggregator that slept through a reset says %q", said)
	}
}

// testKilledReset kills a reset at each of its steps. Nothing may start until it has been run again.
func testKilledReset(t *testing.T, c *cluster) {
	r := newRound(t, c, 1, 4, withItems)
	r.Producer().Send(r.prefix+".orders", []witness.Message{{Value: []byte(`{"orderId":1,"total":"2.5","address":"a"}`)}})
	want := oracle.New()
	want.AddOrders(oracle.Order{ID: "1", Total: "2.5", Address: "a"})
	for _, step := range []string{"reset-begun", "reset-deleted"} {
		r.aggregator("--until-caught-up").Expect(0)
		must(0, os.WriteFile(r.path("failpoint"), []byte("kill "+step), 0o600))
		r.aggregator("reset", "--yes").Expect(-1)
		if said := r.aggregator("--until-caught-up").Expect(1).Stderr(); !strings.Contains(said, "aggregator reset --yes") {
			t.Errorf("after a kill at %s the aggregator says %q", step, said)
		}
		r.aggregator("reset", "--yes").Expect(0)
		r.aggregator("--until-caught-up").Expect(0)
		if err := oracle.Diff(r.Results(r.prefix), want.Results()); err != nil {
			t.Errorf("WRONG: %v", err)
		}
	}
}
