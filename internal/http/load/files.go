package load

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/ordertally/ordertally/internal/files/ingest"
	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/http/server"
)

const (
	mostFileBytes = 1 << 30
	// fileTime is how long a file may take to arrive and be loaded.
	fileTime         = 30 * time.Minute
	progressInterval = 200 * time.Millisecond
	mostMessages     = 20
)

// The server keeps nothing between requests. Each brings the file, and the answers so far as the flags in its query.

// open surveys the file of a request.
func (s *handler) open(w http.ResponseWriter, r *http.Request, screen ingest.Screen) (*ingest.Job, error) {
	control, until := http.NewResponseController(w), time.Now().Add(fileTime)
	_ = errors.Join(control.SetReadDeadline(until), control.SetWriteDeadline(until)) // a closed connection fails the read too
	query, calendar := r.URL.Query(), s.publisher.Inputs().Admission().Calendar
	options := ingest.Options{Options: s.base.With(mapping.FlagsOf(query)), Screen: screen}
	options.GivenZone, options.Timezone, options.Purpose.Calendar = query.Get("timezone"), cmp.Or(options.Timezone, calendar.Zone), calendar
	if err := records.Check(options.Options); err != nil {
		return nil, badRequest{err}
	}
	job, err := ingest.OpenUpload(r.Context(), options, path.Base(cmp.Or(query.Get("name"), "upload")), http.MaxBytesReader(w, r.Body, mostFileBytes))
	if err != nil {
		return nil, badRequest{err}
	}
	return job, nil
}

// reviewed has a question that must be answered, or else what the file comes to.
type reviewed struct {
	About    string            `json:"about,omitempty"` // why the question is asked
	Question *mapping.Question `json:"question,omitempty"`
	Review   *ingest.Review    `json:"review,omitempty"`
}

func (s *handler) review(w http.ResponseWriter, r *http.Request) error {
	job, err := s.open(w, r, &screen{})
	if q, is := errors.AsType[*mapping.Question](err); is {
		server.JSON(w, http.StatusOK, reviewed{About: err.Error(), Question: q})
		return nil
	} else if err != nil {
		return err
	}
	defer job.Close()
	if q := job.Optional(); q != nil {
		server.JSON(w, http.StatusOK, reviewed{About: q.Error(), Question: q})
		return nil
	}
	review, err := job.Review()
	if err != nil {
		return badRequest{err}
	}
	server.JSON(w, http.StatusOK, reviewed{Review: &review})
	return nil
}

// event is a line of the answer to a load. The last has the rows or an error.
type event struct {
	Stage    string          `json:"stage,omitempty"`
	Done     int64           `json:"done,omitempty"`
	Size     int64           `json:"size,omitempty"`
	Rows     *ingest.Summary `json:"rows,omitempty"`
	Messages []string        `json:"messages,omitempty"`
	Error    string          `json:"error,omitempty"`
}

func (s *handler) load(w http.ResponseWriter, r *http.Request) error {
	progress := &screen{}
	job, err := s.open(w, r, progress)
	if err != nil {
		return err
	}
	defer job.Close()
	w.Header().Set("Content-Type", "application/jsonl")
	progress.send = func(e event) {
		_ = errors.Join(json.NewEncoder(w).Encode(e), http.NewResponseController(w).Flush()) // a client that has gone ends the context
	}
	summary, err := job.Publish(r.Context(), s.publisher)
	if err != nil {
		progress.send(event{Error: err.Error()})
	} else {
		progress.send(event{Rows: &summary, Messages: progress.messages})
	}
	return nil
}

// screen is an ingest.Screen that sends the progress to the client, and keeps the first messages.
type screen struct {
	send func(event) // nil until the answer has begun

	mu       sync.Mutex
	sent     time.Time
	messages []string
}

func (s *screen) Show(name string, position, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.send != nil && time.Since(s.sent) > progressInterval {
		s.sent = time.Now()
		s.send(event{Stage: name, Done: position, Size: size})
	}
}

func (s *screen) Clear() {}

func (s *screen) Println(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.messages) < mostMessages {
		s.messages = append(s.messages, text)
	}
}
