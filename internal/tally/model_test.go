package tally_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/inmemory"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

const orders, items = source.OrdersInput, source.ItemsInput

type queued struct {
	tally.Message
	partition int32
}

// model is a pipeline whose topics are slices and whose shards step in a random order, by random amounts.
type model struct {
	t        *testing.T
	random   *rand.Rand
	tables   []*tally.Table
	features pipeline.Features
	plan     tally.Plan
	plans    []tally.Plan // as each shard last saw it
	reader   *source.Reader
	fold     tally.Fold
	twin     tally.Fold // takes the same messages, and no shorter way
	states   []inmemory.State
	carried  []tally.Carried
	inputs   []string
	queues   [][][]queued // by shard and input, and then the shuffle topic
	budget   int

	strict  bool // no message may be a dead letter
	awaited []awaited
	stopped error

	digest             tally.Digest
	counts             tally.Counts
	rejects            []tally.Reject
	written, forwarded int // bytes
}

func newModel(t *testing.T, seed uint64, shards int, features pipeline.Features) *model {
	m := &model{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), budget: 1 << (8 + 4*(seed%4)),
		carried: make([]tally.Carried, shards), awaited: make([]awaited, shards), strict: true,
	}
	m.amend(features)
	for range shards {
		m.states, m.queues, m.plans = append(m.states, inmemory.State{}), append(m.queues, make([][]queued, m.shuffle()+1)), append(m.plans, m.plan)
	}
	return m
}

// amend changes the pipeline's settings. Each shard learns of that at a time of its own.
func (m *model) amend(features pipeline.Features) {
	spec, _ := source.Parse("source.yaml", []byte(features.Source.Text)) // nil if there is none
	names, _ := spec.Names(pipeline.Names{Prefix: "p"})
	rules, err := source.RulesOf(names, features, plain.RegistryOptions{})
	if err != nil {
		m.t.Fatal(err)
	}
	m.features, m.plan, m.reader, m.inputs = features, rules.Plan, source.NewReader(rules), rules.Topics
	m.tables, _ = features.Tables() // RulesOf has checked them
}

// adopt gives a shard the tallies that the pipeline has now, as taking it again does.
func (m *model) adopt(shard int) {
	carried, dropped := m.carried[shard].WithoutDropped(m.plan)
	m.carried[shard], m.digest, m.plans[shard] = carried, m.digest-dropped, m.plan
	maps.DeleteFunc(m.states[shard], func(id tally.TableID, _ map[string][]byte) bool {
		return id >= tally.FirstOwnID && m.features.Tally(id) == nil
	})
}

func withSource(file string) pipeline.Features {
	spec, err := source.Parse("source.yaml", []byte(file))
	if file == "" {
		return pipeline.Features{}
	} else if err != nil {
		panic(err)
	}
	return pipeline.Features{Source: *spec.Setting()}
}

func (m *model) shuffle() int { return len(m.inputs) }

func (m *model) send(topic int, partition int32, key, value []byte) {
	queue := &m.queues[int(partition)%len(m.queues)][topic]
	*queue = append(*queue, queued{tally.Message{Key: bytes.Clone(key), Value: bytes.Clone(value)}, partition})
}

func (m *model) drain() {
	for steps := 0; !m.idle(); steps++ {
		if m.step(m.random.IntN(len(m.states))); steps > 1_000_000 {
			m.t.Fatalf("the shards never come to rest: %+v", m.carried)
		}
	}
}

func (m *model) take(topic int, q queued) error {
	if topic == m.shuffle() {
		return cmp.Or(m.fold.Shuffled(q.Key, q.Value), m.twin.Shuffled(q.Key, q.Value))
	}
	read, err := m.reader.Read(m.t.Context(), &tally.Origin{Input: topic, Partition: q.partition, Key: q.Key, Value: q.Value}, time.Time{})
	if err != nil && (m.strict || lifecycle.Stops(err)) {
		return err
	}
	return cmp.Or(m.fold.Take(read), m.twin.Take(read))
}

func (m *model) config(shard int) tally.Config {
	a := &m.awaited[shard]
	if rounds := m.carried[shard].Lifecycle.Awaited(); rounds != a.rounds {
		*a = awaited{rounds: rounds}
		for input := range m.inputs {
			a.unread[input] = len(m.queues[shard][input])
		}
	}
	plan := m.plans[shard]
	plan.Answers = m.plan.Answers
	reached := a.rounds != "" && slices.Max(a.unread[:]) <= 0
	return tally.Config{Shard: int32(shard), Shards: int32(len(m.states)), Plan: plan, Carried: m.carried[shard], ReachedEnds: reached, Budget: m.budget}
}

