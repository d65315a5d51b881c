package tally_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// memory is a shard's state.
type memory map[tally.TableID]map[string][]byte

func (m memory) Get(table tally.TableID, key []byte) ([]byte, error) {
	return m[table][string(key)], nil
}

func (m memory) Scan(table tally.TableID, from []byte, visit func(key, value []byte) bool) error {
	for _, key := range slices.Sorted(maps.Keys(m[table])) {
		if key >= string(from) && !visit([]byte(key), m[table][key]) {
			break
		}
	}
	return nil
}

const orders, items, shuffle = source.OrdersInput, source.ItemsInput, 2

type queued struct {
	tally.Message
	partition int32
}

// model is a pipeline whose topics are slices and whose shards step in a random order, by random amounts.
type model struct {
	t       *testing.T
	random  *rand.Rand
	tables  []*tally.Table
	plan    tally.Plan
	reader  *source.Reader
	fold    tally.Fold
	states  []memory
	carried []tally.Carried
	queues  [][3][]queued // by shard and topic

	digest  tally.Digest
	counts  tally.Counts
	rejects []tally.Reject
	written int // bytes of state
}

func newModel(t *testing.T, seed uint64, shards int, features pipeline.Features) *model {
	rules, err := source.RulesOf(features, plain.RegistryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	m := &model{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), plan: rules.Plan, reader: source.NewReader(rules),
		queues: make([][3][]queued, shards), carried: make([]tally.Carried, shards),
	}
	m.tables, _ = features.Tables() // RulesOf has checked them
	for range shards {
		state := memory{}
		for _, table := range m.tables {
			state[table.ID] = map[string][]byte{}
		}
		m.states = append(m.states, state)
	}
	return m
}

func withSource(file string) pipeline.Features {
	return pipeline.Features{Source: pipeline.Source{Text: file}}
}

func (m *model) send(topic int, partition int32, key, value []byte) {
	queue := &m.queues[int(partition)%len(m.queues)][topic]
	*queue = append(*queue, queued{tally.Message{Key: bytes.Clone(key), Value: bytes.Clone(value)}, partition})
}

func (m *model) drain() {
	for idle := 0; idle < 20*len(m.states); idle++ {
		if m.step(m.random.IntN(len(m.states))) {
			idle = 0
		}
	}
}

func (m *model) take(topic int, q queued) error {
	if topic == shuffle {
		return m.fold.Shuffled(q.Key, q.Value)
	}
	rows, err := m.reader.Rows(m.t.Context(), &tally.Origin{Input: topic, Partition: q.partition, Key: q.Key, Value: q.Value}, time.Time{})
	for i := range rows {
		m.fold.Add(&rows[i])
	}
	return err
}

func (m *model) config(shard int) tally.Config {
	return tally.Config{Shard: int32(shard), Shards: int32(len(m.states)), Plan: m.plan, Carried: m.carried[shard]}
}

func (m *model) step(shard int) (busy bool) {
	m.fold.Reset(m.config(shard))
	for _, topic := range m.random.Perm(3) {
		queue := m.queues[shard][topic]
		busy = busy || len(queue) > 0
		n := min(len(queue), m.random.IntN(1<<m.random.IntN(9)+1))
		for _, message := range queue[:n] {
			if err := m.take(topic, message); err != nil {
				m.t.Fatalf("%s was refused: %v", message.Value, err)
			}
		}
		m.queues[shard][topic] = queue[n:]
	}
	changes, err := m.fold.Finish(m.states[shard])
	if err != nil {
		m.t.Fatal(err)
	}
	for table, w := range changes.Writes() {
		key := w.Key[len(table.Prefix):]
		if err := table.Check(key, w.Value); err != nil {
			m.t.Fatalf("a restore would refuse %q: %v", w.Value, err)
		}
		if delete(m.states[shard][table.ID], string(key)); w.Value != nil {
			m.states[shard][table.ID][string(key)] = bytes.Clone(w.Value)
		}
		m.written += len(w.Key) + len(w.Value)
	}
	for home, w := range changes.Forwards() {
		m.send(shuffle, home, w.Key, w.Value)
	}
	m.counts, m.rejects = m.counts.Add(changes.Counts), append(m.rejects, changes.Rejects...)
	m.carried[shard], m.digest = m.carried[shard].After(changes), m.digest+changes.Digest
	return busy
}

func (m *model) relays() (relays []tally.Relay) {
	for _, carried := range m.carried {
		relays = append(relays, carried.Relay)
	}
	return relays
}

func rowsOf[Row any](m *model, table *tally.Table) map[string]Row {
	rows := map[string]Row{}
	for _, state := range m.states {
		for key, value := range state[table.ID] {
			var row Row
			if err := json.Unmarshal(value, &row); err != nil {
				m.t.Fatal(err)
			}
			rows[key] = row
		}
	}
	return rows
}

// results steps until every queue is empty, and holds the state to what the checkpoints say of it.
func (m *model) results() oracle.Results {
	for m.drain(); slices.ContainsFunc(m.queues, func(q [3][]queued) bool { return len(q[0])+len(q[1])+len(q[2]) > 0 }); {
		m.drain()
	}
	digest := m.digest
	for shard, state := range m.states {
		if err := tally.Delivered(m.relays(), int32(shard), m.carried[shard].Relay); err != nil {
			m.t.Fatal(err)
		}
		for _, table := range m.tables {
			for key, value := range state[table.ID] {
				digest -= tally.DigestOf(table.ID, []byte(key), value)
			}
			if got, want := len(state[table.ID]), m.carried[shard].Keys[table.Counted]; int64(got) != want {
				m.t.Fatalf("shard %d has %d %s, its checkpoint says %d", shard, got, table.Counted, want)
			}
		}
	}
	if digest != 0 {
		m.t.Fatal("the steps' digests do not add up to the state's")
	}
	return oracle.Results{
		MaxCosts: rowsOf[oracle.MaxCost](m, tally.MaxCost), Totals: rowsOf[oracle.Total](m, tally.AddressTotals), Days: rowsOf[oracle.Day](m, tally.DailyTotals),
	}
}
