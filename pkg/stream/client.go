// Package stream publishes orders and items to an ordertally pipeline on Kafka, and reads its results.
//
// [Connect] returns a [Client]. Publishing is idempotent, so after any error the same call can be made again and
// nothing counts twice. Results are read committed: nothing from a transaction that is open or was aborted is seen.
// An aggregator must be running for published records to reach the results; [Client.WaitCaughtUp] waits for that.
//
// A result can be read whole ([Client.AddressTotals]), watched ([Client.WatchAddressTotals]), or followed from a stored
// position ([Client.FollowAddressTotals]). [Client.ReadTally] and [Client.FollowTally] do so for your own tallies.
// [Denied] and [Retriable] say what to do about an error.
package stream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
	"github.com/ordertally/ordertally/internal/tally"
)

// Config says where a pipeline is. Every field has a default.
type Config struct {
	// Brokers holds the HOST:PORT of one or more brokers. The default is localhost:9092.
	Brokers []string
	// Prefix starts the names of the pipeline's topics. The default is "ordertally".
	Prefix string
	// OrdersTopic and ItemsTopic name existing topics to use as the inputs. By default the inputs are those that
	// the pipeline was created with, or else PREFIX.orders and PREFIX.items.
	OrdersTopic, ItemsTopic string

	// Partitions is the partition count of input topics that this client creates. The default is 12.
	Partitions int
	// Replication is their replication factor. The default is the broker's.
	Replication int
	// Retention is how long they keep records. The default is for ever; results cannot be rebuilt from input that
	// has expired.
	Retention time.Duration

	// Timeout is how long one request is retried before its call fails. The default is 20 seconds.
	Timeout time.Duration

	// Strict makes a publishing call fail, as HTTP does, on a record that the pipeline would make a dead letter: one
	// with an UpdatedAt over a day ahead, in another currency than the pipeline's, or an item with no LineID where lines
	// are tallied. By default it is published.
	Strict bool

	// TLS encrypts the connections; an empty one trusts the system's authorities. The default is no encryption.
	TLS *tls.Config
	// SASL logs in. The default is no login. A refused login or a missing ACL fails a call at once.
	SASL *SASL
}

// Topics holds the names of a pipeline's public topics.
type Topics struct {
	// Orders and Items are the inputs.
	Orders, Items string
	// MaxCost and AddressTotals are the results. Other clients must read them with isolation.level=read_committed.
	MaxCost, AddressTotals string
	// DeadLetters holds the messages and rows that were refused.
	DeadLetters string
	// DailyTotals is the third result. The topic exists only in a pipeline that keeps daily totals.
	DailyTotals string
}

// Client is a connection to one pipeline. It is safe for concurrent use.
type Client struct {
	kafka     *kafka.Client
	names     pipeline.Names
	options   pipeline.TopicOptions
	strict    bool
	publisher atomic.Pointer[publish.Publisher] // nil until the topics are ensured
}

// Connect returns a client once a broker has answered, or an error that names the addresses it tried. It creates
// nothing in Kafka.
func Connect(ctx context.Context, config Config) (*Client, error) {
	c := &Client{
		names:   pipeline.Names{Prefix: cmp.Or(config.Prefix, pipeline.DefaultPrefix), Orders: config.OrdersTopic, Items: config.ItemsTopic},
		options: pipeline.TopicOptions{Partitions: int32(config.Partitions), Replication: int16(config.Replication), Retention: config.Retention},
		strict:  config.Strict,
	}
	if err := cmp.Or(c.names.Validate(), config.validate()); err != nil {
		return nil, err
	}
	login, err := config.SASL.mechanism()
	if err != nil {
		return nil, err
	}
	brokers := slices.Clone(config.Brokers)
	if len(brokers) == 0 {
		brokers = []string{"localhost:9092"}
	}
	c.kafka = kafka.NewClient(kafka.Options{
		Brokers: brokers, ClientID: "ordertally-stream", TLS: config.TLS.Clone(), SASL: login, Timeout: config.Timeout,
	})
	if err := c.kafka.Reach(ctx, c.Topics().Orders); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c Config) validate() error {
	switch {
	case slices.Contains(c.Brokers, ""):
		return errors.New("one of Config.Brokers is blank")
	case c.Partitions < 0 || c.Partitions != int(int32(c.Partitions)):
		return fmt.Errorf("Config.Partitions cannot be %d", c.Partitions)
	case c.Replication < 0 || c.Replication != int(int16(c.Replication)):
		return fmt.Errorf("Config.Replication cannot be %d", c.Replication)
	case c.Retention != 0 && c.Retention < time.Millisecond:
		return fmt.Errorf("Config.Retention cannot be %v: use 0 to keep records for ever", c.Retention)
	case c.Timeout < 0:
		return fmt.Errorf("Config.Timeout cannot be %v", c.Timeout)
	}
	return nil
}

// Close releases the client's connections. Call it after every other call has returned; nothing is left to flush.
func (c *Client) Close() { c.kafka.Close() }

// Topics returns the names of the pipeline's topics. Inputs that the pipeline has adopted and [Config] does not name
// are known only after [Client.EnsureTopics].
func (c *Client) Topics() Topics {
	topics := Topics{
		Orders: cmp.Or(c.names.Orders, c.names.Prefix+".orders"), Items: cmp.Or(c.names.Items, c.names.Prefix+".items"),
		MaxCost: c.names.Changelog(tally.MaxCost), AddressTotals: c.names.Changelog(tally.AddressTotals), DeadLetters: c.names.DeadLetters(),
		DailyTotals: c.names.Changelog(tally.DailyTotals),
	}
	if publisher := c.publisher.Load(); publisher != nil {
		inputs := publisher.Inputs()
		topics.Orders, topics.Items = inputs.Orders.Name, inputs.Items.Name
	}
	return topics
}

// EnsureTopics creates the input and dead-letter topics if they are missing. The first publishing call does the
// same, so it is needed only to fail early. The result topics are created by the aggregator.
func (c *Client) EnsureTopics(ctx context.Context) error {
	if c.publisher.Load() != nil {
		return nil
	}
	publisher, err := publish.New(ctx, c.kafka, c.names, c.options)
	if err == nil {
		c.publisher.CompareAndSwap(nil, publisher)
	}
	return err
}
