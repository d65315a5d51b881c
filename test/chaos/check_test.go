//go:build failpoints && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/cases"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// journal says what each message of the load means.
type journal map[message]entry

type message struct{ topic, key, value string }

type entry struct {
	tick  int64
	apply func(*oracle.Oracle) // nil for a bad message
}

// spans are ranges of ticks, each with both its ends.
type spans [][2]int64

func (s spans) hold(tick int64) bool {
	return slices.ContainsFunc(s, func(span [2]int64) bool { return span[0] <= tick && tick <= span[1] })
}

// history is all that the checks allow for resets and losses.
type history struct {
	rewound      atomic.Bool // there has been one, and the files have yet to be seen exact
	verified     int64       // the first tick after the last check
	inputLosses  spans       // what was sent then may be gone
	letterLosses spans       // what was sent then may have no dead letter, or several
	firstLetter  int64       // the offset of the first dead letter since the last reset
	lostOrders   []int64     // of each insert-only address
}

// rewind lets the results go back, until they are next seen exact.
func (r *round) rewind() {
	r.rewound.Store(true)
	r.unwatch()
}

// expected is what follows from the input that Kafka holds.
type expected struct {
	results               oracle.Results
	tallies               cases.Results
	bad                   map[message]int
	orders, items, joined int
}

// expect needs the load at rest.
func (r *round) expect() expected {
	orders, items := r.Read(r.prefix+".orders"), r.Read(r.prefix+".items")
	want, all, held := expected{bad: map[message]int{}, orders: len(orders), items: len(items)}, oracle.New(), map[message]bool{}
	all.Zone = must(time.LoadLocation(workload.DayZone))
	var joined, good []*kgo.Record
	for _, topic := range r.joinedTopics() {
		joined = append(joined, r.Read(topic)...)
	}
	want.joined = len(joined)
	for _, record := range slices.Concat(orders, items, joined) {
		m := message{record.Topic, string(record.Key), string(record.Value)}
		switch e, sent := r.load.journal[m]; {
		case !sent:
			r.t.Fatalf("WRONG: the input holds %q, which was not sent", m)
		case e.apply == nil:
			want.bad[m]++
		default:
			e.apply(all)
			good = append(good, record)
		}
		held[m] = true
	}
	for m, e := range r.load.journal {
		if !held[m] && !r.inputLosses.hold(e.tick) {
			r.t.Fatalf("WRONG: %q was acknowledged, and the input lacks it", m)
		}
	}
	if r.load.shape == withJoins {
		orders := naiveJoin(r.prefix, good)
		want.results, want.tallies = joinedResults(all, orders), naiveTallies(r.tallies, orders, all)
	} else {
		want.results = all.Results()
	}
	for shard := range r.lostOrders {
		r.lostOrders[shard] = r.load.ticks.Load() - want.results.Totals[fmt.Sprint(rising, shard)].Orders
	}
	return want
}

// compare never waits for a transaction, since after a loss nothing may be left to end it.
func (r *round) compare(want expected) error {
	files, err := readFiles(r.path("out"))
	if err = errors.Join(err, oracle.Diff(files, want.results.InRows())); err != nil {
		return fmt.Errorf("the result files: %w", err)
	}
	if err := r.stable(writtenLogs...); err != nil {
		return err
	}
	if err := oracle.Diff(r.DailyResults(r.prefix), want.results); err != nil {
		return fmt.Errorf("the result topics: %w", err)
	}
	if err := r.compareTallies(want.tallies); err != nil {
		return err
	}
	// The fold would hide a message that was read twice.
	if counts := r.status().Counts; counts.Orders != want.orders || counts.Items != want.items || counts.Joined != want.joined {
		return fmt.Errorf("the shards read %+v, but the topics hold %d orders, %d items and %d joined rows", counts, want.orders, want.items, want.joined)
	}
	letters := map[message]int{}
	for _, letter := range r.Read(r.prefix + ".dead-letters") {
		if letter.Offset >= r.firstLetter {
			letters[message{r.prefix + ".orders", string(letter.Key), string(letter.Value)}]++
		}
	}
	for _, counts := range []map[message]int{letters, want.bad} {
		for m := range counts {
			if e, sent := r.load.journal[m]; letters[m] != want.bad[m] && (!sent || e.apply != nil || !r.letterLosses.hold(e.tick)) {
				return fmt.Errorf("%q has %d dead letters, not %d", m, letters[m], want.bad[m])
			}
		}
	}
	return nil
}

// stable fails if a partition has an open transaction, whether or not a coordinator knows of it.
func (r *round) stable(kinds ...string) (open error) {
	r.Admin("the stable offsets", func(ctx context.Context, admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, r.topics(kinds...)...)
		stable, stableErr := admin.ListCommittedOffsets(ctx, r.topics(kinds...)...)
		open = nil
		ends.Each(func(end kadm.ListedOffset) {
			if at := stable[end.Topic][end.Partition].Offset; at < end.Offset {
				open = fmt.Errorf("a transaction is open at offset %d of %s[%d]", at, end.Topic, end.Partition)
			}
		})
		return errors.Join(err, stableErr, ends.Error(), stable.Error())
	})
	return open
}

// topics takes the joined topics along with the items, and the tallies along with the daily totals, so that they meet the same faults.
func (r *round) topics(kinds ...string) (topics []string) {
	for _, kind := range kinds {
		if topics = append(topics, r.prefix+"."+kind); kind == "items" {
			topics = append(topics, r.joinedTopics()...)
		} else if kind == "daily-totals" {
			for _, d := range r.tallies {
				topics = append(topics, r.tallyTopic(d))
			}
		}
	}
	return topics
}

func (r *round) joinedTopics() []string {
	if r.load.shape != withJoins {
		return nil
	}
	return r.topics(joinedLogs...)
}

// verify holds the load until all is exact.
func (r *round) verify() { r.mustGoOn(r.verifyOrStop()) }

func (r *round) verifyOrStop() (stopped *binaries.Command) {
	r.load.sending.shut()
	defer r.load.sending.open()
	want := r.expect()
	if err := poll.Wait(func() error {
		if stopped = r.stopped(); stopped != nil || r.failed.Err() != nil {
			return nil
		}
		return r.compare(want)
	}); err != nil {
		r.t.Fatalf("WRONG: %v", err)
	}
	if r.failed.Err() != nil {
		r.t.Fatal(context.Cause(r.failed))
	}
	r.verified = r.load.ticks.Load()
	r.rewound.Store(stopped != nil)
	return stopped
}

// check comes after the members have ended.
func (r *round) check() {
	r.checkNothingOpen()
	want := r.expect()
	if err := r.compare(want); err != nil {
		r.t.Errorf("WRONG: %v", err)
	}
	r.t.Logf("checked %d orders, %d items, %d joined rows and %d dead letters", want.orders, want.items, want.joined, len(want.bad))
}

// checkNothingOpen looks before the broker would time a transaction out.
func (r *round) checkNothingOpen() {
	r.Admin("the transactions", func(ctx context.Context, admin *kadm.Client) error {
		open, err := admin.ListTransactions(ctx, nil, []string{"Ongoing"})
		for id := range open {
			if strings.HasPrefix(id, r.prefix+".") {
				r.t.Errorf("WRONG: %s has left a transaction open", id)
			}
		}
		return err
	})
}
