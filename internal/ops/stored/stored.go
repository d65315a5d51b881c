// Package stored reads a shard's tables from Kafka as they stood at one moment, in key order and in bounded memory.
package stored

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/ordertally/ordertally/internal/changelog"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/spill"
	"github.com/ordertally/ordertally/internal/tally"
)

// Values is what each table holds for one key, by the table's id. A table that lacks the key has an empty value.
type Values [256][]byte

// Shard is a shard's tables, gathered in a temporary file. It must be closed.
type Shard struct {
	// Checkpoint is the one that the tables go with.
	Checkpoint pipeline.Checkpoint

	tables []*tally.Table
	sorter spill.Sorter
}

// Close removes the temporary file.
func (s *Shard) Close() { s.sorter.Close() }

// Read gathers some of a shard's tables, up to the end of one and the same transaction. The shard may be running.
// Compaction may have taken out a record in favour of one beyond that end, so after a gap it reads on to a later one.
func (s *Shard) Read(ctx context.Context, p *pipeline.Pipeline, shard int32, tables []*tally.Table) error {
	s.tables = tables
	var partitions []kafka.Partition
	for _, topic := range p.Changelogs(tables) {
		partitions = append(partitions, topic.Partition(shard))
	}
	positions := p.Positions.Partition(shard)
	starts, err := p.Client.Offsets(ctx, kafka.LogStart, partitions)
	for gaps := true; gaps && err == nil; {
		var ends kafka.Offsets
		if ends, err = betweenCommits(ctx, p, append(partitions, positions)...); err != nil {
			break
		}
		if s.Checkpoint, err = p.CheckpointAt(ctx, shard, ends[positions]); err != nil {
			break
		}
		delete(ends, positions)
		gaps, err = s.readBetween(ctx, p, shard, starts, ends)
		starts = ends
	}
	return err
}

func (s *Shard) readBetween(ctx context.Context, p *pipeline.Pipeline, shard int32, starts, ends kafka.Offsets) (gaps bool, err error) {
	reader := p.Client.NewReader()
	defer reader.Close()
	for _, topic := range p.Changelogs(s.tables) {
		reader.Add(topic, shard, starts[topic.Partition(shard)])
	}
	sharing := map[string][]*tally.Table{}
	for _, table := range s.tables {
		sharing[p.Names.Changelog(table)] = append(sharing[p.Names.Changelog(table)], table)
	}
	var value []byte
	err = reader.ReadTo(ctx, ends, func(r *kafka.Record) error {
		if r.Offset >= ends[r.Partition] {
			return nil
		}
		table, key := tally.TableOf(sharing[r.Partition.Topic], r.Key)
		value = append(append(value[:0], table.ID), r.Value...)
		s.sorter.Add(string(key), value)
		return cmp.Or(s.sorter.Err(), changelog.CheckOwn(r, func() error { return nil }))
	})
	for partition, end := range reader.GapEnds() {
		gaps = gaps || end > starts[partition]
	}
	return gaps, err
}

// Each passes each key to visit, with its values, which are valid until the next call. It can be called once. At the
// end it fails unless the tables had as many keys as the checkpoint says.
func (s *Shard) Each(ctx context.Context, visit func(key string, values *Values) error) error {
	var latest Values
	var counts [len(latest)]int64
	err := s.sorter.Groups(ctx, func(_, _ int64) {}, func(key string, values iter.Seq[[]byte]) error {
		for _, table := range s.tables {
			latest[table.ID] = latest[table.ID][:0]
		}
		for value := range values {
			latest[value[0]] = append(latest[value[0]][:0], value[1:]...)
		}
		for _, table := range s.tables {
			counts[table.ID] += int64(min(1, len(latest[table.ID])))
		}
		return visit(key, &latest)
	})
	for _, table := range s.tables {
		if want := s.Checkpoint.Keys[table.Counted]; err == nil && counts[table.ID] != want {
			err = fmt.Errorf("%w: a shard has %d keys of %s, and its checkpoint says %d", tally.ErrDamaged, counts[table.ID], table.Counted, want)
		}
	}
	return err
}

// betweenCommits returns the ends of some partitions at a moment when no transaction is open in any of them. A
// transaction writes to all of its partitions before it ends in any, so it then lies before all the ends or after all.
func betweenCommits(ctx context.Context, p *pipeline.Pipeline, partitions ...kafka.Partition) (kafka.Offsets, error) {
	for {
		var seen [3]kafka.Offsets
		for i, spec := range []kafka.OffsetSpec{kafka.HighWatermark, kafka.LastStable, kafka.HighWatermark} {
			var err error
			if seen[i], err = p.Client.Offsets(ctx, spec, partitions); err != nil {
				return nil, err
			}
		}
		if maps.Equal(seen[0], seen[1]) && maps.Equal(seen[1], seen[2]) {
			return seen[0], nil
		}
		if err := kafka.Sleep(ctx, 3*time.Millisecond); err != nil {
			return nil, err
		}
	}
}
