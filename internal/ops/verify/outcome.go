package verify

import (
	"cmp"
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

// latest returns the version of an order that counts, where no database's log decides.
func latest(events []event) outcome {
	last, tangled := event{Row: tally.Row{Deleted: true}}, false
	var newest time.Time
	for _, e := range events {
		timed := !e.UpdatedAt.IsZero()
		tangled = tangled || !timed || e.incomplete()
		if timed && !newest.IsZero() && e.UpdatedAt.Before(newest) || e.incomplete() && last.Deleted {
			continue
		}
		if last = e.completed(last); timed {
			newest = e.UpdatedAt
		}
	}
	return outcome{last, events, !scattered(events) || !slices.ContainsFunc(events, func(e event) bool {
		return (tangled || e.UpdatedAt.Equal(newest)) && !e.same(last)
	})}
}

// accumulated returns the items that no later record has forgotten or replaced.
func accumulated(events []event, byLineID bool) (items []outcome) {
	var newest time.Time
	certain, places := true, map[string]int{}
	for _, e := range events {
		timed := !e.UpdatedAt.IsZero()
		certain = certain && !e.Deleted && !e.Replaces && timed != events[0].UpdatedAt.IsZero()
		if timed && !newest.IsZero() && e.UpdatedAt.Before(newest) {
			continue
		}
		if e.Deleted || e.Replaces || timed && !e.UpdatedAt.Equal(newest) {
			items = nil
			clear(places)
		}
		if id := string(e.Cells.Get(tally.LineID)); byLineID {
			if place, again := places[id]; again {
				certain, items[place].Deleted = certain && items[place].same(e), true
			}
			places[id] = len(items)
		}
		if items = append(items, outcome{event: e, certain: true}); timed {
			newest = e.UpdatedAt
		}
	}
	items[0].events, items[0].certain = events, certain || !scattered(events) // the first speaks for them all
	return items
}

// withoutStaleDeletes leaves out each delete of the items whose order's own delete has not taken effect. The outcome has no
// line, and says whether the order's versions leave that in doubt.
func withoutStaleDeletes(items, versions []event) ([]event, outcome) {
	var newest, deletedAt time.Time
	for _, e := range versions {
		if !e.UpdatedAt.IsZero() && e.UpdatedAt.Before(newest) {
			continue
		}
		if newest = cmp.Or(e.UpdatedAt, newest); e.Deleted {
			deletedAt = newest
		}
	}
	none := event{Row: tally.Row{Section: tally.Items, Deleted: true}, late: outcome{events: versions}.moving()}
	kept := slices.DeleteFunc(slices.Clone(items), func(e event) bool { return e.WithOrder && deletedAt.Before(e.UpdatedAt) })
	return kept, outcome{none, append(slices.Clone(items), none), !scattered(versions)}
}
