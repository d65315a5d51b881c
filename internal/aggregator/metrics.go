package aggregator

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/tally"
)

// Metrics counts what this process has committed since it started.
type Metrics struct {
	Registry *prometheus.Registry

	orders, items, joined, replaced, stale, strays, dead, unmatched prometheus.Counter
	restores, restoredRecords                                       prometheus.Counter
	commitSeconds                                                   prometheus.Histogram
}

func newMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: "ordertally_" + name + "_total", Help: help})
	}
	records := factory.NewCounterVec(prometheus.CounterOpts{Name: "ordertally_records_total", Help: "Input messages read."}, []string{"input"})
	return &Metrics{
		Registry: registry,
		orders:   records.WithLabelValues("orders"), items: records.WithLabelValues("items"), joined: records.WithLabelValues("joined"),
		replaced:        counter("replaced", "Orders that took the place of an earlier version."),
		stale:           counter("stale", "Records ignored for an old updatedAt."),
		strays:          counter("strays", "Records forwarded to their home shard."),
		dead:            counter("dead_letters", "Messages written to the dead letters."),
		unmatched:       counter("unmatched_deletes", "Deletes of an order that was never seen."),
		restores:        counter("restores", "Times a shard was taken."),
		restoredRecords: counter("restored_records", "Changelog records replayed to local state."),
		commitSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "ordertally_commit_seconds", Help: "Time from the start of a transaction to its end.",
			Buckets: prometheus.ExponentialBuckets(0.002, 2, 14),
		}),
	}
}

func (m *Metrics) count(c tally.Counts) {
	m.orders.Add(float64(c.Orders))
	m.items.Add(float64(c.Items))
	m.joined.Add(float64(c.Joined))
	m.replaced.Add(float64(c.Replaced))
	m.stale.Add(float64(c.Stale))
	m.strays.Add(float64(c.Strays))
	m.unmatched.Add(float64(c.Unmatched))
	m.dead.Add(float64(c.Dead))
}

var openLettersDesc = prometheus.NewDesc("ordertally_open_dead_letters", "The pipeline's dead letters that are neither mended nor dismissed.", nil, nil)

// openLetters counts them at each scrape. It gives no sample while it cannot.
type openLetters struct{ index *deadletters.Index }

func (o openLetters) Describe(descs chan<- *prometheus.Desc) { descs <- openLettersDesc }

func (o openLetters) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), status.BriefCount)
	defer cancel()
	if open, err := o.index.Open(ctx); err == nil {
		metrics <- prometheus.MustNewConstMetric(openLettersDesc, prometheus.GaugeValue, float64(open))
	}
}
