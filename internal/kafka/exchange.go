package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const maxResponseBytes = 256 << 20

var (
	correlations atomic.Int32
	// produceBuffers serves writes alone: a fetch would sit on a large buffer while it waits, and they would multiply.
	produceBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// errAnswered ends the wait for an exchange that has its response, but keeps its connection.
var errAnswered = errors.New("answered")

// exchange carries one encoded request through kafka-go's transport and brings back the response. kafka-go's own Fetch
// drops the list of aborted transactions and each batch's last offset.
type exchange struct {
	client      *Client
	to          throttleKey
	correlation int32
	request     []byte
	response    kmsg.Response
	finish      context.CancelCauseFunc
}

var _ protocol.RawExchanger = (*exchange)(nil)

func (e *exchange) ApiKey() protocol.ApiKey                 { return protocol.ApiKey(e.to.request) }
func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

// RawExchange runs on the connection's own goroutine, and the connection goes back to the pool when it returns.
func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if err := roundTrip(conn, e.correlation, e.request, e.response); err != nil {
		return nil, err
	}
	pause := pauseAfter(e.response)
	if pause <= 0 {
		return e, nil
	}
	// The broker has muted the connection, so it would seem dead to the next request that got it.
	e.client.throttles.note(e.to, pause)
	e.finish(errAnswered)
	return e, Sleep(e.client.lifetime, pause)
}

func roundTrip(conn io.ReadWriter, correlation int32, request []byte, response kmsg.Response) error {
	if _, err := conn.Write(request); err != nil {
		return err
	}
	var head [8]byte
	if _, err := io.ReadFull(conn, head[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(head[:4])
	if size < 4 || size > maxResponseBytes || int32(binary.BigEndian.Uint32(head[4:])) != correlation {
		return errors.New("the reply does not answer the request")
	}
	body := make([]byte, size-4)
	if _, err := io.ReadFull(conn, body); err != nil {
		return err
	}
	return decodeResponse(response, body)
}

// ask sends one request to one broker, once, after any pause that the broker has asked for. With an error, the
// response is empty.
func ask[R kmsg.Response](ctx context.Context, c *Client, address string, request kmsg.Request) (R, error) {
	response, err := c.send(ctx, address, request)
	if err != nil {
		response = request.ResponseKind()
	}
	return response.(R), err
}

func (c *Client) send(ctx context.Context, address string, request kmsg.Request) (kmsg.Response, error) {
	to := throttleKey{address, kmsg.Key(request.Key())}
	produce, writing := request.(*kmsg.ProduceRequest)
	// A transaction takes its pause before it opens: see Commit.
	if !writing || produce.TransactionID == nil {
		if err := c.throttles.wait(ctx, to); err != nil {
			return nil, err
		}
	}
	timeout := attemptTimeout
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		timeout = 2*timeout + time.Duration(fetch.MaxWaitMillis)*time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	ctx, finish := context.WithCancelCause(ctx)
	defer finish(nil)

	offered, err := c.versionsOf(ctx, address)
	if err != nil {
		return nil, c.unreachable(address, err)
	}
	buffer := new([]byte)
	if writing {
		buffer = produceBuffers.Get().(*[]byte)
	}
	e := &exchange{client: c, to: to, correlation: correlations.Add(1), finish: finish}
	if e.request, e.response, err = c.encode((*buffer)[:0], offered, request, e.correlation); err != nil {
		return nil, err
	}
	if _, err := c.transport.RoundTrip(ctx, kafka.TCP(address), e); err != nil && !errors.Is(context.Cause(ctx), errAnswered) {
		return nil, c.unreachable(address, err)
	}
	if writing { // only now: the I/O of a cancelled call goes on, and still reads the buffer
		*buffer = e.request
		produceBuffers.Put(buffer)
	}
	return e.response, nil
}

// versionsOf returns what the latest connection to a broker found it to offer, connecting if there has been none.
func (c *Client) versionsOf(ctx context.Context, address string) (*versions, error) {
	for {
		c.mu.Lock()
		offered := c.versions[address]
		c.mu.Unlock()
		if offered != nil {
			return offered, nil
		}
		if _, err := c.transport.RoundTrip(ctx, kafka.TCP(address), new(connect)); err != nil {
			return nil, err
		}
	}
}

// connect is an exchange that only makes the transport connect.
type connect struct{ exchange }

func (c *connect) RawExchange(io.ReadWriter) (protocol.Message, error) { return c, nil }

func (c *Client) unreachable(address string, err error) error {
	if errors.Is(err, kafka.UnsupportedVersion) { // of a login's requests
		return err
	}
	return &ConnectionError{
		Address: address, Err: err,
		Advertised: !slices.Contains(c.options.Brokers, address),
	}
}

func decodeResponse(response kmsg.Response, body []byte) error {
	if response.IsFlexible() {
		// Kafka defines no tagged fields for the response header, so their count is one zero byte.
		if len(body) == 0 || body[0] != 0 {
			return errors.New("the reply has an unknown header")
		}
		body = body[1:]
	}
	if err := response.ReadFrom(body); err != nil {
		return fmt.Errorf("decode the %s reply: %w", kmsg.NameForKey(response.Key()), err)
	}
	return nil
}