// awaited is how many messages of each input a shard must read before it has all of a snapshot.
type awaited struct {
	rounds string
	unread [8]int
}

func (m *model) idle() bool {
	return m.stopped != nil || !slices.ContainsFunc(m.queues, func(queues [][]queued) bool {
		return slices.ContainsFunc(queues, func(q []queued) bool { return len(q) > 0 })
	}) &&
		!slices.ContainsFunc(m.carried, func(c tally.Carried) bool { return c.Lifecycle.Busy() || c.HasWork(m.plan) })
}

// troubles returns why the pipeline would stop, once it has read everything.
func (m *model) troubles() []string {
	if m.drain(); m.stopped != nil {
		return []string{m.stopped.Error()}
	}
	var states []lifecycle.State
	for _, carried := range m.carried {
		states = append(states, carried.Lifecycle)
	}
	return lifecycle.Troubles(states, m.plan.Answers)
}

func (m *model) step(shard int) {
	if m.random.IntN(4) == 0 {
		m.adopt(shard)
	}
	config := m.config(shard)
	m.fold.Reset(config)
	m.twin.Reset(config)
	unread, awaited := slices.Clone(m.queues[shard]), m.awaited[shard]
	for _, topic := range m.random.Perm(m.shuffle() + 1) {
		queue := m.queues[shard][topic]
		n := min(len(queue), m.random.IntN(1<<m.random.IntN(9)+1))
		for _, message := range queue[:n] {
			if err := m.take(topic, message); lifecycle.Stops(err) {
				m.stopped = err
				return
			} else if err != nil {
				m.t.Fatalf("%s was refused: %v", message.Value, err)
			}
		}
		if m.queues[shard][topic] = queue[n:]; topic != m.shuffle() {
			m.awaited[shard].unread[topic] -= n
		}
	}
	changes, err := m.fold.Finish(m.states[shard])
	if errors.Is(err, tally.ErrAmended) {
		m.queues[shard], m.awaited[shard] = unread, awaited
		m.adopt(shard)
		return
	} else if lifecycle.Stops(err) {
		m.stopped = err
		return
	} else if err != nil {
		m.t.Fatal(err)
	}
	m.compareWithTwin(changes, m.states[shard])
	changes.EachWrite(func(table *tally.Table, key, value []byte) {
		if err := table.Check(key, value); err != nil {
			m.t.Fatalf("a restore would refuse %q: %v", value, err)
		}
		m.written += len(key) + len(value)
	})
	m.states[shard].Apply(changes)
	for home, w := range changes.Forwards() {
		m.send(m.shuffle(), home, w.Key, w.Value)
		m.forwarded += len(w.Value)
	}
	m.counts, m.rejects = m.counts.Add(changes.Counts), append(m.rejects, changes.Rejects...)
	// What is carried goes through JSON, as it does when another aggregator takes the shard.
	stored, err := json.Marshal(m.carried[shard].After(changes))
	if m.carried[shard], m.digest = (tally.Carried{}), m.digest+changes.Digest; err != nil || json.Unmarshal(stored, &m.carried[shard]) != nil {
		m.t.Fatalf("the checkpoint %s cannot be stored: %v", stored, err)
	}
}

// compareWithTwin holds a step's changes to those of the same step without the shorter way for new orders.
func (m *model) compareWithTwin(changes *tally.Changes, state tally.State) {
	m.twin.LookAtEveryOrder()
	want, err := m.twin.Finish(state)
	if err != nil {
		m.t.Fatal(err)
	}
	same := changes.Digest == want.Digest && changes.Counts == want.Counts && reflect.DeepEqual(changes.Carried, want.Carried)
	sameForward := func(a, b tally.Message) bool { return bytes.Equal(a.Value, b.Value) }
	if !same || !slices.EqualFunc(forwardsOf(changes), forwardsOf(want), sameForward) {
		m.t.Fatalf("the shorter way gives %+v and %+v, the full one %+v and %+v", changes.Counts, changes.Carried, want.Counts, want.Carried)
	}
}

func forwardsOf(changes *tally.Changes) (forwards []tally.Message) {
	for _, forward := range changes.Forwards() {
		forwards = append(forwards, forward)
	}
	return forwards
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
	if troubles := m.troubles(); troubles != nil {
		m.t.Fatalf("the pipeline stops: %q", troubles)
	}
	for shard := range m.states {
		m.adopt(shard)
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
	return m.stored()
}

func (m *model) stored() oracle.Results {
	return oracle.Results{
		MaxCosts: rowsOf[oracle.MaxCost](m, tally.MaxCost), Totals: rowsOf[oracle.Total](m, tally.AddressTotals), Days: rowsOf[oracle.Day](m, tally.DailyTotals),
	}
}
