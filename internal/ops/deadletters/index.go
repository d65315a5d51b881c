// Package deadletters knows which of a pipeline's dead letters are open.
//
// The topic holds both the letters and their closings, so it is the whole truth. An index is a cache of it in a store.
package deadletters

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
)

const (
	// MostLetters is the size of the largest page.
	MostLetters = 100

	// readingTime is how long one Refresh reads.
	readingTime = 500 * time.Millisecond
	storeName   = "dead-letters"
)

var errEnough = errors.New("enough has been read for now")

// Index counts and lists the open dead letters. It reads each record of their topic once, and only when it is asked.
// It is safe for concurrent use, and must be closed.
type Index struct {
	client *kafka.Client
	name   string
	lent   *store.Folder

	turn     chan struct{} // guards the rest
	topic    kafka.Topic
	position int64
	epochs   kafka.TopicOffsets
	counting bool
	own      *store.Folder // a temporary one, in the place of lent
	catalog  catalog       // it has no store until there is a letter
}

// NewIndex returns the index of a dead-letter topic. With no folder it keeps nothing of the letters' content, so it has no pages.
func NewIndex(client *kafka.Client, topic string, folder *store.Folder) *Index {
	return &Index{client: client, name: topic, lent: folder, turn: make(chan struct{}, 1)}
}

// IndexOf returns the index of a pipeline's dead letters, with no folder.
func IndexOf(p *pipeline.Pipeline) *Index { return NewIndex(p.Client, p.Names.DeadLetters(), nil) }

