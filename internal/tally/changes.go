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

	// ByTableID is what EachWrite visits, as a store takes it.
	ByTableID keysort.Writes

	tables   [256]*Table // by id
	forwards keysort.Buffer
}

// Message is a key and its value. A nil value deletes the key.
type Message = keysort.Pair

// EachWrite visits the changes to the shard's state. A nil value deletes the key.
func (c *Changes) EachWrite(visit func(table *Table, key, value []byte)) {
	c.ByTableID.Each(func(id TableID, key, value []byte) { visit(c.tables[id], key, value) })
}

// Forwards yields the bundles for other shards, each with its home.
func (c *Changes) Forwards() iter.Seq2[int32, Message] { return c.forwards.All() }

func (c *Changes) reset() {
	c.ByTableID.Reset()
	c.forwards.Reset()
	*c = Changes{ByTableID: c.ByTableID, forwards: c.forwards}
}
