package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// soonestRenewal is how long after one login Kafka takes the next on the same connection.
const soonestRenewal = time.Second

// connection is a connection to a broker that keeps itself logged in. kafka-go logs in only once, and a broker hangs
// up on a session that has ended (KIP-368).
//
// Its user must read each response before it writes the next request, as kafka-go's transport and group do.
type connection struct {
	net.Conn
	client   *Client
	versions *versions
	renewAt  time.Time // zero if the session does not end
	unsent   int       // what is left of the request being written
}

// dial connects, learns the broker's versions and logs in.
func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	raw, err := c.options.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: raw, client: c, versions: &versions{address, map[int16]kmsg.ApiVersionsResponseApiKey{}}}
	if config := c.options.TLS; config != nil {
		if config.ServerName == "" {
			config = config.Clone()
			config.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
		}
		conn.Conn = tls.Client(raw, config)
	}
	keep := context.AfterFunc(ctx, func() { _ = raw.Close() })
	if err = conn.greet(ctx); !keep() {
		err = ctx.Err()
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.versions[address] = conn.versions
	return conn, nil
}

func (c *connection) greet(ctx context.Context) error {
	var response kmsg.ApiVersionsResponse // version 0, which every broker takes
	correlation := correlations.Add(1)
	request := c.client.formatter.AppendRequest(nil, new(kmsg.ApiVersionsRequest), correlation)
	if err := roundTrip(c.Conn, correlation, request, &response); err != nil {
		return err
	}
	for _, offer := range response.ApiKeys {
		c.versions.offered[offer.ApiKey] = offer
	}
	if err := refusal(response.ErrorCode, nil, "list the versions of", c.versions.address); err != nil || c.client.options.SASL == nil {
		return err
	}
	return c.logIn(ctx)
}

// askOn is ask for the requests of a login.
func askOn[R kmsg.Response](c *connection, request kmsg.Request) (none R, _ error) {
	correlation := correlations.Add(1)
	encoded, response, err := c.client.encode(nil, c.versions, request, correlation)
	if err != nil {
		return none, err
	}
	return response.(R), roundTrip(c.Conn, correlation, encoded, response)
}

// logIn starts the mechanism afresh, so one with tokens can give a new token each time.
func (c *connection) logIn(ctx context.Context) error {
	mechanism, began := c.client.options.SASL, time.Now()
	host, port, _ := net.SplitHostPort(c.versions.address) // it has been dialled
	number, _ := strconv.Atoi(port)
	ctx = sasl.WithMetadata(ctx, &sasl.Metadata{Host: host, Port: number})
	login, message, err := mechanism.Start(ctx)
	if err != nil {
		return err
	}
	handshake, err := askOn[*kmsg.SASLHandshakeResponse](c, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism.Name()})
	if err != nil {
		return err
	} else if handshake.ErrorCode != 0 {
		return kafka.Error(handshake.ErrorCode)
	}
	var lifetime time.Duration
	for done := false; !done; {
		response, err := askOn[*kmsg.SASLAuthenticateResponse](c, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: message})
		switch {
		case err != nil:
			return err
		case response.ErrorCode != 0 && response.ErrorMessage != nil:
			return fmt.Errorf("%w: %s", kafka.Error(response.ErrorCode), *response.ErrorMessage)
		case response.ErrorCode != 0:
			return kafka.Error(response.ErrorCode)
		}
		if done, message, err = login.Next(ctx, response.SASLAuthBytes); err != nil {
			return err
		}
		// A session of a year is as good as one of centuries, which would overflow.
		lifetime = time.Duration(min(response.SessionLifetimeMillis, 365*24*time.Hour.Milliseconds())) * time.Millisecond
	}
	if c.renewAt = (time.Time{}); lifetime > 0 {
		// Half leaves a request time to arrive, even on a slow or throttled connection.
		c.renewAt = time.Now().Add(max(soonestRenewal, lifetime/2-time.Since(began)))
	}
	return nil
}

// Write renews the session between requests, if that is due. Kafka also renews one that ended while it was idle.
func (c *connection) Write(p []byte) (int, error) {
	const sizeBytes = 4
	if c.unsent == 0 && len(p) >= sizeBytes {
		if !c.renewAt.IsZero() && time.Now().After(c.renewAt) {
			ctx, cancel := context.WithTimeout(c.client.lifetime, dialTimeout)
			defer cancel()
			if err := c.logIn(ctx); err != nil {
				return 0, err
			}
		}
		c.unsent = sizeBytes + int(binary.BigEndian.Uint32(p))
	}
	n, err := c.Conn.Write(p)
	c.unsent -= n
	return n, err
}

// SetWriteDeadline sets both deadlines, since a write may have to read the answers of a login.
func (c *connection) SetWriteDeadline(t time.Time) error { return c.SetDeadline(t) }
