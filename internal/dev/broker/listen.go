package broker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const privateAddr = "127.0.0.1:0"

// resolve returns the address to listen on and to advertise.
func resolve(hostPort string) (string, error) {
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(hostPort, privateAddr))
	if err != nil {
		return "", fmt.Errorf("cannot listen on %q: %w", hostPort, err)
	}
	if addr.IP == nil || addr.IP.IsUnspecified() {
		return "", fmt.Errorf("cannot listen on %q: a broker tells clients which address to connect to, and a wildcard "+
			"names none: use 127.0.0.1:%d, or this machine's name or address to serve other machines", hostPort, addr.Port)
	}
	return addr.String(), nil
}

// listen opens no port if the address is inProcess.
func listen(ctx context.Context, addr string) (*listener, error) {
	l := &listener{accepted: make(chan accepted), closed: make(chan struct{})}
	if addr == string(inProcess) {
		return l, nil
	}
	var err error
	if l.port, err = new(net.ListenConfig).Listen(ctx, "tcp", addr); errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%w: stop the program that uses the port, or listen on another", err)
	} else if err != nil {
		return nil, err
	}
	l.accepting.Go(func() {
		for {
			conn, err := l.port.Accept()
			if l.offer(accepted{conn, true, err}) != nil || err != nil {
				return
			}
		}
	})
	return l, nil
}

// inProcess is what a broker with no port calls itself. No host has such a name.
const inProcess namedAddr = "embedded.invalid:9092"

type namedAddr string

func (a namedAddr) Network() string { return "tcp" }
func (a namedAddr) String() string  { return string(a) }

// listener takes connections from this process, and from a port if it has one.
type listener struct {
	port      net.Listener
	accepted  chan accepted
	accepting sync.WaitGroup
	closed    chan struct{}
	closing   sync.Once
}

type accepted struct {
	conn   net.Conn
	client bool // it is a user's, and not the pipeline's own
	err    error
}

func (l *listener) offer(a accepted) error {
	select {
	case l.accepted <- a:
		return nil
	case <-l.closed:
		if a.conn != nil {
			_ = a.conn.Close() // nothing was sent
		}
		return net.ErrClosed
	}
}

func (l *listener) dial(client bool) (net.Conn, error) {
	near, far := net.Pipe()
	if err := l.offer(accepted{far, client, nil}); err != nil {
		return nil, err
	}
	return near, nil
}

func (l *listener) Addr() net.Addr {
	if l.port == nil {
		return inProcess
	}
	return l.port.Addr()
}

func (l *listener) Close() (err error) {
	l.closing.Do(func() {
		if close(l.closed); l.port != nil {
			err = l.port.Close()
		}
		l.accepting.Wait()
	})
	return err
}

// kafkaOnly hangs up on whatever is not a Kafka request, such as a browser sent to the wrong port. kfake would
// allocate as much as the first four bytes say, and panics on a request of an unknown kind.
//
// Once the node has failed, no reply leaves it. kfake logs a failure before it answers the request that met it.
type kafkaOnly struct {
	*listener
	node *node
}

func (l kafkaOnly) Accept() (net.Conn, error) {
	select {
	case <-l.closed:
		return nil, net.ErrClosed
	case a := <-l.accepted:
		if a.err != nil {
			if !errors.Is(a.err, net.ErrClosed) { // kfake stops listening at any error, without a word
				l.node.log.fail(a.err)
			}
			return nil, a.err
		}
		return &kafkaConn{Conn: a.conn, in: bufio.NewReader(a.conn), client: a.client, node: l.node}, nil
	}
}

type kafkaConn struct {
	net.Conn
	in   *bufio.Reader
	left int // unread bytes of the present request

	client bool
	node   *node
}

func (c *kafkaConn) Write(p []byte) (int, error) {
	if err := context.Cause(c.node.log.failed); err != nil {
		return 0, errors.Join(err, c.Close())
	} else if c.node.closing.Load() {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return c.Conn.Write(p)
}

func (c *kafkaConn) Read(p []byte) (int, error) {
	const sizeBytes, keyBytes, maxRequest = 4, 2, 100 << 20 // the limit is Apache Kafka's default
	if c.left == 0 {
		head, err := c.in.Peek(sizeBytes + keyBytes)
		if err != nil {
			return 0, err
		}
		size, key := binary.BigEndian.Uint32(head), int16(binary.BigEndian.Uint16(head[sizeBytes:]))
		if size < keyBytes || size > maxRequest || kmsg.RequestForKey(key) == nil {
			return 0, errors.New("not a Kafka request")
		}
		if c.client && key == kmsg.Produce.Int16() {
			c.node.noteClient()
		}
		c.left = sizeBytes + int(size)
	}
	n, err := c.in.Read(p[:min(len(p), c.left)])
	c.left -= n
	return n, err
}
