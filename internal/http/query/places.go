package query

import (
	"fmt"
	"net"
	"net/http"
	"sync"
)

// A download holds megabytes of buffers, and a snapshot that a rebuild of the view waits for.
const (
	mostDownloads         = 8
	mostDownloadsOfClient = 6 // so that one client with slow downloads leaves room for the others
)

// downloadPlaces counts the downloads that are under way. The zero value has none.
type downloadPlaces struct {
	mu       sync.Mutex
	all      int
	byClient map[string]int // by IP address
}

// take gives a place to the client at a remote address, until it calls leave.
func (p *downloadPlaces) take(remote string) (leave func(), err error) {
	client, _, _ := net.SplitHostPort(remote) // a TCP address always splits
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.all == mostDownloads || p.byClient[client] == mostDownloadsOfClient {
		return nil, problem{http.StatusServiceUnavailable, fmt.Errorf("%d downloads are under way: try again when one has ended", p.all)}
	} else if p.byClient == nil {
		p.byClient = map[string]int{}
	}
	p.all++
	p.byClient[client]++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.all--
		if p.byClient[client]--; p.byClient[client] == 0 {
			delete(p.byClient, client)
		}
	}, nil
}
