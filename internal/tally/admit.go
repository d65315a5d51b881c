package tally

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/money"
	"github.com/ordertally/ordertally/pkg/order"
)

// maxClockLead is how far updatedAt may be ahead of its message. One far in the future would freeze its order.
const maxClockLead = 24 * time.Hour

// Admission says which well-formed records a pipeline counts. The others are dead letters, and whoever can still tell
// their sender refuses them by the same rule.
type Admission struct {
	Currency string // the only one that records may name; blank for any
	keyed    bool   // the currency is part of some result's key

	Needs
}

// Needs says what a pipeline's own tallies need of its records. A need outlasts the tally, until a reset, so that all of
// a generation's input is read by one rule.
type Needs struct {
	// Lines says that every line is stored, so that an item must have a lineId.
	Lines bool `json:"lines,omitempty"`
	// Labels says that a record whose labels, amounts or quantity cannot be read is refused.
	Labels bool `json:"labels,omitempty"`
	// Calendar is as it was when the last tally by time was added.
	Calendar Calendar `json:"calendar,omitzero"`
}

// Calendar says how a pipeline reads times.
type Calendar struct {
	// Timed says that some result goes by time, so that an order whose created time cannot be read is refused.
	Timed bool `json:"timed,omitempty"`
	// Zone is that of the times that name none. It is blank if no result goes by time, or if they do in several zones.
	Zone string `json:"timezone,omitempty"`
}

// CalendarOf returns that of a pipeline with daily totals in a zone, or with none, and with some tallies of its own.
func CalendarOf(daily string, tallies []Declaration) (c Calendar) {
	if daily != "" {
		return Calendar{true, daily}
	}
	for _, d := range tallies {
		if d.Timed() && c.Timed && d.Zone != c.Zone {
			return Calendar{Timed: true}
		} else if d.Timed() {
			c = Calendar{true, d.Zone}
		}
	}
	return c
}

// Ambiguous reports whether a created time that names no zone could be in any of several.
func (c Calendar) Ambiguous() bool { return c.Timed && c.Zone == "" }

// AdmitCreated returns why an order is refused whose created time has been left out, or names no zone, if it is.
func (c Calendar) AdmitCreated(undated error, zoneless bool) error {
	if undated != nil && c.Timed {
		return fmt.Errorf("%w, and the pipeline has a result by time", undated)
	} else if zoneless && c.Ambiguous() {
		return errors.New("the created time names no zone, and the pipeline's tallies have several")
	}
	return nil
}

// admitUpdated never guesses at the zone of a time that decides which version counts.
func (c Calendar) admitUpdated(name string, zoneless bool) error {
	if zoneless && c.Zone == "" {
		return fmt.Errorf("%s names no zone, and the pipeline has none of its own: write it like 2020-02-21T08:30:00Z", name)
	}
	return nil
}

// With returns the needs, and those of some tallies.
func (n Needs) With(tallies ...Declaration) Needs {
	for _, d := range tallies {
		n.Lines = n.Lines || d.OfLines()
		n.Labels = n.Labels || d.OfLines() || len(d.OwnNames()) > 0
	}
	return n
}

// AdmitOrder is Admit for an order in the product's own JSON.
func (a Admission) AdmitOrder(o *order.Order, sent time.Time) error {
	if a.Labels && o.Unread() != nil {
		return o.Unread()
	}
	created, updated := o.Zoneless()
	if err := a.Calendar.AdmitCreated(o.Undated(), created); err != nil {
		return err
	} else if err := a.Calendar.admitUpdated("updatedAt", updated); err != nil {
		return err
	}
	return a.Admit(a.Resolve(o.Currency), o.UpdatedAt, sent)
}

// AdmitItem is Admit for an item in the product's own JSON.
func (a Admission) AdmitItem(it *order.Item, sent time.Time) error {
	if a.Labels && it.Unread() != nil {
		return it.Unread()
	} else if a.Lines && it.LineID == "" && !it.Deleted {
		return errors.New("lineId is missing: the pipeline tallies lines, and could not tell this item from one that is sent again")
	} else if err := a.Calendar.admitUpdated("orderUpdatedAt", it.Zoneless()); err != nil {
		return err
	}
	return a.Admit(a.Resolve(it.Currency), it.OrderUpdatedAt, sent)
}

// AdmissionOf returns the rule of a pipeline with those tables, and with that currency or none.
func AdmissionOf(currency string, tables []*Table, needs Needs) Admission {
	return Admission{currency, slices.ContainsFunc(tables, func(t *Table) bool { return t.Tally != nil && t.CurrencyColumn < t.KeyColumns }), needs}
}

// Admit returns why a record with that currency and updatedAt is refused, if it is. Each may be absent.
func (a Admission) Admit(currency string, updatedAt, sent time.Time) error {
	if !updatedAt.IsZero() && updatedAt.UnixMilli()-maxClockLead.Milliseconds() > sent.UnixMilli() {
		return fmt.Errorf("updatedAt %s is more than a day ahead of the message's timestamp", updatedAt.Format(time.RFC3339))
	}
	if currency != "" && a.Currency != "" && currency != a.Currency {
		return fmt.Errorf("currency %q is not the pipeline's, %s", currency, a.Currency)
	}
	if a.keyed && strings.Contains(currency, "|") {
		return fmt.Errorf("currency %q has a |, which parts the fields of a result's key", currency)
	}
	return nil
}

// Resolve returns the currency that a record counts in. A sign such as $ stands for the pipeline's currency if it fits.
func (a Admission) Resolve(currency string) string {
	if a.Currency != "" && currency != a.Currency && money.SignFits(currency, a.Currency) {
		return a.Currency
	}
	return currency
}
