package aggregator

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	// mostWatched bounds the letters that a shard watches for. Older ones wait for a repair, or to be dismissed.
	mostWatched = 20_000
	longestKey  = 1000
	// letterWait is how long a shard that is being taken waits for the list of them.
	letterWait = 3 * time.Second
)

// watchlist is the open dead letters of a shard's partitions. The shard closes one when its row arrives again and is good.
type watchlist struct {
	count    int
	byKey    map[kafka.Partition]map[string][]watched
	byOffset map[kafka.Partition]map[int64]string // those that a reset will have read again, perhaps by better rules
}

type watched struct {
	id     string
	offset int64
}

func (l *watchlist) add(partition kafka.Partition, key []byte, letter watched) {
	if l.count >= mostWatched || len(key) == 0 || len(key) > longestKey {
		return
	} else if l.byKey[partition] == nil {
		l.byKey[partition] = map[string][]watched{}
	}
	if known := l.byKey[partition][string(key)]; !slices.Contains(known, letter) {
		l.byKey[partition][string(key)] = append(known, letter)
		l.count++
	}
}

// watchLetters fills the watchlist. No result depends on it, so a failure only leaves letters open.
func (s *shard) watchLetters(ctx context.Context) {
	s.watched = watchlist{byKey: map[kafka.Partition]map[string][]watched{}, byOffset: map[kafka.Partition]map[int64]string{}}
	ctx, cancel := context.WithTimeout(ctx, letterWait)
	defer cancel()
	letters, err := s.letters.Messages(ctx, mostWatched)
	if err != nil {
		s.log.Info("earlier dead letters will not be closed when their rows come again", "error", err)
	}
	for id, m := range letters {
		isInput := slices.ContainsFunc(s.pipeline.All(), func(t kafka.Topic) bool { return t.ID.String() == m.TopicID })
		if !isInput || s.pipeline.ShardOf(m.Partition) != s.number {
			continue
		}
		s.watched.add(m.Partition, m.Key, watched{id, m.Offset})
		if m.Offset >= s.pipeline.Position(*s.committed.Load(), m.Partition) {
			if s.watched.byOffset[m.Partition] == nil {
				s.watched.byOffset[m.Partition] = map[int64]string{}
			}
			s.watched.byOffset[m.Partition][m.Offset] = id
		}
	}
}

// closeLetters ends, in the step's transaction, the letters that a good message takes the place of.
func (s *shard) closeLetters(w *workspace, r *kafka.Record, input tally.Input) {
	end := func(id string) {
		pipeline.Closing{Letter: id, Outcome: pipeline.Replaced}.AddTo(w.outbox.To(s.pipeline.DeadLetters.Partition(0)))
	}
	if id, found := s.watched.byOffset[r.Partition][r.Offset]; found {
		// In a log that has lost its tail, another message may have the offset by now.
		topic := s.pipeline.All()[w.origin.Input]
		if id == (pipeline.DeadLetter{Value: r.Value, Partition: r.Partition, TopicID: topic.ID.String(), Offset: r.Offset}).ID() {
			end(id)
		}
	}
	letters := s.watched.byKey[r.Partition][string(r.Key)]
	if letters == nil || len(input.Rows) == 0 {
		return
	}
	// A key may also be a customer's, or that of an order whose items are many. Then it does not name the same row.
	isOrderID := w.origin.Input == source.OrdersInput && bytes.Equal(input.Rows[0].OrderID, r.Key)
	if !isOrderID && !s.source.IsLog(w.origin.Input) {
		return
	}
	left := slices.DeleteFunc(letters, func(letter watched) bool {
		if letter.offset < r.Offset {
			end(letter.id)
		}
		return letter.offset <= r.Offset
	})
	if s.watched.count -= len(letters) - len(left); len(left) == 0 {
		delete(s.watched.byKey[r.Partition], string(r.Key))
	} else {
		s.watched.byKey[r.Partition][string(r.Key)] = left
	}
}
