package deadletters

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	// MostLetters is the size of the largest page.
	MostLetters = 100

	newestWait = 500 * time.Millisecond
)

// Index counts and pages a pipeline's dead letters. It reads each once, and only when asked to refresh.
type Index struct {
	pipeline *pipeline.Pipeline
	dir      string
	wait     time.Duration // for a reading, before Refresh leaves it to go on alone

	refreshing sync.Mutex // guards the next four
	topic      kafka.TopicID
	position   int64
	epochs     kafka.TopicOffsets
	reading    *reading

	mu       sync.Mutex
	catalog  *catalog // nil until there is a letter
	counting bool
	newest   []Letter // the first page while counting
}

// reading is a pass over the letters that the catalog lacks.
type reading struct {
	stop context.CancelFunc
	done chan struct{}

	// These are set when it is done.
	position int64
	epochs   kafka.TopicOffsets
	err      error
	spoilt   bool // the catalog is not to be trusted
}

// NewIndex returns an index that keeps its files in dir, or in the system's temporary folder if that is blank.
func NewIndex(p *pipeline.Pipeline, dir string) *Index {
	return &Index{pipeline: p, dir: dir, wait: 500 * time.Millisecond}
}

// Refresh brings the index up to the topic. If that takes long it goes on in the background, and pages say so.
func (x *Index) Refresh(ctx context.Context) error {
	x.refreshing.Lock()
	defer x.refreshing.Unlock()
	topic, err := Topic(ctx, x.pipeline)
	if err != nil {
		return err
	}
	if topic.ID != x.topic {
		x.reset()
		x.topic = topic.ID
	}
	if topic.Partitions == 0 {
		return nil
	}
	if err := x.collect(); err != nil {
		return err
	}
	partition := topic.Partition(0) // the only one that is written
	starts, err := x.pipeline.Client.Offsets(ctx, kafka.LogStart, []kafka.Partition{partition})
	if err != nil {
		return err
	}
	ends, err := x.pipeline.Client.Offsets(ctx, kafka.LastStable, []kafka.Partition{partition})
	if err != nil {
		return err
	}
	start, end := starts[partition], ends[partition]
	if wasteful, err := x.expire(start); err != nil {
		return err
	} else if wasteful || end < x.position {
		x.reset()
	}
	if x.position < start {
		x.position, x.epochs = start, nil
	}
	if x.reading == nil && x.position < end {
		x.read(context.WithoutCancel(ctx), topic, end)
	}
	if x.reading != nil {
		select {
		case <-x.reading.done:
		case <-time.After(x.wait):
		}
	}
	if err := x.collect(); err != nil {
		return err
	}
	var newest []Letter
	counting := x.reading != nil || x.position < end
	if counting {
		if newest, err = readNewest(ctx, x.pipeline.Client, topic, start, end); err != nil {
			return err
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.counting, x.newest = counting, newest
	return nil
}

// Open returns how many dead letters are open, which all of them are. If the context ends first, the count goes on in
// the background.
func (x *Index) Open(ctx context.Context) (int, error) {
	for ctx.Err() == nil {
		if err := x.Refresh(ctx); err != nil {
			return 0, err
		}
		if page, err := x.Page("", 0, 0); err != nil || !page.Counting {
			return page.Total, err
		}
	}
	return 0, ctx.Err()
}

// Close ends any reading, and gives the disk back.
func (x *Index) Close() {
	x.refreshing.Lock()
	defer x.refreshing.Unlock()
	x.reset()
}

// Page returns letters of a cause, or of all if that is blank, as of the latest Refresh.
func (x *Index) Page(cause string, offset, limit int) (page Page, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	page = Page{Letters: []Letter{}, Causes: []Cause{}}
	if x.catalog != nil {
		page, err = x.catalog.page(cause, offset, limit)
	}
	if page.Counting = x.counting; x.counting && cause == "" && offset == 0 {
		page.Letters = append([]Letter{}, x.newest[:min(limit, len(x.newest))]...)
	}
	return page, err
}

// expire also says whether most of the catalog has expired, so that a new one would give the disk back.
func (x *Index) expire(start int64) (wasteful bool, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.catalog == nil {
		return false, nil
	}
	err = x.catalog.expire(start)
	return x.catalog.expired > x.catalog.ledger.last/2, err
}

func (x *Index) reset() {
	if x.reading != nil {
		x.reading.stop()
		<-x.reading.done
	}
	x.reading, x.position, x.epochs = nil, 0, nil
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.catalog != nil {
		x.catalog.discard()
	}
	x.catalog, x.counting, x.newest = nil, false, nil
}

func (x *Index) read(ctx context.Context, topic kafka.Topic, end int64) {
	ctx, stop := context.WithCancel(ctx)
	r, reader, partition := &reading{stop: stop, done: make(chan struct{})}, x.pipeline.Client.NewReader(), topic.Partition(0)
	reader.Resume(topic, 0, x.position, x.epochs)
	x.reading = r
	go func() {
		defer close(r.done)
		defer stop()
		defer reader.Close()
		r.err = reader.ReadTo(ctx, kafka.Offsets{partition: end}, func(record *kafka.Record) error {
			if err := x.add(record); err != nil {
				r.spoilt = true
				return fmt.Errorf("index the dead letters: %w", err)
			}
			return ctx.Err()
		})
		r.position, r.epochs = reader.Positions()[partition], reader.Epochs().ByTopic()
	}()
}

func (x *Index) add(record *kafka.Record) (err error) {
	letter := pipeline.ReadDeadLetter(record)
	id, sample := identityOf(letter), sampleOf(letter)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.catalog == nil {
		if x.catalog, err = newCatalog(x.dir); err != nil {
			return err
		}
	}
	return x.catalog.add(record.Offset, id, sample)
}

// collect takes over from a reading that has ended.
func (x *Index) collect() error {
	r := x.reading
	if r == nil {
		return nil
	}
	select {
	case <-r.done:
	default:
		return nil
	}
	x.reading, x.position, x.epochs = nil, r.position, r.epochs
	gone, outOfRange := errors.AsType[*kafka.OutOfRangeError](r.err)
	if r.spoilt || outOfRange && gone.Truncated {
		x.reset()
	}
	if outOfRange { // the next reading starts where the log does
		return nil
	}
	return r.err
}

// readNewest returns as much of the first page as a moment allows.
func readNewest(ctx context.Context, client *kafka.Client, topic kafka.Topic, start, end int64) (letters []Letter, err error) {
	type found struct {
		id     identity
		letter Letter
	}
	seen, began := map[identity]bool{}, time.Now()
	var span []found
	_, err = client.ScanBack(ctx, topic, 0, start, end, func(record *kafka.Record) error {
		if record.Offset < end {
			letter := pipeline.ReadDeadLetter(record)
			span = append(span, found{identityOf(letter), sampleOf(letter)})
		}
		return nil
	}, func() bool {
		for _, f := range slices.Backward(span) {
			if !seen[f.id] {
				seen[f.id], letters = true, append(letters, f.letter)
			}
		}
		span = span[:0]
		return len(letters) < MostLetters && time.Since(began) < newestWait
	})
	if err != nil {
		return nil, err
	}
	return letters, nil
}
