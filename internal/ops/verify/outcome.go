package verify

import (
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/tally"
)

// outcome is what some events come to.
type outcome struct {
	event
	events  []event
	certain bool // in whatever order the partitions are read
}

func (o outcome) moving() bool {
	return slices.ContainsFunc(o.events, func(e event) bool { return e.late })
}

func scattered(events []event) bool {
	return slices.ContainsFunc(events, func(e event) bool { return !e.saved && e.partition != events[len(events)-1].partition })
}

// latest returns the version of an order, or of a row, that counts.
func latest(events []event) outcome {
	last, tangled := event{Row: tally.Row{Deleted: true}, partition: -1}, false
	var newest time.Time
	latestIn := map[int32]time.Time{}
	for _, e := range events {
		stale := !e.UpdatedAt.IsZero() && !newest.IsZero() && e.UpdatedAt.Before(newest)
		// A log's own order may go against the times, and then another partition's record has no one place in it.
		tangled = tangled || e.UpdatedAt.IsZero() || e.incomplete() || e.Logged && e.UpdatedAt.Before(latestIn[e.partition])
		if e.Logged {
			latestIn[e.partition] = e.UpdatedAt
		}
		if stale && (!e.Logged || e.partition != last.partition) || e.incomplete() && last.Deleted {
			continue
		}
		if e.saved && !e.Logged {
			e.partition = -1
		}
		if last = e.completed(last); !stale && !e.UpdatedAt.IsZero() {
			newest = e.UpdatedAt
		}
	}
	return outcome{last, events, !scattered(events) || !slices.ContainsFunc(events, func(e event) bool {
		return (tangled || e.UpdatedAt.Equal(newest)) && !e.same(last)
	})}
}

// accumulated returns the items that no later record has forgotten or replaced.
func accumulated(events []event) (items []outcome) {
	var newest time.Time
	certain := true
	for _, e := range events {
		timed := !e.UpdatedAt.IsZero()
		certain = certain && !e.Deleted && !e.Replaces && timed != events[0].UpdatedAt.IsZero()
		if timed && !newest.IsZero() && e.UpdatedAt.Before(newest) {
			continue
		}
		if e.Deleted || e.Replaces || timed && !e.UpdatedAt.Equal(newest) {
			items = nil
		}
		if items = append(items, outcome{event: e, certain: true}); timed {
			newest = e.UpdatedAt
		}
	}
	items[0].events, items[0].certain = events, certain || !scattered(events) // the first speaks for them all
	return items
}
