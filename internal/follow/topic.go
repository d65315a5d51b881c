package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

const (
	// checkInterval is how often a Topic makes sure that its name still stands for the same topic.
	checkInterval = time.Second
	// missesBelieved is how many checks in a row must miss the topic, since one broker's metadata can lag.
	missesBelieved = 3
	retryPause     = 100 * time.Millisecond
	readBytes      = 8 << 20
)

// TopicOptions says how a topic is followed.
type TopicOptions struct {
	From      *Bookmark
	Patient   bool // wait out outages of any length, not only for the client's timeout
	AllowGaps bool // as in Options
}

// Topic follows every partition of a topic, and notices when the topic is deleted. It must be closed.
type Topic struct {
	*Follower
	patient bool

	topic   kafka.Topic
	checkAt time.Time
	misses  int
}

// Open starts to follow a topic. It has caught up at the high watermarks of this moment.
// Its errors include ErrNoTopic and ErrCannotResume.
func Open(ctx context.Context, client *kafka.Client, name string, options TopicOptions) (*Topic, error) {
	if options.From != nil && options.From.Topic != name {
		return nil, fmt.Errorf("the position is one of topic %s, not of %s", options.From.Topic, name)
	}
	t := &Topic{patient: options.Patient}
	if err := t.retry(ctx, func() error { return t.start(ctx, client, name, options) }); err != nil {
		return nil, err
	}
	t.checkAt = time.Now().Add(checkInterval)
	return t, nil
}

func (t *Topic) start(ctx context.Context, client *kafka.Client, name string, options TopicOptions) error {
	topics, err := client.Topics(ctx, name)
	if err != nil {
		return err
	}
	topic, exists := topics[name]
	if !exists {
		return fmt.Errorf("cannot read topic %s: %w", name, ErrNoTopic)
	}
	var from Position
	if options.From == nil {
		from, err = Beginning(ctx, client, kafka.PartitionsOf(topic))
	} else {
		from, err = options.From.positionIn(topic)
	}
	if err != nil {
		return err
	}
	ends, err := client.Offsets(ctx, kafka.HighWatermark, kafka.PartitionsOf(topic))
	if err != nil {
		return err
	}
	t.topic = topic
	t.Follower, err = New(client, Options{Topics: []kafka.Topic{topic}, Ends: ends, From: from, AllowGaps: options.AllowGaps})
	return err
}

// Read passes the records that come within about a second to visit: about 8 MiB at most.
// After an error, which may be ErrCannotResume, they must be dropped.
func (t *Topic) Read(ctx context.Context, visit func(*kafka.Record) error) error {
	// An error of visit's is final, even if it is one of Kafka's that could be retried.
	var stopped error
	err := t.deliver(ctx, checkInterval, readBytes, func(record *kafka.Record) error {
		if stopped = ctx.Err(); stopped == nil {
			stopped = visit(record)
		}
		return stopped
	})
	if stopped != nil {
		return stopped
	}
	if err == nil && time.Now().After(t.checkAt) || t.waitsOut(err) {
		err = t.checkExists(ctx)
	}
	if t.waitsOut(err) {
		err = kafka.Sleep(ctx, retryPause)
	}
	if err != nil {
		return explain(ctx, err)
	}
	return t.retry(ctx, func() error { return t.advance(ctx) })
}

// Bookmark returns where to resume after the records that have been read.
func (t *Topic) Bookmark() *Bookmark { return bookmarkOf(t.topic, t.Position()) }

func (t *Topic) checkExists(ctx context.Context) error {
	topics, err := t.client.Topics(ctx, t.topic.Name)
	t.checkAt = time.Now().Add(checkInterval)
	if err != nil {
		return err
	}
	if topics[t.topic.Name].ID == t.topic.ID {
		t.misses = 0
		return nil
	}
	if t.misses++; t.misses < missesBelieved {
		return nil
	}
	return resetError(fmt.Sprintf("topic %s was deleted or created again, as a reset of the pipeline does", t.topic.Name))
}

func (t *Topic) waitsOut(err error) bool { return t.patient && kafka.Retriable(err) }

// retry repeats a step for as long as it fails in a way that the follower waits out.
func (t *Topic) retry(ctx context.Context, step func() error) error {
	for {
		if err := step(); !t.waitsOut(err) {
			return explain(ctx, err)
		}
		if err := kafka.Sleep(ctx, retryPause); err != nil {
			return err
		}
	}
}

// explain turns an error of the reading into the one that a Topic's caller gets.
func explain(ctx context.Context, err error) error {
	outside, isOutside := errors.AsType[*kafka.OutOfRangeError](err)
	switch {
	case isOutside && outside.Truncated:
		return resetError(outside.Error())
	case isOutside:
		return resetError(outside.Error() + " any more")
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	}
	return err
}
