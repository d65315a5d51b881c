package changelog

import (
	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/store"
)

// Offsets returns where a store ends: nil if it is new.
func Offsets(meta store.Meta) kafka.TopicOffsets { return meta.Offsets }

// Written returns a store's position once it has the records that its owner has just committed to the changelogs.
// Ends is what the commit returned, and epochs what kafka.Producer.Epochs returns after it.
func Written(meta store.Meta, ends, epochs kafka.Offsets) store.Meta {
	position := positionOf(meta)
	for partition := range position.Places {
		if end, written := ends[partition]; written {
			position.Places[partition] = follow.Place{Next: end, Epoch: epochs[partition], Last: end - 1}
		}
	}
	setPosition(&meta, position)
	return meta
}

func positionOf(meta store.Meta) follow.Position {
	position := follow.Position{Places: map[kafka.Partition]follow.Place{}, Loading: meta.Loading}
	for topic, partitions := range meta.Offsets {
		for index, next := range partitions {
			at := follow.Place{Next: next, Epoch: follow.Unknown, Last: follow.Unknown, Time: meta.Times[topic][index]}
			if epoch, known := meta.Epochs[topic][index]; known {
				at.Epoch = epoch
			}
			if last, known := meta.Last[topic][index]; known {
				at.Last = last
			}
			position.Places[kafka.Partition{Topic: topic, Index: index}] = at
		}
	}
	return position
}

func setPosition(meta *store.Meta, position follow.Position) {
	next, epochs, last, times := kafka.Offsets{}, kafka.Offsets{}, kafka.Offsets{}, kafka.Offsets{}
	for partition, at := range position.Places {
		next[partition] = at.Next
		if at.Epoch != follow.Unknown {
			epochs[partition] = at.Epoch
		}
		if at.Last != follow.Unknown {
			last[partition], times[partition] = at.Last, at.Time
		}
	}
	meta.Offsets, meta.Epochs, meta.Last, meta.Times = next.ByTopic(), epochs.ByTopic(), last.ByTopic(), times.ByTopic()
	meta.Loading = position.Loading
}
