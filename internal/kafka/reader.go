package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	readCommitted = 1

	fetchPartitionBytes = 1 << 20
	fetchBytes          = 8 << 20
	smallestFetch       = 16 << 10
	fetchWait           = 2 * time.Second
	// stragglerWait lets the other brokers' answers join the first one's.
	stragglerWait = 3 * time.Millisecond
)

// OutOfRangeError says that a position is not in its partition's log.
type OutOfRangeError struct {
	Partition Partition
	Position  int64
	// Truncated says that the log has lost records before the position. It may have others in their place by now.
	Truncated bool
}

func (e *OutOfRangeError) Error() string {
	if e.Truncated {
		return fmt.Sprintf("the log of %s has lost its tail, from before offset %d (as after a power cut or an unclean leader election)", e.Partition, e.Position)
	}
	return fmt.Sprintf("offset %d is not in the log of %s", e.Position, e.Partition)
}

// Reader reads the committed records of some partitions. It is for one goroutine, and must be closed.
//
// It fetches by topic id, so it never reads a recreated topic from the old one's position.
type Reader struct {
	client  *Client
	cursors []*cursor
	index   map[Partition]*cursor
	turn    int
	limit   int32 // the most bytes to ask for

	lifetime context.Context
	cancel   context.CancelFunc
	fetches  sync.WaitGroup
	results  chan fetchResult
	inFlight int

	failing map[*cursor]time.Time // since when each cursor's fetches have failed
	failure error                 // the latest reason
	retryAt time.Time
}

type fetchResult struct {
	cursors  []*cursor
	response *kmsg.FetchResponse
	err      error
}

// NewReader returns a reader of no partitions yet.
func (c *Client) NewReader() *Reader {
	lifetime, cancel := context.WithCancel(context.Background())
	return &Reader{
		client: c, limit: fetchBytes, index: map[Partition]*cursor{}, failing: map[*cursor]time.Time{},
		lifetime: lifetime, cancel: cancel, results: make(chan fetchResult),
	}
}

// Close ends the fetches under way.
func (r *Reader) Close() {
	r.cancel()
	r.fetches.Wait()
	for _, c := range r.cursors {
		c.records.close()
	}
}

// Add starts reading a partition at position, unless it is being read.
func (r *Reader) Add(topic Topic, index int32, position int64) { r.Resume(topic, index, position, nil) }

// Resume is Add for a position that was stored with what Epochs returned. The broker then tells if the log before the
// position is no longer the one that was read (KIP-320).
func (r *Reader) Resume(topic Topic, index int32, position int64, epochs TopicOffsets) {
	if p := topic.Partition(index); r.index[p] == nil {
		r.index[p] = &cursor{partition: p, topicID: topic.ID, position: position, stable: -1, epoch: -1}
		if epoch, known := epochs[p.Topic][p.Index]; known {
			r.index[p].epoch = int32(epoch)
		}
		r.cursors = append(r.cursors, r.index[p])
	}
}

// Expect has the reader hold the partitions that it has yet to fetch to what Stamps returned with their positions.
func (r *Reader) Expect(stamps TopicOffsets) {
	for _, c := range r.cursors {
		if c.asked.IsZero() {
			c.stamp = uint32(stamps.Of(c.partition))
			c.doubted = c.stamp != 0
		}
	}
}

// Stamps returns a number for the batch before each position.
func (r *Reader) Stamps() Offsets {
	stamps := make(Offsets, len(r.cursors))
	for _, c := range r.cursors {
		stamps[c.partition] = int64(c.stamp)
	}
	return stamps
}

// Positions returns the next offset of each partition. Markers and aborted records move it too.
func (r *Reader) Positions() Offsets {
	positions := make(Offsets, len(r.cursors))
	for _, c := range r.cursors {
		positions[c.partition] = c.position
	}
	return positions
}

// Epochs returns the leader epoch of each position that has one.
func (r *Reader) Epochs() Offsets {
	epochs := make(Offsets, len(r.cursors))
	for _, c := range r.cursors {
		if c.epoch >= 0 {
			epochs[c.partition] = int64(c.epoch)
		}
	}
	return epochs
}

