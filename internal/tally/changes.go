package tally

import "iter"

// Changes is what a step must commit.
type Changes struct {
	Counts         Counts         // to add; the caller counts the messages and the dead letters
	Keys           Keys           // to add
	Digest         Digest         // to add
	Relay          Relay          // as it now stands
	Currencies     []string       // that records named, in the first format
	CurrencyOrders CurrencyOrders // as they now stand
	OwnLines       bool           // an order has gained lines of its own
	Rejects        []Reject

	writes, forwards messages
}

// Message is a key and its value. A nil value deletes the key.
type Message struct{ Key, Value []byte }

// Writes yields the changes to the shard's state.
func (c *Changes) Writes() iter.Seq2[*Table, Message] {
	return func(yield func(*Table, Message) bool) {
		c.writes.all(func(to int32, m Message) bool { return yield(Tables[to-1], m) })
	}
}

// Forwards yields the messages for other shards, each with its home.
func (c *Changes) Forwards() iter.Seq2[int32, Message] { return c.forwards.all }

func (c *Changes) reset() {
	*c = Changes{writes: c.writes.emptied(), forwards: c.forwards.emptied()}
}

// messages packs many messages into memory that the garbage collector need not look into.
type messages struct {
	data  []byte
	heads []head
}

// head says where a message goes, and where its key and then its value lie in the data.
type head struct{ to, start, split, end int32 }

func (m *messages) emptied() messages { return messages{m.data[:0], m.heads[:0]} }

func pack[K string | []byte](m *messages, to int32, key K, value []byte) {
	start := len(m.data)
	m.data = append(append(m.data, key...), value...)
	m.heads = append(m.heads, head{to, int32(start), int32(start + len(key)), int32(len(m.data))})
}

func (m *messages) key(place int32) []byte { return m.data[m.heads[place].start:m.heads[place].split] }

func (m *messages) all(yield func(int32, Message) bool) {
	for _, h := range m.heads {
		message := Message{Key: m.data[h.start:h.split]}
		if h.end > h.split {
			message.Value = m.data[h.split:h.end]
		}
		if !yield(h.to, message) {
			return
		}
	}
}
