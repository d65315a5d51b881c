package server

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// turnPatience is how long a request waits for its turn.
const turnPatience = 30 * time.Second

// ErrBusy says that a request's turn did not come in time.
var ErrBusy = errors.New("too many queries are waiting: try again")

type clientKey struct{}

// withClient is the server's ConnContext. It notes the IP address of the client.
func withClient(ctx context.Context, conn net.Conn) context.Context {
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String()) // a TCP address always splits
	return context.WithValue(ctx, clientKey{}, host)
}

// Turns lets a few requests at a time do costly work, in an order in which no backlog holds up a newcomer. Clients' IP
// addresses take turns. Of one address the newest request goes first, since all clients behind a proxy share one.
type Turns struct {
	mu      sync.Mutex
	free    int
	waiting []*waiter      // the oldest first
	given   int            // counts the turns that requests have waited for
	latest  map[string]int // each client's last such turn, since the line was last empty
}

type waiter struct {
	client string
	called chan struct{}
}

// NewTurns returns turns for that many requests at a time.
func NewTurns(atOnce int) *Turns { return &Turns{free: atOnce, latest: map[string]int{}} }

// Take waits for a turn. Unless it fails, the caller must call Release.
func (t *Turns) Take(ctx context.Context) error {
	t.mu.Lock()
	if t.free > 0 {
		t.free--
		t.mu.Unlock()
		return nil
	}
	client, _ := ctx.Value(clientKey{}).(string)
	w := &waiter{client, make(chan struct{})}
	t.waiting = append(t.waiting, w)
	t.mu.Unlock()

	ctx, cancel := context.WithTimeoutCause(ctx, turnPatience, ErrBusy)
	defer cancel()
	select {
	case <-w.called:
		return nil
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if at := slices.Index(t.waiting, w); at >= 0 {
		t.waiting = slices.Delete(t.waiting, at, at+1)
	} else {
		t.passOn() // its turn came just as it gave up
	}
	return context.Cause(ctx)
}

// Release ends a turn.
func (t *Turns) Release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.passOn()
}

func (t *Turns) passOn() {
	if len(t.waiting) == 0 {
		t.free++
		clear(t.latest)
		return
	}
	next := 0
	for i, w := range t.waiting {
		if t.latest[w.client] <= t.latest[t.waiting[next].client] {
			next = i
		}
	}
	t.given++
	t.latest[t.waiting[next].client] = t.given
	close(t.waiting[next].called)
	t.waiting = slices.Delete(t.waiting, next, next+1)
}
