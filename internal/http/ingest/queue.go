package ingest

import (
	"bytes"
	"container/list"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
)

const (
	maxBodyBytes   = 16 << 20
	maxQueuedBytes = 4 * maxBodyBytes
	maxRequests    = 1024

	// pieceBytes is how much of a body is read before it is paid for. Each connection may hold one piece unpaid.
	pieceBytes = 8 << 10
)

var (
	errFull      = &refusal{http.StatusServiceUnavailable, "too much is waiting for Kafka: send the request again"}
	errOvertaken = &refusal{http.StatusServiceUnavailable, "the body came more slowly than others that needed its room: send the request again"}
	errTooLarge  = &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d MiB: send it in several requests", maxBodyBytes>>20)}
)

// queue bounds the requests that wait for Kafka and the bytes of all bodies, and so the server's memory.
//
// A stalled upload holds nothing that others need. It takes a request's place only once it is whole. Until then its bytes
// are only lent: when room runs out, the upload that has gone longest without sending a piece loses them.
type queue struct {
	mu              sync.Mutex
	requests, bytes int       // that are free
	arriving        list.List // of *upload, the one that sent a piece longest ago first
}

// upload is a request's body. The queue's lock guards it.
type upload struct {
	pieces    [][]byte
	bytes     int
	place     *list.Element // in arriving, or nil
	overtaken bool
}

func newQueue(requests, bytes int) *queue { return &queue{requests: requests, bytes: bytes} }

// admit reads a request's body. Unless it fails, the request keeps its place until leave is called.
func (q *queue) admit(w http.ResponseWriter, r *http.Request) (body []byte, leave func(), err error) {
	if r.ContentLength > maxBodyBytes {
		return nil, nil, errTooLarge
	}
	source := http.MaxBytesReader(w, r.Body, maxBodyBytes)
	body, err = q.read(source)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		return body, func() { q.release(len(body)) }, nil
	case errors.Is(err, errFull), errors.Is(err, errOvertaken):
		// Many clients read no answer until they have sent everything, and would see a reset and no Retry-After.
		_, _ = io.Copy(io.Discard, source)
		return nil, nil, err
	case tooLarge:
		return nil, nil, errTooLarge
	}
	return nil, nil, &refusal{http.StatusBadRequest, "cannot read the body: " + err.Error()}
}

func (q *queue) read(source io.Reader) ([]byte, error) {
	u := &upload{}
	for {
		piece, err := io.ReadAll(io.LimitReader(source, pieceBytes))
		last := len(piece) < pieceBytes
		q.mu.Lock()
		if err == nil {
			err = q.add(u, piece, last)
		}
		if err != nil {
			q.drop(u)
		}
		q.mu.Unlock()
		if err != nil {
			return nil, err
		} else if last {
			return bytes.Join(u.pieces, nil), nil // the queue no longer knows u
		}
	}
}

// add pays for a piece, and with the last one for the request's place.
func (q *queue) add(u *upload, piece []byte, last bool) error {
	if u.overtaken {
		return errOvertaken
	}
	q.unlist(u)
	for q.bytes < len(piece) && q.arriving.Len() > 0 {
		slowest := q.arriving.Front().Value.(*upload)
		slowest.overtaken = true
		q.drop(slowest)
	}
	if q.bytes < len(piece) || last && q.requests == 0 {
		return errFull
	}
	q.bytes -= len(piece)
	u.bytes += len(piece)
	if u.pieces = append(u.pieces, piece); last {
		q.requests--
	} else {
		u.place = q.arriving.PushBack(u)
	}
	return nil
}

// drop frees the bytes of an upload that is not whole.
func (q *queue) drop(u *upload) {
	q.unlist(u)
	q.bytes += u.bytes
	u.pieces, u.bytes = nil, 0
}

func (q *queue) unlist(u *upload) {
	if u.place != nil {
		q.arriving.Remove(u.place)
		u.place = nil
	}
}

func (q *queue) release(bytes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.bytes += bytes
	q.requests++
}
