// Package query serves an aggregator's results, status and metrics, and the page that shows them.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/http/page"
	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/results/view"
)

// Options is what the routes need to know of their process.
type Options struct {
	Version string
	Brokers []string
	Ingest  bool   // the same server takes POST /v1/orders
	Scratch string // a folder for temporary files; blank is the system's

	// DownloadStall is how long a client may take over one piece of a download; by default 20 s.
	DownloadStall time.Duration
}

type handler struct {
	Options
	aggregator *aggregator.Aggregator
	log        *slog.Logger

	downloads   downloadPlaces
	status      recent[status.Status]
	deadLetters *deadletters.Index
	refreshed   recent[*deadletters.Index]

	listings  *digests[*rank.Listing] // nil for a selection that is too large
	diskPages *digests[rank.Page]     // of such selections
	summaries *digests[[]rank.Row]
	searches  *server.Turns
	indexScan *server.Turns // held by the one request that reads all orders
}

func newHandler(a *aggregator.Aggregator, options Options, log *slog.Logger) *handler {
	options.DownloadStall = cmp.Or(options.DownloadStall, 20*time.Second)
	return &handler{
		Options: options, aggregator: a, log: log,
		deadLetters: a.DeadLetters,
		listings:    newDigests[*rank.Listing](a.View.Read),
		diskPages:   newDigests[rank.Page](a.View.Read),
		summaries:   newDigests[[]rank.Row](a.View.Read),
		searches:    server.NewTurns(mostSearches),
		indexScan:   server.NewTurns(1),
	}
}

// Register adds the routes. The aggregator must keep a view.
func Register(mux *http.ServeMux, a *aggregator.Aggregator, options Options, log *slog.Logger) {
	s := newHandler(a, options, log)
	registry := a.Metrics().Registry
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	page.Register(mux)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /readyz", s.handle(s.ready))
	mux.HandleFunc("GET /v1/status", s.handle(s.getStatus))
	mux.HandleFunc("GET /v1/dead-letters", s.handle(s.getDeadLetters))
	mux.HandleFunc("GET /v1/dead-letters.zip", s.handle(s.downloadDeadLetters))
	mux.HandleFunc("GET /v1/results", s.handle(s.listResults))
	mux.HandleFunc("GET /v1/results/{name}", s.handle(s.getResult))
	mux.HandleFunc("GET /v1/results/{name}/currencies", s.handle(s.getCurrencies))
	mux.HandleFunc("GET /v1/results/{name}/orders", s.handle(s.listOrdersBehind))
	mux.HandleFunc("GET /v1/addresses", s.handle(s.listAddresses))
	mux.HandleFunc("GET /v1/addresses/{address...}", s.handle(s.getAddress))
	mux.HandleFunc("GET /v1/addresses/{address}/orders", s.handle(s.listOrders))
	mux.HandleFunc("GET /v1/orders/{id...}", s.handle(s.getOrder))
	mux.HandleFunc("GET /v1/daily", s.handle(s.getDaily))
	mux.HandleFunc("GET /v1/max-cost/{orderId...}", s.handle(s.getMaxCost))
	mux.HandleFunc("GET /v1/downloads/{file}", s.handle(s.download))
}

// catchingUpHeader is on every answer while the results are being rebuilt.
const catchingUpHeader = "Ordertally-Catching-Up"

// problem is an error with its status.
type problem struct {
	status int
	error
}

func (s *handler) handle(route func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.aggregator.View.Rebuilding() { // asked first, since a rebuild can only end meanwhile
			w.Header().Set(catchingUpHeader, "true")
		}
		err := route(w, r)
		if errors.Is(err, view.ErrNoIndex) {
			err = errNoIndex
		}
		if p, known := errors.AsType[problem](err); known {
			server.Error(w, p.status, p.Error())
		} else if errors.Is(err, server.ErrBusy) {
			server.Error(w, http.StatusServiceUnavailable, err.Error())
		} else if view.Retriable(err) {
			server.Error(w, http.StatusServiceUnavailable, view.ErrLoading.Error())
		} else if err != nil && !errors.Is(err, context.Canceled) { // else the client has gone
			s.log.Error("cannot answer a request", "route", r.Pattern, "error", err)
			server.Error(w, http.StatusInternalServerError, "the aggregator's log has the cause")
		}
	}
}

// number reads a query parameter.
func number(r *http.Request, name string, usual, least, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, problem{http.StatusBadRequest, fmt.Errorf("%s must be a whole number from %d to %d", name, least, most)}
	}
	return n, nil
}
