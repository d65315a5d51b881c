package tally

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/money"
)

// maxClockLead is how far updatedAt may be ahead of its message. One far in the future would freeze its order.
const maxClockLead = 24 * time.Hour

// Admission says which well-formed records a pipeline counts. The others are dead letters, and whoever can still tell
// their sender refuses them by the same rule.
type Admission struct {
	Currency string // the only one that records may name; blank for any
	keyed    bool   // the currency is part of some result's key
}

// AdmissionOf returns the rule of a pipeline with those tables, and with that currency or none.
func AdmissionOf(currency string, tables []*Table) Admission {
	return Admission{currency, slices.ContainsFunc(tables, func(t *Table) bool { return t.Tally != nil && t.CurrencyColumn < t.KeyColumns })}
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
