package changelog

import (
	"maps"

	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
	"github.com/ordertally/ordertally/internal/tally"
)

// Fit prepares a store for the tallies that the pipeline has now. The batch deletes the rows of those that have been
// dropped. The caller commits it with the meta. It is nil if the store fits as it is.
func Fit(p *pipeline.Pipeline, s *store.Store) (*store.Batch, store.Meta, error) {
	meta, tables := s.Meta(), map[string]byte{}
	for _, t := range p.Tables {
		if t.ID >= tally.FirstOwnID {
			tables[p.Names.Changelog(t)] = t.ID
		}
	}
	if maps.Equal(meta.Tables, tables) {
		return nil, meta, nil
	}
	batch, position := s.NewBatch(), positionOf(meta)
	for topic, id := range meta.Tables {
		if tables[topic] == id {
			continue
		}
		maps.DeleteFunc(position.Places, func(partition kafka.Partition, _ follow.Place) bool { return partition.Topic == topic })
		meta.Keys, meta.Digest = nil, nil
		if err := s.Scan(id, nil, func(key, _ []byte) bool { batch.Set(id, key, nil); return true }); err != nil {
			return nil, meta, err
		}
	}
	setPosition(&meta, position)
	meta.Tables = tables
	return batch, meta, nil
}
