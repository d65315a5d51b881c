// Package ingest accepts orders, items and deletes over HTTP, and answers once Kafka has acknowledged them.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	kafkago "github.com/segmentio/kafka-go"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/publish"
	"github.com/ordertally/ordertally/pkg/order"
)

const (
	// publishTimeout covers both the wait for a writer and Kafka's acknowledgement.
	publishTimeout = 10 * time.Second
)

type published struct {
	Published int `json:"published"`
}

type deleted struct {
	Deleted string `json:"deleted"`
}

type handler struct {
	publisher *publish.Publisher
	queue     *queue
	timeout   time.Duration
	metrics   *metrics
	log       *slog.Logger
}

// Register adds POST /v1/orders, POST /v1/items and DELETE /v1/orders/{id} to mux.
func Register(mux *http.ServeMux, publisher *publish.Publisher, metrics prometheus.Registerer, log *slog.Logger) {
	(&handler{publisher, newQueue(maxRequests, maxQueuedBytes), publishTimeout, newMetrics(metrics), log}).register(mux)
}

func (s *handler) register(mux *http.ServeMux) {
	mux.Handle("POST /v1/orders", route(s, "orders", func(ctx context.Context, _ *http.Request, body []byte) (published, int, error) {
		return post(ctx, s, publish.Orders, body)
	}))
	mux.Handle("POST /v1/items", route(s, "items", func(ctx context.Context, _ *http.Request, body []byte) (published, int, error) {
		return post(ctx, s, publish.Items, body)
	}))
	// With a plain {id}, the mux would take the id "%2F" for a trailing slash.
	mux.Handle("DELETE /v1/orders/{id...}", route(s, "deletes", s.delete))
}

// route wraps what all routes share around act, which returns its answer and how many records it published.
func route[T any](s *handler, name string, act func(context.Context, *http.Request, []byte) (T, int, error)) http.Handler {
	records := s.metrics.records.WithLabelValues(name)
	return s.metrics.instrument(name, func(w http.ResponseWriter, r *http.Request) {
		body, leave, err := s.queue.admit(w, r)
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), s.timeout)
		defer cancel()
		answer, n, err := func() (T, int, error) {
			defer leave() // before the answer, which a client may be slow to take
			return act(ctx, r, body)
		}()
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		records.Add(float64(n))
		server.JSON(w, http.StatusOK, answer)
	})
}

func post[T any, P record[T]](ctx context.Context, s *handler, kind publish.Kind[T], body []byte) (published, int, error) {
	records, err := decode[T, P](body)
	if err != nil {
		return published{}, 0, err
	}
	return published{len(records)}, len(records), kind.Strict().Publish(ctx, s.publisher.NewWriter, records)
}

func (s *handler) delete(ctx context.Context, r *http.Request, _ []byte) (deleted, int, error) {
	id, err := order.NormalizeID(r.PathValue("id"))
	if err != nil {
		return deleted{}, 0, &refusal{http.StatusBadRequest, err.Error()}
	}
	// Not by the parsed query, which drops a malformed pair: the delete would lose its time in silence.
	if !strings.Contains(strings.ToLower(r.URL.RawQuery), "updatedat") && !r.URL.Query().Has("updatedAt") {
		return deleted{id}, 1, publish.Deletes.Publish(ctx, s.publisher.NewWriter, []string{id})
	}
	given := r.URL.Query()["updatedAt"]
	at, err := time.Parse(time.RFC3339, strings.Join(given, " "))
	if err != nil {
		return deleted{}, 0, &refusal{http.StatusBadRequest, "give updatedAt once, as an RFC 3339 time such as 2026-03-01T12:00:00Z, and write a + as %2B"}
	}
	return deleted{id}, 1, publish.TimedDeletes.Publish(ctx, s.publisher.NewWriter, []publish.TimedDelete{{ID: id, At: at}})
}

// refusal is an answer about a request as a whole, of which nothing was published.
type refusal struct {
	status int
	reason string
}

func (e *refusal) Error() string { return e.reason }

func (s *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if refused, ok := errors.AsType[*refusal](err); ok {
		server.Error(w, refused.status, refused.reason)
		return
	}
	if invalid, ok := errors.AsType[*publish.InvalidError](err); ok {
		server.JSON(w, http.StatusBadRequest, server.Problem{Error: invalid.Err.Error(), Index: &invalid.Index})
		return
	}
	if foreign, ok := errors.AsType[*publish.ForeignError](err); ok {
		server.Error(w, http.StatusConflict, foreign.Error())
		return
	}
	if r.Context().Err() == nil { // a client that hangs up is no fault of Kafka's
		s.log.Warn("cannot publish", "route", r.Pattern, "error", err)
	}
	if retriable(err) {
		server.Error(w, http.StatusServiceUnavailable, "Kafka has not acknowledged the request, so send it again: "+err.Error())
		return
	}
	server.Error(w, http.StatusBadGateway, "Kafka refused the request: "+err.Error())
}

// retriable reports whether the same request may succeed later, with nobody mending anything.
func retriable(err error) bool {
	return kafka.Retriable(err) || slices.ContainsFunc([]error{
		context.DeadlineExceeded, context.Canceled,
		// The broker has forgotten the producer, and the next request gets a new one.
		kafkago.UnknownProducerId, kafkago.OutOfOrderSequenceNumber, kafkago.InvalidProducerEpoch,
	}, func(cause error) bool { return errors.Is(err, cause) })
}
