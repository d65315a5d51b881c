package postgres

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/pipeline"
)

const (
	// staleAfter is how far a table may be behind its topic before the sink is not ready.
	staleAfter = 30 * time.Second
	// logInterval is how often a table's lag, or a failure that lasts, is logged.
	logInterval = 10 * time.Second
)

// place is how far a table has come.
type place struct {
	caughtUp bool
	lag      int64
	asOf     time.Time

	logged time.Time
}

// Progress says how a sink is doing: in the log, to a probe and as metrics. It is safe for concurrent use.
type Progress struct {
	log      *slog.Logger
	registry *prometheus.Registry

	lag, current   *prometheus.GaugeVec
	changes, loads *prometheus.CounterVec
	failures       prometheus.Counter
	active         prometheus.Gauge

	mu       sync.Mutex
	tables   map[string]place
	problem  error // why no table is being kept
	reported time.Time
	commits  int64
}

var errStarting = errors.New("the sink is starting")

func newProgress(log *slog.Logger) *Progress {
	registry := prometheus.NewRegistry()
	factory, byResult := promauto.With(registry), []string{"result"}
	gauge := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Name: "ordertally_sink_" + name, Help: help}
	}
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "ordertally_sink_" + name + "_total", Help: help}
	}
	return &Progress{
		log: log, registry: registry, problem: errStarting,
		lag:      factory.NewGaugeVec(gauge("lag", "Offsets of the result's topic that its table lacked when last compared."), byResult),
		current:  factory.NewGaugeVec(gauge("current_timestamp_seconds", "The table holds all that was committed by this time."), byResult),
		changes:  factory.NewCounterVec(counter("changes", "Changes committed to the table."), byResult),
		loads:    factory.NewCounterVec(counter("loads", "Times that the table was loaded whole."), byResult),
		failures: factory.NewCounter(counter("failures", "Times that the sink had to connect again.")),
		active:   factory.NewGauge(gauge("active", "1 while this sink is the one that writes.")),
	}
}

// Register adds /readyz and /metrics.
func (p *Progress) Register(mux *http.ServeMux) {
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if status, ready := p.readiness(); ready {
			server.JSON(w, http.StatusOK, server.Health{Status: status})
		} else {
			server.Error(w, http.StatusServiceUnavailable, status)
		}
	})
}

// readiness leaves a failure's text to the log, since a probe needs no token.
func (p *Progress) readiness() (status string, ready bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case errors.Is(p.problem, errStandby): // a rolling update stops the old copy only once the new one is ready
		return "standby", true
	case errors.Is(p.problem, errStarting), errors.Is(p.problem, pipeline.ErrRebuilding):
		return p.problem.Error(), false
	case p.problem != nil:
		return "the tables are not being kept: the log says why", false
	}
	for _, result := range slices.Sorted(maps.Keys(p.tables)) {
		if at := p.tables[result]; !at.caughtUp || time.Since(at.asOf) > staleAfter {
			return fmt.Sprintf("the table of %s is behind its topic", result), false
		}
	}
	return "ok", true
}

func (p *Progress) standBy(waiting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if was := errors.Is(p.problem, errStandby); waiting && !was {
		p.log.Warn("standing by", "reason", errStandby)
		p.problem = errStandby
		p.lag.Reset()
		p.current.Reset()
	} else if was && !waiting {
		p.problem = errStarting
	}
}

// holdBack notes that the tables are left as they are during a rebuild.
func (p *Progress) holdBack() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !errors.Is(p.problem, pipeline.ErrRebuilding) {
		p.log.Warn("the tables keep their last whole contents", "reason", pipeline.ErrRebuilding)
	}
	p.problem = pipeline.ErrRebuilding
	p.lag.Reset()
	p.active.Set(1)
}

// asOf returns a time by which all that was committed is in the tables, if they have all caught up.
func (p *Progress) asOf() (oldest time.Time, caughtUp bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	oldest, caughtUp = time.Now(), p.problem == nil
	for _, at := range p.tables {
		if caughtUp = caughtUp && at.caughtUp; at.asOf.Before(oldest) {
			oldest = at.asOf
		}
	}
	return oldest, caughtUp
}

func (p *Progress) begin(results []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for result := range p.tables {
		if !slices.Contains(results, result) {
			p.lag.DeleteLabelValues(result)
			p.current.DeleteLabelValues(result)
		}
	}
	p.problem, p.tables = nil, map[string]place{}
	for _, result := range results {
		p.tables[result] = place{}
	}
	p.active.Set(1)
}

func (p *Progress) fail(err error, message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.problem == nil || p.problem.Error() != err.Error() || time.Since(p.reported) > logInterval {
		p.log.Warn(message, "reason", err)
		p.reported = time.Now()
	}
	p.problem = err
	p.failures.Inc()
	p.active.Set(0)
}

func (p *Progress) committed(result string, changes int64, whole bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.commits++
	if p.changes.WithLabelValues(result).Add(float64(changes)); whole {
		p.loads.WithLabelValues(result).Inc()
	}
}

func (p *Progress) commitCount() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.commits
}

func (p *Progress) advance(result string, now place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.tables[result]
	if now.logged = before.logged; time.Since(now.logged) > logInterval || now.caughtUp != before.caughtUp {
		log, message := p.log.Info, "following"
		if now.logged = time.Now(); !now.asOf.IsZero() && time.Since(now.asOf) > staleAfter {
			log, message = p.log.Warn, "a table is behind its topic, or Kafka is away"
		}
		log(message, "result", result, "lag", now.lag, "caughtUp", now.caughtUp, "asOf", now.asOf)
	}
	p.tables[result] = now
	if p.lag.WithLabelValues(result).Set(float64(now.lag)); now.caughtUp && !now.asOf.IsZero() {
		p.current.WithLabelValues(result).Set(float64(now.asOf.Unix()))
	}
}
