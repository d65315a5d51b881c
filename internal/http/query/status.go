package query

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	answerLife = time.Second
	kafkaLimit = 3 * time.Second
)

// recent shares Kafka's answer, good or bad, between the requests of one second.
type recent[T any] struct {
	mu    sync.Mutex
	at    time.Time
	value T
	err   error
}

func (r *recent[T]) get(ctx context.Context, ask func(context.Context) (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.at) > answerLife {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaLimit)
		defer cancel()
		if r.value, r.err = ask(ctx); r.err != nil {
			r.err = problem{http.StatusServiceUnavailable, r.err}
		}
		r.at = time.Now()
	}
	return r.value, r.err
}

func (s *handler) ready(w http.ResponseWriter, _ *http.Request) error {
	if !s.aggregator.Ready() {
		return problem{http.StatusServiceUnavailable, errors.New("joining the group, restoring, or a shard is held up: /v1/status has the cause")}
	}
	server.JSON(w, http.StatusOK, server.Health{Status: "ok"})
	return nil
}

type statusAnswer struct {
	status.Status
	Ready   bool    `json:"ready"`
	Version string  `json:"version"`
	Index   string  `json:"orderIndex"`
	Connect connect `json:"connect"`
}

// connect is what a command needs to reach this pipeline, apart from any login.
type connect struct {
	Brokers []string `json:"brokers"`
	Prefix  string   `json:"prefix"`
	Ingest  bool     `json:"ingest"`
	// Topics names those of the orders and the items, if either is adopted. Upstream lists the inputs that have a source.
	Topics   []string `json:"topics,omitempty"`
	Upstream []string `json:"upstream,omitempty"`
}

func (s *handler) connect() connect {
	p := s.aggregator.Pipeline
	c := connect{Brokers: []string{}, Prefix: p.Names.Prefix, Ingest: s.Ingest}
	for _, broker := range s.Brokers {
		c.Brokers = append(c.Brokers, strings.TrimSpace(broker))
	}
	if own := p.Names.Inputs()[:2]; !slices.Equal(own, pipeline.Names{Prefix: c.Prefix}.Inputs()) {
		c.Topics = own
	}
	for i, topic := range p.All() {
		if i > 1 || []bool{p.Foreign.Orders, p.Foreign.Items}[i] {
			c.Upstream = append(c.Upstream, topic.Name)
		}
	}
	return c
}

func (s *handler) getStatus(w http.ResponseWriter, r *http.Request) error {
	current, err := s.status.get(r.Context(), s.aggregator.Status.Read)
	if err == nil {
		if s.aggregator.View.Rebuilding() {
			current.CatchingUp, current.WholeUpTo = true, time.Time{}
		}
		if unwritten := s.aggregator.FilesError(); unwritten != nil {
			current.Warnings = append(slices.Clip(current.Warnings), "the result files are out of date: "+unwritten.Error())
			current.Warning = strings.Join(current.Warnings, "; ")
		}
		server.JSON(w, http.StatusOK, statusAnswer{current, s.aggregator.Ready(), s.Version, s.indexState(), s.connect()})
	}
	return err
}
