package tally_test

import (
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/inmemory"
	"github.com/ordertally/ordertally/internal/tally"
)

// transaction is open until it has an outcome. Its markers then reach its partitions one at a time.
type transaction struct {
	decided, committed bool
	unmarked           []*partition
}

// finish writes the markers that are still missing, and aborts the transaction if it has no outcome.
func (t *transaction) finish() {
	for t.decided = true; len(t.unmarked) > 0; {
		t.mark()
	}
}

func (t *transaction) mark() {
	p := t.unmarked[0]
	t.unmarked, p.records = t.unmarked[1:], append(p.records, logged{hidden: true})
	delete(p.open, t)
}

// logged is a record of a partition.
type logged struct {
	tally.Message
	table       tally.TableID
	transaction *transaction // nil if it is in none
	hidden      bool         // it is a marker, or compaction has removed it
}

// partition is a model of one of Kafka's.
type partition struct {
	records []logged
	open    map[*transaction]int64 // the first offset of each
}

func (p *partition) end() int64 { return int64(len(p.records)) }

// stable returns the last stable offset.
func (p *partition) stable() int64 {
	return slices.Min(slices.AppendSeq([]int64{p.end()}, maps.Values(p.open)))
}

func (p *partition) add(t *transaction, r logged) {
	if _, begun := p.open[t]; t != nil && !begun {
		if p.open == nil {
			p.open = map[*transaction]int64{}
		}
		p.open[t], t.unmarked = p.end(), append(t.unmarked, p)
	}
	r.transaction = t
	p.records = append(p.records, r)
}

// read returns the committed records among the next few, and the offset after those.
func (p *partition) read(from int64, most int) (records []logged, next int64) {
	next = max(from, min(p.stable(), from+int64(most)))
	for _, r := range p.records[from:next] {
		if !r.hidden && (r.transaction == nil || r.transaction.committed) {
			records = append(records, r)
		}
	}
	return records, next
}

// replay copies a changelog to a state, from an offset to its last stable one.
func (p *partition) replay(state inmemory.State, from int64) (next int64) {
	records, next := p.read(from, len(p.records))
	for _, r := range records {
		state.Set(r.table, r.Key, r.Value)
	}
	return next
}

// compact keeps only the last record of each key, and no tombstone.
func (p *partition) compact() {
	seen := map[string]bool{}
	for i := p.stable() - 1; i >= 0; i-- {
		if r := &p.records[i]; !r.hidden && r.transaction.committed {
			key := string(rune(r.table)) + string(r.Key)
			r.hidden, seen[key] = seen[key] || r.Value == nil, true
		}
	}
}