// Answered reports whether every partition has been fetched once, which shows that its position is good.
func (r *Reader) Answered() bool {
	return !slices.ContainsFunc(r.cursors, func(c *cursor) bool { return c.stable < 0 })
}

// GapEnds returns, for each partition, the offset after the last that the reader has found taken out by compaction.
func (r *Reader) GapEnds() Offsets {
	ends := make(Offsets, len(r.cursors))
	for _, c := range r.cursors {
		ends[c.partition] = c.gapEnd
	}
	return ends
}

// Lag returns how many offsets were there to read, and are not yet read, as of the latest fetches.
func (r *Reader) Lag() (lag int64) {
	for _, c := range r.cursors {
		lag += max(0, c.stable-c.position)
	}
	return lag
}

// Fetched returns how many bytes have been fetched and wait to be delivered.
func (r *Reader) Fetched() (size int) {
	for _, c := range r.cursors {
		size += len(c.fetched)
	}
	return size
}

// Current returns the latest time by which all that was committed is known to have been delivered, or zero.
func (r *Reader) Current() (oldest time.Time) {
	for i, c := range r.cursors {
		if c.position >= c.stable {
			c.current = c.stableAt
		}
		if i == 0 || c.current.Before(oldest) {
			oldest = c.current
		}
	}
	return oldest
}

// Wait returns when there is something to deliver, or after limit. It fails when a partition cannot be read: at
// once if no retry would help, and otherwise when the client's timeout has passed.
func (r *Reader) Wait(ctx context.Context, limit time.Duration) (ready bool, err error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for answered := false; ; {
		if err := r.fetch(ctx, func(*cursor) bool { return !answered || !ready }); err != nil {
			return false, err
		}
		if ready = r.buffered(); ready && (!answered || r.inFlight == 0) {
			return true, r.collect()
		}
		var retry <-chan time.Time
		if ready {
			timer.Reset(stragglerWait)
		} else if len(r.failing) > 0 {
			retry = time.After(max(time.Until(r.retryAt), 20*time.Millisecond))
		}
		select {
		case result := <-r.results:
			if err := r.accept(result); err != nil {
				return false, err
			}
			answered, ready = true, r.buffered()
		case <-retry:
		case <-timer.C:
			return ready, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// Deliver passes fetched records to visit, in order within each partition, until about budget bytes are used. It
// returns how many were.
func (r *Reader) Deliver(ctx context.Context, budget int, visit func(*Record) error) (used int, err error) {
	for range r.cursors {
		if used >= budget {
			break
		}
		r.turn = (r.turn + 1) % len(r.cursors)
		n, err := r.cursors[r.turn].deliver(budget-used, visit)
		if used += n; err != nil {
			return used, err
		}
	}
	// Fetch ahead only under a backlog: at the end of the log, a later fetch brings more at once.
	return used, r.fetch(ctx, func(c *cursor) bool { return c.position < c.stable })
}

// Poll is Wait and then Deliver.
func (r *Reader) Poll(ctx context.Context, limit time.Duration, visit func(*Record) error) error {
	if ready, err := r.Wait(ctx, limit); !ready || err != nil {
		return err
	}
	_, err := r.Deliver(ctx, fetchBytes, visit)
	return err
}

// Reached reports whether every partition's position is at or past its end. Compaction may since have replaced a
// record before the end by one beyond it, so after a gap the end is at least where the log stood when the gap was seen.
func (r *Reader) Reached(ends Offsets) bool {
	for _, c := range r.cursors {
		if c.position < max(ends[c.partition], c.compactedTo) {
			return false
		}
	}
	return true
}

// ReadTo delivers records until the ends are reached, and maybe some beyond.
func (r *Reader) ReadTo(ctx context.Context, ends Offsets, visit func(*Record) error) error {
	for !r.Reached(ends) {
		if err := r.Poll(ctx, time.Second, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) buffered() bool {
	for _, c := range r.cursors {
		if c.buffered() {
			return true
		}
	}
	return false
}

// collect accepts the answers that have already come.
func (r *Reader) collect() error {
	for {
		select {
		case result := <-r.results:
			if err := r.accept(result); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}
