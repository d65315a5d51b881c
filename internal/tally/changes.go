package tally

import (
	"iter"

	"github.com/ordertally/ordertally/internal/keysort"
)

// Changes is what a step must commit.
type Changes struct {
	Carried        // as it now stands, but that Keys says how many each table has gained
	Counts  Counts // to add; the caller counts the messages and the dead letters
	Digest  Digest // to add
	Rejects []Reject

	tables           [256]*Table // by id
	writes, forwards keysort.Buffer
}

// Message is a key and its value. A nil value deletes the key.
type Message = keysort.Pair

// Writes yields the changes to the shard's state. Each key begins with its table's Prefix, as it does in the changelog.
func (c *Changes) Writes() iter.Seq2[*Table, Message] {
	return func(yield func(*Table, Message) bool) {
		for id, m := range c.writes.All() {
			if !yield(c.tables[id], m) {
				return
			}
		}
	}
}

// Forwards yields the bundles for other shards, each with its home.
func (c *Changes) Forwards() iter.Seq2[int32, Message] { return c.forwards.All() }

func (c *Changes) reset() {
	c.writes.Reset()
	c.forwards.Reset()
	*c = Changes{writes: c.writes, forwards: c.forwards}
}
