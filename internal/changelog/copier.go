// Package changelog copies the topics of a pipeline's tables into a local store, for a shard's restore and for the view.
package changelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

// batchBytes is how much of a backlog is gathered for one write to the store.
const batchBytes = 4 << 20

// Copier follows changelogs on from where a store ends, and gathers their records in batches. It must be closed.
type Copier struct {
	*follow.Follower
	// Write takes each record. It copies it to the batch, unless the caller sets another.
	Write Writer

	store  *store.Store
	unread bool
	tables map[string][]*tally.Table // by topic
}

// Writer puts a table's record into a batch. A nil value deletes the key.
type Writer func(batch *store.Batch, table *tally.Table, key, value []byte) error

func copyRecord(batch *store.Batch, table *tally.Table, key, value []byte) error {
	batch.Set(table.ID, key, value)
	return nil
}

// Options says what a Copier reads.
type Options struct {
	// Ends names the partitions, and the offset in each at which the store has caught up.
	Ends kafka.Offsets
	// AllowGaps is for a caller that has another way to tell that the store has missed a tombstone.
	AllowGaps bool
	// Unread is for a caller that holds the store to a digest before it uses any value. The values are then only copied.
	Unread bool
}

// Copy starts a copier. It, or Read, fails with an error that is Outdated if the store must be built again.
func Copy(ctx context.Context, p *pipeline.Pipeline, s *store.Store, options Options) (c *Copier, err error) {
	from := positionOf(s.Meta())
	unplaced := slices.DeleteFunc(slices.Collect(maps.Keys(options.Ends)), func(partition kafka.Partition) bool {
		_, known := from.Places[partition]
		return known
	})
	if len(unplaced) > 0 { // the store is new, or a tally is
		beginning, err := follow.Beginning(ctx, p.Client, unplaced)
		if err != nil {
			return nil, err
		}
		maps.Copy(from.Places, beginning.Places)
		from.Loading = cmp.Or(from.Loading, beginning.Loading)
	}
	c = &Copier{Write: copyRecord, store: s, unread: options.Unread, tables: map[string][]*tally.Table{}}
	for _, table := range p.Tables {
		topic := p.Changelog(table).Name
		c.tables[topic] = append(c.tables[topic], table)
	}
	c.Follower, err = follow.New(p.Client, follow.Options{
		Topics: p.Changelogs(p.Tables), Ends: options.Ends, From: from, AllowGaps: options.AllowGaps,
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Outdated reports whether an error says that the changelogs do not continue what the store holds.
func Outdated(err error) bool {
	_, outOfRange := errors.AsType[*kafka.OutOfRangeError](err)
	return outOfRange || errors.Is(err, follow.ErrCannotResume)
}

// Read gathers the records that come within wait, and more while it is behind, and moves meta past them.
// The caller commits the batch with meta, or discards it.
func (c *Copier) Read(ctx context.Context, wait time.Duration, meta *store.Meta) (batch *store.Batch, records int64, err error) {
	batch = c.store.NewBatch()
	var topic string
	var sharing []*tally.Table
	visit := func(r *kafka.Record) error {
		if r.Partition.Topic != topic {
			topic, sharing = r.Partition.Topic, c.tables[r.Partition.Topic]
		}
		table, key := tally.TableOf(sharing, r.Key)
		check := func() error {
			if c.unread {
				return nil
			}
			return table.Check(key, r.Value)
		}
		records++
		if err := CheckOwn(r, check); err != nil {
			return err
		}
		return c.Write(batch, table, key, r.Value)
	}
	for more := true; more; {
		before := records
		// It takes a little at a time, since Write may add more than it is given.
		if err := c.Follower.Read(ctx, wait, batchBytes/8, visit); err != nil {
			return batch, records, err
		}
		more = records > before && (!c.Whole() || c.Lag() > 0) && batch.Bytes() < batchBytes
	}
	setPosition(meta, c.Position())
	if records > 0 {
		meta.Keys, meta.Digest = nil, nil
	}
	return batch, records, nil
}

// CheckOwn reads a record of a topic that only shards write to, and they only in transactions.
func CheckOwn(r *kafka.Record, read func() error) error {
	err := tally.ErrDamaged
	if r.Fault == nil && r.Transactional {
		err = read()
	}
	if err != nil {
		return fmt.Errorf("offset %d of %s: %w", r.Offset, r.Partition, err)
	}
	return nil
}