func (x *Index) inTurn(ctx context.Context, work func() error) error {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close removes what the index has stored.
func (x *Index) Close() {
	x.turn <- struct{}{}
	defer func() { <-x.turn }()
	if x.reset(); x.own != nil {
		_ = x.own.Close() // nothing in it is wanted
		x.own = nil
	}
}

func (x *Index) reset() {
	if s := x.catalog.store; s != nil {
		_ = errors.Join(s.Wipe(), s.Close()) // a failing disk shows when it is next written
	}
	x.catalog, x.position, x.epochs = catalog{}, 0, nil
}

// Refresh reads the topic on for a moment. If that is not enough, pages say so.
func (x *Index) Refresh(ctx context.Context) error {
	return x.inTurn(ctx, func() error { return x.refresh(ctx) })
}

func (x *Index) refresh(ctx context.Context) error {
	topics, err := x.client.Topics(ctx, x.name)
	if err != nil {
		return err
	}
	if topics[x.name].ID != x.topic.ID {
		x.reset()
	}
	if x.topic, x.counting = topics[x.name], false; x.topic.Partitions == 0 {
		return nil
	}
	partition := x.topic.Partition(0) // the only one that is written
	starts, err := x.client.Offsets(ctx, kafka.LogStart, []kafka.Partition{partition})
	if err != nil {
		return err
	}
	ends, err := x.client.Offsets(ctx, kafka.LastStable, []kafka.Partition{partition})
	if err != nil {
		return err
	}
	if ends[partition] < x.position || starts[partition] > x.position {
		x.reset()
		x.position = starts[partition]
	}
	if x.position < ends[partition] {
		err = x.read(ctx, ends)
	}
	if err == nil && x.catalog.store != nil {
		err = x.catalog.expire(starts[partition])
	}
	_, diskFailed := errors.AsType[*store.Error](err)
	if _, gone := errors.AsType[*kafka.OutOfRangeError](err); gone {
		x.reset()
		err = nil
	} else if diskFailed {
		x.reset()
	}
	x.counting = x.position < ends[partition]
	return err
}

func (x *Index) read(ctx context.Context, ends kafka.Offsets) error {
	reader, until := x.client.NewReader(), time.Now().Add(readingTime)
	defer reader.Close()
	reader.Resume(x.topic, 0, x.position, x.epochs)
	err := reader.ReadTo(ctx, ends, func(record *kafka.Record) error {
		if err := x.add(record); err != nil {
			return err
		}
		if x.position, x.epochs = record.Offset+1, nil; time.Now().After(until) {
			return errEnough
		}
		return nil
	})
	if err == nil {
		x.position, x.epochs = reader.Positions()[x.topic.Partition(0)], reader.Epochs().ByTopic()
	} else if !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

func (x *Index) add(record *kafka.Record) error {
	if x.catalog.store == nil {
		if err := x.openStore(); err != nil {
			return err
		}
	}
	if closing, is := pipeline.ReadClosing(record); is {
		return x.catalog.close(closing)
	}
	return x.catalog.add(pipeline.ReadDeadLetter(record))
}

func (x *Index) openStore() (err error) {
	folder := x.lent
	if folder == nil && x.own == nil {
		if x.own, err = store.OpenFolder("", slog.Default()); err != nil {
			return err
		}
	}
	if folder == nil {
		folder = x.own
	}
	// No earlier process has had this owner, so whatever one has left is wiped.
	opened, err := folder.Open(storeName, time.Now().Format(time.RFC3339Nano))
	if err == nil {
		x.catalog = catalog{store: opened, samples: x.lent != nil}
	}
	return err
}

// whole does some work once the index has read the topic to its end. If the context ends first, what has been read is kept.
func (x *Index) whole(ctx context.Context, work func() error) (err error) {
	for done := false; !done && err == nil; {
		err = x.inTurn(ctx, func() error {
			if err := x.refresh(ctx); err != nil || x.counting {
				return err
			}
			done = true
			return work()
		})
	}
	return err
}

// Open returns how many dead letters are open.
func (x *Index) Open(ctx context.Context) (count int, err error) {
	err = x.whole(ctx, func() error {
		page, err := x.catalog.page("", 0, 0)
		count = page.Total
		return err
	})
	return count, err
}

// Page returns open letters of a cause, or of all if that is blank, as of the latest Refresh.
func (x *Index) Page(ctx context.Context, cause string, offset, limit int) (page Page, err error) {
	err = x.inTurn(ctx, func() (err error) {
		page, err = x.catalog.page(cause, offset, limit)
		page.Counting = x.counting
		return err
	})
	return page, err
}

// Messages returns the newest open letters that came from topics, by their ids. The index must have a folder.
func (x *Index) Messages(ctx context.Context, most int) (map[string]Message, error) {
	messages := map[string]Message{}
	return messages, x.whole(ctx, func() error {
		if x.catalog.store == nil {
			return nil
		}
		ids, err := x.catalog.some(anyCause, math.MaxInt64, 0, most)
		for _, id := range ids {
			e, err := x.catalog.get(id)
			if err != nil {
				return err
			} else if e.Message != nil {
				messages[id] = *e.Message
			}
		}
		return err
	})
}

// Outcome says how a letter has ended, as of the latest reading. It is blank for one that is open or not known.
func (x *Index) Outcome(ctx context.Context, id string) (outcome pipeline.Outcome, err error) {
	e, err := x.entry(ctx, id)
	if e != nil {
		outcome = e.Outcome
	}
	return outcome, err
}

func (x *Index) entry(ctx context.Context, id string) (e *entry, err error) {
	err = x.inTurn(ctx, func() (err error) {
		if x.catalog.store != nil {
			e, err = x.catalog.get(id)
		}
		return err
	})
	return e, err
}

// Each visits the open letters, whole, from the oldest on.
func (x *Index) Each(ctx context.Context, visit func(pipeline.DeadLetter) error) error {
	var topic kafka.Topic
	if open, err := x.Open(ctx); err != nil || open == 0 {
		return err
	} else if err := x.inTurn(ctx, func() error { topic = x.topic; return nil }); err != nil {
		return err
	}
	return x.client.Scan(ctx, nil, kafka.LastStable, func(_, _ int64) {}, func(record *kafka.Record) error {
		if _, isClosing := pipeline.ReadClosing(record); isClosing {
			return nil
		}
		letter := pipeline.ReadDeadLetter(record)
		if e, err := x.entry(ctx, letter.ID()); err != nil || !e.isOpen() || e.At != letter.At {
			return err
		}
		return visit(letter)
	}, topic)
}
