// Package load takes what a person sends from the page: an export, or the correction of a dead letter.
package load

import (
	"errors"
	"log/slog"
	"net/http"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/publish"
)

// mostAtOnce bounds the files and repairs that are being read. Each holds one of the publisher's few writers.
const mostAtOnce = 2

type handler struct {
	publisher *publish.Publisher
	letters   *deadletters.Index
	base      mapping.Options
	turns     chan struct{}
	log       *slog.Logger
}

// Register adds the routes. Every file is read with the base options, and with those of its request over them.
func Register(mux *http.ServeMux, publisher *publish.Publisher, letters *deadletters.Index, base mapping.Options, log *slog.Logger) {
	s := &handler{publisher, letters, base, make(chan struct{}, mostAtOnce), log}
	mux.HandleFunc("POST /v1/files/review", s.handle(s.review))
	mux.HandleFunc("POST /v1/files", s.handle(s.load))
	mux.HandleFunc("GET /v1/dead-letters/{id}", s.handle(s.draft))
	mux.HandleFunc("POST /v1/dead-letters/{id}", s.handle(s.mend))
	mux.HandleFunc("POST /v1/dead-letters/dismiss", s.handle(s.dismiss))
}

// badRequest is a fault of what was sent.
type badRequest struct{ error }

func (b badRequest) Unwrap() error { return b.error }

func (s *handler) handle(route func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case s.turns <- struct{}{}:
			defer func() { <-s.turns }()
		default:
			server.Error(w, http.StatusServiceUnavailable, "other files are being read: try again in a moment")
			return
		}
		if err := route(w, r); err != nil {
			server.Error(w, s.statusOf(r, err), err.Error())
		}
	}
}

func (s *handler) statusOf(r *http.Request, err error) int {
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return http.StatusRequestEntityTooLarge
	} else if _, is := errors.AsType[badRequest](err); is {
		return http.StatusBadRequest
	} else if _, is := errors.AsType[*deadletters.UnknownError](err); is {
		return http.StatusNotFound
	} else if _, is := errors.AsType[*publish.ForeignError](err); is {
		return http.StatusConflict
	}
	if r.Context().Err() == nil { // a client that hangs up is no fault of Kafka's
		s.log.Warn("cannot answer a request", "route", r.Pattern, "error", err)
	}
	return http.StatusServiceUnavailable
}
