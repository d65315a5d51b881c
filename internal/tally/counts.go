package tally

import (
	"maps"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// Counts says what became of the input records, since the pipeline was created or reset.
type Counts struct {
	Orders   int64 `json:"orders"`   // messages read from the orders topic
	Items    int64 `json:"items"`    // messages read from the items topic
	Replaced int64 `json:"replaced"` // orders that took the place of an earlier version
	Deleted  int64 `json:"deleted"`  // orders taken out
	Stale    int64 `json:"stale"`    // records ignored for an old updatedAt
	Strays   int64 `json:"strays"`   // records forwarded to their home
	Dead     int64 `json:"dead"`     // messages written to the dead letters

	Unmatched int64 `json:"unmatched,omitempty"` // deletes of an order that was never seen
	Joined    int64 `json:"joined,omitempty"`    // messages read from the topics that only joins read
	Unread    int64 `json:"unread,omitempty"`    // records that count without their labels or amounts, which could not be read
	Undated   int64 `json:"undated,omitempty"`   // orders that count without their created time, which could not be read or had no zone
	Zoneless  int64 `json:"zoneless,omitempty"`  // messages with a time that was left to the pipeline's zone
}

// Add returns the sum of both counts.
func (c Counts) Add(d Counts) Counts {
	return Counts{
		c.Orders + d.Orders, c.Items + d.Items, c.Replaced + d.Replaced, c.Deleted + d.Deleted,
		c.Stale + d.Stale, c.Strays + d.Strays, c.Dead + d.Dead, c.Unmatched + d.Unmatched, c.Joined + d.Joined, c.Unread + d.Unread,
		c.Undated + d.Undated, c.Zoneless + d.Zoneless,
	}
}

// Since returns what was counted after d.
func (c Counts) Since(d Counts) Counts {
	return c.Add(Counts{
		-d.Orders, -d.Items, -d.Replaced, -d.Deleted, -d.Stale, -d.Strays, -d.Dead, -d.Unmatched, -d.Joined, -d.Unread,
		-d.Undated, -d.Zoneless,
	})
}

// Keys says how many keys each table has, by Table.Counted. A restore must arrive at the same numbers.
type Keys map[string]int64

// Add returns the sum of both, without the tables that are empty.
func (k Keys) Add(other Keys) Keys {
	sum := Keys{}
	maps.Copy(sum, k)
	for table, keys := range other {
		sum[table] += keys
	}
	maps.DeleteFunc(sum, func(_ string, keys int64) bool { return keys == 0 })
	return sum
}

// Equal takes a table that is not named for an empty one.
func (k Keys) Equal(other Keys) bool { return maps.Equal(k.Add(nil), other.Add(nil)) }

// Digest stands for the content of a shard's tables: the sum of DigestOf over all their keys.
type Digest uint64

// DigestOf returns one key's share of a digest.
func DigestOf(table TableID, key, value []byte) Digest {
	high, low := bits.Mul64(xxhash.Sum64(key)+uint64(table), xxhash.Sum64(value)|1)
	return Digest(high ^ low)
}

// CurrencyOrders says how many of the orders that count name each currency.
type CurrencyOrders map[string]int64

// Past mostCurrencies, the rest count together. No new one then has a count of its own until they have all gone, so an
// order always leaves the count that it went into.
const (
	mostCurrencies  = 32
	otherCurrencies = "(others)" // no currency is in lower case
)

func (c CurrencyOrders) add(currency string, orders int64) {
	if c[currency] == 0 && (len(c) >= mostCurrencies || c[otherCurrencies] > 0) {
		currency = otherCurrencies
	}
	if c[currency] += orders; c[currency] <= 0 {
		delete(c, currency)
	}
}
