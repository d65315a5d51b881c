//go:build failpoints && linux

package chaos

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// trap mishandles the product's next request of one kind that names a pipeline.
type trap struct {
	key    kmsg.Key
	prefix string
	spring func(l link, request []byte) (keepOpen bool)
	sprung atomic.Bool
}

// network is a proxy for each node. It passes whole requests and replies, one at a time.
type network struct {
	ctx       context.Context
	listeners []net.Listener
	tasks     sync.WaitGroup
	throttled sync.Map // the client ids whose writes a broker has throttled

	mu      sync.Mutex
	armed   []*trap
	dropped func(node int, key kmsg.Key) bool // the requests that never arrive, if any
}

func newNetwork(t *testing.T, nodes int) *network {
	n := &network{ctx: t.Context()}
	for range nodes {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		context.AfterFunc(n.ctx, func() { _ = listener.Close() })
		n.listeners = append(n.listeners, listener)
	}
	t.Cleanup(n.tasks.Wait)
	return n
}

func (n *network) addrs() (addrs []string) {
	for _, listener := range n.listeners {
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs
}

func (n *network) serve(nodes []string) {
	for i, listener := range n.listeners {
		n.tasks.Go(func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				n.tasks.Go(func() { n.relay(client, i, nodes[i]) })
			}
		})
	}
}

func (n *network) relay(client net.Conn, node int, addr string) {
	defer func() { _ = client.Close() }()
	broker, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer func() { _ = broker.Close() }()
	defer context.AfterFunc(n.ctx, func() { _, _ = client.Close(), broker.Close() })()
	l := link{client, broker}
	for open := true; open; {
		request := readFrame(client)
		if request == nil {
			return
		}
		switch t, dropped := n.inspect(node, request); {
		case dropped:
			return
		case t != nil:
			open = t.spring(l, request)
			t.sprung.Store(true)
		default:
			reply := l.ask(request)
			n.noteThrottle(request, reply)
			open = l.answer(reply)
		}
	}
}

// inspect disarms and returns the trap that a request falls into, if there is one.
func (n *network) inspect(node int, request []byte) (_ *trap, dropped bool) {
	key, clientID, _ := splitRequest(request)
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, t := range n.armed {
		if t.key == key && strings.HasPrefix(clientID, "ordertally-") && bytes.Contains(request, []byte(t.prefix)) {
			n.armed = slices.Delete(n.armed, i, i+1)
			return t, false
		}
	}
	return nil, n.dropped != nil && n.dropped(node, key)
}

// noteThrottle sees every reply, since a sample would mostly be of the first write after a pause, which is not throttled.
func (n *network) noteThrottle(request, reply []byte) {
	if key, clientID, _ := splitRequest(request); key == kmsg.Produce && reply != nil && strings.HasPrefix(clientID, "ordertally-") {
		response := &kmsg.ProduceResponse{Version: int16(binary.BigEndian.Uint16(request[6:]))}
		if response.ReadFrom(reply[8:]) == nil && response.ThrottleMillis > 0 {
			n.throttled.Store(clientID, true)
		}
	}
}

func (n *network) drop(which func(node int, key kmsg.Key) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dropped = which
}

// trap waits until a request of the round's has been through spring.
func (r *round) trap(key kmsg.Key, spring func(link, []byte) bool) {
	n, t := r.cluster.network, &trap{key: key, prefix: r.prefix, spring: spring}
	n.mu.Lock()
	n.armed = append(n.armed, t)
	n.mu.Unlock()
	r.await("the trap to spring", t.sprung.Load)
}

type link struct{ client, broker net.Conn }

func (l link) ask(request []byte) []byte {
	_, _ = l.broker.Write(request) // the read fails too
	return readFrame(l.broker)
}

func (l link) answer(reply []byte) bool {
	_, err := l.client.Write(reply)
	return reply != nil && err == nil
}

func readFrame(conn net.Conn) []byte {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	if _, err := io.ReadFull(conn, frame[4:]); err != nil {
		return nil
	}
	return frame
}

// splitRequest reads the header: size, key, version, correlation id and client id.
func splitRequest(frame []byte) (key kmsg.Key, clientID string, bodyAt int) {
	bodyAt = 14 + max(0, int(int16(binary.BigEndian.Uint16(frame[12:]))))
	return kmsg.Key(binary.BigEndian.Uint16(frame[4:])), string(frame[14:bodyAt]), bodyAt
}

func reframe(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

// refuseOnePartition keeps one partition of a produce request from the broker, and answers for it with an error.
func refuseOnePartition(refusal *kerr.Error) func(link, []byte) bool {
	return func(l link, frame []byte) bool {
		_, _, bodyAt := splitRequest(frame)
		request := &kmsg.ProduceRequest{Version: int16(binary.BigEndian.Uint16(frame[6:]))}
		must(0, request.ReadFrom(frame[bodyAt:]))
		topic := &request.Topics[0]
		refused := kmsg.ProduceResponseTopic{Topic: topic.Topic, Partitions: []kmsg.ProduceResponseTopicPartition{
			{Partition: topic.Partitions[0].Partition, ErrorCode: refusal.Code},
		}}
		topic.Partitions = topic.Partitions[1:]
		reply := l.ask(reframe(request.AppendTo(slices.Clone(frame[:bodyAt]))))
		response := &kmsg.ProduceResponse{Version: request.Version}
		if reply == nil || response.ReadFrom(reply[8:]) != nil {
			return false
		}
		response.Topics = append(response.Topics, refused)
		return l.answer(reframe(response.AppendTo(slices.Clone(reply[:8]))))
	}
}

func networkFaults() (faults []fault) {
	add := func(name string, key kmsg.Key, spring func(link, []byte) bool) {
		faults = append(faults, fault{name, func(r *round) { r.trap(key, spring) }})
	}
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn} {
		add(key.Name()+": request lost", key, func(link, []byte) bool { return false })
		add(key.Name()+": reply lost", key, func(l link, request []byte) bool {
			l.ask(request)
			return false
		})
		add(key.Name()+": reply duplicated", key, func(l link, request []byte) bool {
			return l.answer(slices.Repeat(l.ask(request), 2))
		})
		add(key.Name()+": reply delayed until the client gives up", key, func(l link, request []byte) bool {
			reply := l.ask(request)
			readFrame(l.client) // returns when the client hangs up
			return l.answer(reply)
		})
		add(key.Name()+": request arrives late, after its retry", key, func(l link, request []byte) bool {
			_ = l.client.Close()
			time.Sleep(time.Second)
			l.ask(request)
			return false
		})
	}
	add("Produce: one partition refused for now", kmsg.Produce, refuseOnePartition(kerr.NotEnoughReplicas))
	add("Produce: one partition refused for good", kmsg.Produce, refuseOnePartition(kerr.InvalidRecord))
	return faults
}
