//go:build failpoints && linux

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

const sessionTimeout = 3 * time.Second

// fault does some harm. It returns once the harm is over, with every member running again.
type fault struct {
	name   string
	inject func(*round)
}

// round is one pipeline's life: load, faults, and then the checks.
type round struct {
	*binaries.Shell
	*witness.Witness
	t       *testing.T
	cluster *cluster
	random  *rand.Rand
	prefix  string
	shards  int
	tallies []ownTally

	members [2]*binaries.Command
	load    *load
	watcher *watcher
	unwatch func()
	tasks   *errgroup.Group
	running context.Context // ends after the last fault
	failed  context.Context // ends, with the cause, when the load or a watcher fails

	outage  time.Duration // a recovery that a fault has waited for itself
	advised bool          // the aggregators have stopped at the current fault, and their advice was followed
	meeting chan<- visit  // with the rounds that share its power cuts
	history
}

func newRound(t *testing.T, c *cluster, seed uint64, shards int, form shape) *round {
	r := &round{
		Shell: binaries.NewShell(t), Witness: witness.New(t, c.addrs...), t: t, cluster: c,
		random: rand.New(rand.NewPCG(seed, 0)), prefix: testbroker.Prefix(), shards: shards, failed: t.Context(), unwatch: func() {},
	}
	r.load = &load{
		addrs: c.addrs, prefix: r.prefix, shards: shards, shape: form, random: rand.New(rand.NewPCG(seed, 1)), journal: journal{},
		sending: gate{turn: make(chan struct{}, 1)}, aborting: gate{turn: make(chan struct{}, 1)},
	}
	r.load.partitions.Store(int32(shards))
	r.lostOrders = make([]int64, shards)
	args := []string{"--until-caught-up", "--state", "first", "--partitions", strconv.Itoa(shards), "--daily", workload.DayZone}
	declare := func(flag, text string) {
		must(0, os.WriteFile(r.path(flag+".yaml"), []byte(text), 0o600))
		args = append(args, "--"+flag, flag+".yaml")
	}
	switch form {
	case withItems:
	case withRows:
		declare("source", workload.RowsSource)
	case withJoins:
		for _, kind := range joinedLogs {
			r.CreateTopic(r.prefix+"."+kind, shards, nil)
		}
		declare("source", strings.ReplaceAll(joinsSource, "PREFIX", r.prefix))
		r.tallies = shopTallies
		declare("tallies", talliesFile(r.tallies))
	default:
		t.Fatalf("CHAOS_LOAD is %q, not items, rows or joins", form)
	}
	r.aggregator(args...).Expect(0)
	return r
}

func (r *round) aggregator(args ...string) *binaries.Command {
	return r.Start("aggregator", append(args, "--brokers", strings.Join(r.cluster.addrs, ","), "--prefix", r.prefix, "--log-level", "info")...)
}

func (r *round) member(state string) *binaries.Command {
	return r.aggregator("--state", state, "--out", "out", "--session-timeout", sessionTimeout.String(), "--commit-interval", "200ms")
}

func (r *round) state(member int) string { return r.path(fmt.Sprint("state-", member)) }
func (r *round) path(name string) string { return filepath.Join(r.Dir, name) }
func (r *round) start(member int)        { r.members[member] = r.member(r.state(member)) }

func (r *round) await(what string, done func() bool) {
	r.t.Helper()
	poll.Until(r.t, what, func() error {
		if r.failed.Err() != nil {
			r.t.Fatal(context.Cause(r.failed))
		}
		if !done() {
			return errors.New("not yet")
		}
		return nil
	})
}

// recover waits until orders sent from now on have reached the results through every shard.
func (r *round) recover() time.Duration {
	began := time.Now()
	r.mustGoOn(r.recoverOrStop())
	return time.Since(began)
}

func (r *round) recoverOrStop() (stopped *binaries.Command) {
	orders := r.load.ticks.Load() + 2
	r.await("every shard to work again", func() bool {
		stopped = r.stopped()
		return stopped != nil || r.watcher.reached(orders, r.lostOrders)
	})
	return stopped
}

// stopped returns a member that has ended, if one has.
func (r *round) stopped() *binaries.Command {
	if i := slices.IndexFunc(r.members[:], (*binaries.Command).Exited); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *round) mustGoOn(stopped *binaries.Command) {
	if r.t.Helper(); stopped != nil {
		r.t.Fatalf("an aggregator has stopped: %s", lastLine(stopped))
	}
}

func lastLine(c *binaries.Command) string {
	said := strings.TrimSpace(c.Stderr())
	return said[strings.LastIndexByte(said, '\n')+1:]
}

func (r *round) run(faults []fault) {
	r.tasks, r.failed = errgroup.WithContext(r.t.Context())
	ctx := r.failed
	stop, end := context.WithCancel(ctx)
	r.running = stop
	r.t.Cleanup(func() { _ = r.tasks.Wait() }) // after a failure that has been reported
	r.tasks.Go(func() error { return r.load.run(ctx, stop) })
	r.tasks.Go(func() error { r.load.abort(ctx, stop); return nil })
	r.tasks.Go(func() error { return watchFiles(stop, r.path("out"), &r.rewound) })
	r.watch()
	r.start(0)
	r.start(1)
	r.recover()

	// A third of the faults are followed at once by the next, so that their effects overlap.
	var outcomes []outcome
	timed := 0
	for i, f := range faults {
		r.t.Log(time.Now().Format(time.TimeOnly), f.name)
		f.inject(r)
		outcomes, r.advised = append(outcomes, outcome{name: f.name, advised: r.advised}), false
		if i < len(faults)-1 && r.random.IntN(3) == 0 {
			continue
		}
		for took := max(r.recover(), r.outage); timed < len(outcomes); timed++ {
			outcomes[timed].took = took
		}
		if r.outage = 0; r.rewound.Load() {
			r.verify()
		}
	}

	end()
	if err := r.tasks.Wait(); err != nil {
		r.t.Fatal(err)
	}
	r.failed = r.t.Context()
	r.awaitIdle()
	for _, m := range r.members {
		m.Terminate().Expect(0)
	}
	if r.check(); !r.t.Failed() {
		record(outcomes)
	}
}

func (r *round) awaitIdle() {
	r.await("the lag to reach 0", func() bool { return r.status().Lag == 0 })
}

type status struct {
	Lag    int64
	Counts struct{ Orders, Items, Joined int }
}

func (r *round) status() (s status) {
	must(0, json.Unmarshal([]byte(r.aggregator("status", "--json").Expect(0).Stdout()), &s))
	return s
}
