package tally_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/cases"
)

// test/sources runs each case once on a broker. Here it meets many shard counts, and many orders of reading.
func TestReferenceCasesInAnyOrderOfReading(t *testing.T) {
	cases.Each(t, func(t *testing.T, c *cases.Case) {
		for seed := range uint64(16) {
			m := modelOfCase(t, c, "source.yaml", seed)
			if c.Stop != "" && c.Starts == nil { // an expired start is refused before any shard reads
				if got := strings.Join(m.troubles(), "\n"); !strings.Contains(got, c.Stop) {
					t.Fatalf("seed %d: the pipeline stops with %q, want %q", seed, got, c.Stop)
				}
				if !c.Has("source-fixed.yaml") {
					continue
				}
				m = modelOfCase(t, c, "source-fixed.yaml", seed)
			}
			if troubles := m.troubles(); troubles != nil {
				t.Fatalf("seed %d: the pipeline stops: %q", seed, troubles)
			}
			if err := cases.Diff(m.resultRows(), c.Expected()); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	})
}

// modelOfCase queues a case's messages. The seed decides the number of shards, and how the partitions interleave.
func modelOfCase(t *testing.T, c *cases.Case, file string, seed uint64) *model {
	features := withSource(c.Text(file))
	if features.Daily = c.Zone(); c.Has("tallies.yaml") {
		features = withTallies(features, c.Text("tallies.yaml"))
	}
	m := newModel(t, seed, []int{1, 2, 3, 7}[seed%4], features)
	for input, topic := range m.inputs {
		unread := make([][]cases.Message, cases.Partitions)
		for _, message := range c.Topics[topic] {
			unread[message.Partition] = append(unread[message.Partition], message)
		}
		for len(unread) > 0 {
			i := m.random.IntN(len(unread))
			n := min(len(unread[i]), 1<<m.random.IntN(8))
			for _, message := range unread[i][:n] {
				m.send(input, message.Partition, message.Key, message.Value)
			}
			if unread[i] = unread[i][n:]; len(unread[i]) == 0 {
				unread = slices.Delete(unread, i, i+1)
			}
		}
	}
	return m
}

// resultRows returns the results as their files would have them.
func (m *model) resultRows() cases.Results {
	results := cases.Results{}
	for _, table := range m.tables {
		if !table.IsResult() {
			continue
		}
		all := table.Header()
		for _, state := range m.states {
			for _, value := range state[table.ID] {
				cells, err := table.Cells(nil, value)
				if err != nil {
					m.t.Fatal(err)
				}
				for _, cell := range cells {
					all = append(all, string(cell))
				}
			}
		}
		results[table.Name] = slices.Collect(slices.Chunk(all, len(table.Columns)))
	}
	return results
}
