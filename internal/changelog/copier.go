// Package changelog copies the topics of a pipeline's tables into a local store, for a shard's restore and for the view.
package changelog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

// batchBytes is how much of a backlog is gathered for one write to the store.
const batchBytes = 4 << 20

// Follower reads changelogs on from where a store ends. It must be closed.
//
// It begins at the store's last record of each partition, to see that the log still has it, or later ones. A log that
// has lost its tail may have as many offsets as before, since markers take offsets too.
type Follower struct {
	*kafka.Reader
	// Write takes each checked record. It copies it to the batch, unless the caller sets another.
	Write Writer

	store  *store.Store
	tables map[string][]*tally.Table // by topic

	starts, ends kafka.Offsets
	last         kafka.Offsets // the offset of each partition's last record
	unseen       kafka.Offsets // those of them that the log has yet to show
}

// Writer puts a table's record into a batch. A nil value deletes the key.
type Writer func(batch *store.Batch, table *tally.Table, key, value []byte) error

func copyRecord(batch *store.Batch, table *tally.Table, key, value []byte) error {
	batch.Set(table.ID, key, value)
	return nil
}

// Offsets returns where a store ends: nil if it is new.
func Offsets(meta store.Meta) kafka.TopicOffsets { return meta.Offsets }

// Follow starts on the partitions that ends names. It, or Read, fails with a *kafka.OutOfRangeError if the store holds
// what the logs do not.
func Follow(ctx context.Context, p *pipeline.Pipeline, s *store.Store, ends kafka.Offsets) (*Follower, error) {
	meta := s.Meta()
	if meta.Offsets == nil {
		starts, err := p.Client.Offsets(ctx, kafka.LogStart, slices.Collect(maps.Keys(ends)))
		if err != nil {
			return nil, err
		}
		meta.Offsets = starts.ByTopic()
	}
	f := &Follower{Reader: p.Client.NewReader(), Write: copyRecord, store: s, tables: map[string][]*tally.Table{}, starts: kafka.Offsets{}, ends: ends, last: kafka.Offsets{}}
	for _, table := range p.Tables {
		topic := p.Names.Changelog(table)
		f.tables[topic] = append(f.tables[topic], table)
	}
	for partition, end := range ends {
		position := Offsets(meta).Of(partition)
		if f.starts[partition] = position; position > end {
			f.Close()
			return nil, &kafka.OutOfRangeError{Partition: partition, Position: position, Truncated: true}
		}
		if last, known := meta.Last[partition.Topic][partition.Index]; known {
			position, f.last[partition] = last, last
		}
		f.Resume(p.Changelog(f.tables[partition.Topic][0]), partition.Index, position, meta.Epochs)
	}
	f.unseen = maps.Clone(f.last)
	return f, nil
}

// Behind returns how many offsets lie between the store and the ends.
func (f *Follower) Behind() (offsets int64) {
	for partition, start := range f.starts {
		offsets += f.ends[partition] - start
	}
	return offsets
}

// Whole reports whether all that lay before the ends has been read.
func (f *Follower) Whole() bool { return f.Reached(f.ends) }

// Skipped reports whether compaction has taken out records that the store had yet to read, since the last call. A
// tombstone may have been among them.
func (f *Follower) Skipped() (skipped bool) {
	for partition, end := range f.GapEnds() {
		if end > f.starts[partition] {
			skipped, f.starts[partition] = true, end
		}
	}
	return skipped
}

// Read gathers the records that come within wait, and more while it is behind, and moves meta past them.
// The caller commits the batch with meta, or discards it.
func (f *Follower) Read(ctx context.Context, wait time.Duration, meta *store.Meta) (batch *store.Batch, records int64, err error) {
	batch = f.store.NewBatch()
	visit := func(r *kafka.Record) error {
		if last, wanted := f.unseen[r.Partition]; wanted {
			if delete(f.unseen, r.Partition); r.Offset == last {
				return nil
			}
		}
		table, key := tally.TableOf(f.tables[r.Partition.Topic], r.Key)
		f.last[r.Partition] = r.Offset
		records++
		if err := CheckOwn(r, func() error { return table.Check(key, r.Value) }); err != nil {
			return err
		}
		return f.Write(batch, table, key, r.Value)
	}
	for more := true; more; {
		before := records
		ready, err := f.Wait(ctx, wait)
		if ready && err == nil {
			_, err = f.Deliver(ctx, batchBytes/8, visit) // a little at a time, since Write may add more than it is given
		}
		if err != nil {
			return batch, records, err
		}
		more = records > before && (!f.Whole() || f.Lag() > 0) && batch.Bytes() < batchBytes
	}
	positions := f.Positions()
	for partition, last := range f.unseen {
		if positions[partition] >= f.ends[partition] {
			return batch, records, &kafka.OutOfRangeError{Partition: partition, Position: last + 1, Truncated: true}
		}
	}
	if meta.Offsets, meta.Epochs, meta.Last = positions.ByTopic(), f.Epochs().ByTopic(), f.last.ByTopic(); records > 0 {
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
