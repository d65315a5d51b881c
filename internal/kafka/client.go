// Package kafka holds the Kafka mechanics that know nothing of orders: committed reads, idempotent and
// transactional writes, group membership and topic administration.
//
// kafka-go supplies the pool of connections and the consumer group. Its Reader and Writer are not used: the
// Reader delivers aborted records and markers (kafka-go #1332) and the Writer has no idempotence. Requests are kmsg
// structs, in versions that are agreed with each broker: see needs.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// DefaultTimeout is how long an operation is retried unless Options says otherwise.
	DefaultTimeout = 20 * time.Second

	dialTimeout = 5 * time.Second
	// attemptTimeout leaves time, within DefaultTimeout, to try another broker when one hangs.
	attemptTimeout = 8 * time.Second
)

// Options says how to reach a cluster.
type Options struct {
	Brokers  []string
	ClientID string
	TLS      *tls.Config
	SASL     sasl.Mechanism
	Timeout  time.Duration // how long one operation is retried before it fails
	// Dial, if set, takes the place of TCP, for a broker in this process.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client sends requests to a cluster. It is safe for concurrent use.
//
// It routes requests itself, because kafka-go does not refresh its metadata after NotLeader and looks up the
// coordinator, ignoring errors, before every call.
type Client struct {
	options   Options
	transport *kafka.Transport
	formatter *kmsg.RequestFormatter
	throttles throttles
	breaks    atomic.Int64 // how often a broker has stopped answering a reader
	lifetime  context.Context
	end       context.CancelFunc

	mu           sync.Mutex
	preferred    string // the address that last answered a request that any broker can take
	brokers      map[int32]string
	controller   int32
	leaders      map[Partition]int32
	epochs       Offsets // the highest that each partition's leader has had
	coordinators map[coordinatorKey]string
	versions     map[string]*versions // by address
	batchLimits  map[string]int       // for the topics that have found a batch too large
}

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s[%d]", p.Topic, p.Index) }

// NewClient returns a client that connects on first use.
func NewClient(options Options) *Client {
	if options.Timeout <= 0 {
		options.Timeout = DefaultTimeout
	}
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext
	}
	lifetime, end := context.WithCancel(context.Background())
	c := &Client{
		options: options, lifetime: lifetime, end: end,
		transport: &kafka.Transport{
			ClientID: options.ClientID, DialTimeout: dialTimeout, IdleTimeout: 2 * time.Minute,
			// The transport's own metadata goes unused: keep it small and rare.
			MetadataTopics: []string{}, MetadataTTL: 30 * time.Second,
		},
		formatter:    kmsg.NewRequestFormatter(kmsg.FormatterClientID(options.ClientID)),
		throttles:    throttles{until: map[throttleKey]time.Time{}},
		brokers:      map[int32]string{},
		epochs:       Offsets{},
		leaders:      map[Partition]int32{},
		coordinators: map[coordinatorKey]string{},
		versions:     map[string]*versions{},
		batchLimits:  map[string]int{},
	}
	c.transport.Dial = c.dial
	return c
}

// Close releases the client's connections.
func (c *Client) Close() {
	c.end()
	c.transport.CloseIdleConnections()
}

// Timeout returns how long one operation is retried.
func (c *Client) Timeout() time.Duration { return c.options.Timeout }

type retryKey struct{}

// OnRetry returns a context under which every failure that is about to be retried is passed to tell.
func OnRetry(ctx context.Context, tell func(error)) context.Context {
	return context.WithValue(ctx, retryKey{}, tell)
}

// Retry runs attempt until it succeeds, fails for good, or the client's timeout has passed. A quota's pause that the
// timeout has no room for is added to it.
func (c *Client) Retry(ctx context.Context, attempt func(context.Context) error) error {
	for left := c.options.Timeout; ; {
		began := time.Now()
		err := c.retryFor(ctx, left, attempt)
		throttled, paused := errors.AsType[*ThrottledError](err)
		if left -= time.Since(began); !paused || !Retriable(err) || left <= 0 {
			return err
		}
		if cause := Sleep(ctx, throttled.Pause); errors.Is(cause, context.Canceled) {
			return cause
		} else if cause != nil {
			return err
		}
	}
}

func (c *Client) retryFor(ctx context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	deadline, _ := bounded.Deadline()
	var last error
	var final bool
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: 500 * time.Millisecond}
	_, err := backoff.Retry(bounded, func() (none struct{}, err error) {
		err = attempt(bounded)
		if final = err == nil || !Retriable(err) || Throttled(err); final {
			return none, backoff.Permanent(err)
		}
		if tell, watched := ctx.Value(retryKey{}).(func(error)); watched {
			tell(err)
		}
		// An attempt that the deadline cut short says less than the one before it. The clock tells: a socket's deadline
		// can pass before the context notices, and has an error of its own.
		if last == nil || time.Now().Before(deadline) && !errors.Is(err, context.DeadlineExceeded) {
			last = err
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	switch {
	case final:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	}
	return last
}

// Sleep waits for d, or returns the context's error if it ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// askAny sends a request to the first broker that answers.
func askAny[R kmsg.Response](ctx context.Context, c *Client, request kmsg.Request) (response R, err error) {
	var failures []error
	for _, address := range c.candidates() {
		if response, err = ask[R](ctx, c, address, request); err == nil {
			c.mu.Lock()
			c.preferred = address
			c.mu.Unlock()
			return response, nil
		}
		if !Retriable(err) {
			return response, err
		}
		if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	c.mu.Lock()
	c.preferred = ""
	c.mu.Unlock()
	return response, joinErrors(failures)
}

func (c *Client) candidates() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := map[string]bool{"": true}
	var addresses []string
	add := func(address string) {
		if !seen[address] {
			seen[address] = true
			addresses = append(addresses, address)
		}
	}
	add(c.preferred)
	for _, address := range c.options.Brokers {
		add(address)
	}
	for _, address := range c.brokers {
		add(address)
	}
	return addresses
}

type coordinatorKey struct {
	kind kafka.CoordinatorKeyType
	name string
}

// askCoordinator sends a request to a group's or a transaction's coordinator and passes the response to check.
func askCoordinator[R kmsg.Response](ctx context.Context, c *Client, key coordinatorKey, request kmsg.Request, check func(R) error) error {
	address, err := c.coordinator(ctx, key)
	if err != nil {
		return err
	}
	response, err := ask[R](ctx, c, address, request)
	if err == nil {
		err = check(response)
	}
	if err != nil && !errors.Is(err, kafka.ConcurrentTransactions) {
		c.mu.Lock()
		delete(c.coordinators, key)
		c.mu.Unlock()
	}
	return err
}

func (c *Client) coordinator(ctx context.Context, key coordinatorKey) (string, error) {
	c.mu.Lock()
	address, known := c.coordinators[key]
	c.mu.Unlock()
	if known {
		return address, nil
	}
	request := &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: key.name, CoordinatorType: int8(key.kind)}
	response, err := askAny[*kmsg.FindCoordinatorResponse](ctx, c, request)
	if err != nil {
		return "", err
	}
	if err := refusal(response.ErrorCode, nil, "find the coordinator of", key.name); err != nil {
		return "", err
	}
	address = hostPort(response.Host, response.Port)
	c.mu.Lock()
	c.coordinators[key] = address
	c.mu.Unlock()
	return address, nil
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }
