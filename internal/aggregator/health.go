package aggregator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
)

// heldAfter is how long a shard may go without progress before it counts as held up.
const heldAfter = 5 * time.Second

// health is what the member has seen of a shard. It watches from outside, so a shard that hangs cannot look well.
type health struct {
	positions kafka.Offsets
	movedAt   map[kafka.Partition]time.Time // when each last moved, or was at its end
	since     time.Time                     // the oldest of those
	lag       int64
	lagAt     time.Time
	open      string // a partition that an open transaction holds up
}

// lastError holds an error, or nil, for other goroutines.
type lastError struct{ held atomic.Pointer[error] }

func (e *lastError) set(err error) { e.held.Store(&err) }

func (e *lastError) get() error {
	if err := e.held.Load(); err != nil {
		return *err
	}
	return nil
}

// watchHealth compares the shards' committed positions with their logs' ends, once a second.
func (m *member) watchHealth(ctx context.Context) {
	for kafka.Sleep(ctx, housekeepingInterval) == nil {
		asked, shards := time.Now(), m.held()
		positions := map[*shard]kafka.Offsets{}
		var partitions []kafka.Partition
		for _, s := range shards {
			positions[s], partitions = s.positions(), append(partitions, s.partitions()...)
		}
		bounded, cancel := context.WithTimeout(ctx, heldAfter/2)
		ends, err := m.pipeline.Client.Offsets(bounded, kafka.HighWatermark, partitions)
		if m.unanswered.set(err); err != nil {
			ends = nil
		}
		for _, s := range shards {
			s.health.Store(s.examine(bounded, positions[s], ends, asked))
		}
		cancel()
	}
}

// positions is nil until the shard has been restored.
func (s *shard) positions() kafka.Offsets {
	checkpoint := s.committed.Load()
	if checkpoint == nil {
		return nil
	}
	positions := kafka.Offsets{}
	for _, p := range s.partitions() {
		positions[p] = s.pipeline.Position(*checkpoint, p)
	}
	return positions
}

// examine takes nil ends if Kafka gave none.
func (s *shard) examine(ctx context.Context, positions, ends kafka.Offsets, now time.Time) *health {
	last := s.health.Load()
	h := &health{positions: positions, movedAt: map[kafka.Partition]time.Time{}, since: now, lag: last.lag, lagAt: last.lagAt}
	if positions == nil {
		return last
	}
	var behind []kafka.Partition
	var lag int64
	for p, position := range positions {
		lag += max(0, ends[p]-position)
		h.movedAt[p] = last.movedAt[p]
		if before, seen := last.positions[p]; !seen || position != before || ends != nil && position >= ends[p] {
			h.movedAt[p] = now
		} else if now.Sub(h.movedAt[p]) > heldAfter/2 {
			behind = append(behind, p)
		}
		if h.movedAt[p].Before(h.since) {
			h.since = h.movedAt[p]
		}
	}
	if ends == nil {
		return h
	}
	h.lag, h.lagAt = lag, now
	if len(behind) > 0 {
		stable, err := s.pipeline.Client.Offsets(ctx, kafka.LastStable, behind)
		if i := slices.IndexFunc(behind, func(p kafka.Partition) bool { return positions[p] >= stable[p] }); i >= 0 && err == nil {
			h.open = fmt.Sprintf("a transaction is open at offset %d of %s, and the %d offsets from there wait for its producer to end it",
				stable[behind[i]], behind[i], ends[behind[i]]-positions[behind[i]])
		}
	}
	return h
}

// holdup says why the shard is held up, if it is.
func (s *shard) holdup() (_ pipeline.Holdup, held bool) {
	h := s.health.Load()
	failure, unanswered, retrying := s.failure.get(), s.unanswered.get(), s.retrying.get()
	_, away := errors.AsType[*kafka.ConnectionError](failure)
	cause, detail := pipeline.Slow, "a step is taking long: Kafka may be throttling it, or the aggregator is short of CPU"
	switch {
	case s.diskTicks.Load() > 4:
		cause, detail = pipeline.Disk, "it is waiting for the disk"
	case kafka.Throttled(unanswered):
		detail = unanswered.Error()
	case unanswered != nil:
		cause, detail = pipeline.Unreachable, unanswered.Error()
	case source.Away(failure):
		cause, detail = pipeline.Registry, failure.Error()
	case away:
		cause, detail = pipeline.Unreachable, failure.Error()
	case errors.Is(failure, errNotAssigned), pipeline.Fenced(failure):
		cause, detail = pipeline.Joining, failure.Error()
	case failure != nil && !errors.Is(failure, errElection):
		cause, detail = pipeline.Refused, failure.Error()
	case s.restoring.Load(), s.seeding():
		cause, detail = pipeline.Restoring, "its state is being restored from Kafka"
	case h.open != "":
		cause, detail = pipeline.Transaction, h.open
	case retrying != nil:
		cause, detail = pipeline.Refused, retrying.Error()
	case s.pipeline.Client.WritePause() > 0:
		detail = "Kafka is throttling its writes: the aggregator is over a quota"
	}
	return pipeline.Holdup{Since: h.since.Round(time.Second), Cause: cause, Detail: detail}, time.Since(h.since) > heldAfter
}

var (
	lagMetric = prometheus.NewDesc("ordertally_lag",
		"Offsets that a shard has yet to commit, up to its logs' ends. NaN while Kafka does not give those.", []string{"shard"}, nil)
	stalledMetric = prometheus.NewDesc("ordertally_shard_stalled_seconds",
		"Time since a shard last made progress or was known to be caught up.", []string{"shard"}, nil)
	currencyMetric = prometheus.NewDesc("ordertally_currency_in_use",
		"1 for each currency that orders of this process's shards are in.", []string{"currency"}, nil)
	backupMetric = prometheus.NewDesc("ordertally_backup_timestamp_seconds",
		"When the last backup was made; 0 if none is known. NaN while Kafka does not tell.", nil, nil)
	heldMetric = prometheus.NewDesc("ordertally_shard_held",
		"1 for a shard that is held up, with the cause; otherwise 0.", []string{"shard", "cause"}, nil)
)

// collectHealth works the metrics out at each scrape, so that they go on rising while everything else hangs.
func (m *member) collectHealth(metrics chan<- prometheus.Metric) {
	metrics <- prometheus.MustNewConstMetric(backupMetric, prometheus.GaugeValue, m.lastBackup())
	_, checkpoints, _ := m.committed()
	currencies := pipeline.Sum(checkpoints).Currencies()
	for _, currency := range currencies {
		metrics <- prometheus.MustNewConstMetric(currencyMetric, prometheus.GaugeValue, 1, currency)
	}
	if len(currencies) == 0 {
		metrics <- prometheus.MustNewConstMetric(currencyMetric, prometheus.GaugeValue, 0, "")
	}
	for _, s := range m.held() {
		h, number := s.health.Load(), strconv.Itoa(int(s.number))
		lag := float64(h.lag)
		if time.Since(h.lagAt) > heldAfter {
			lag = math.NaN()
		}
		metrics <- prometheus.MustNewConstMetric(lagMetric, prometheus.GaugeValue, lag, number)
		metrics <- prometheus.MustNewConstMetric(stalledMetric, prometheus.GaugeValue, time.Since(h.since).Seconds(), number)
		value, cause := 0.0, ""
		if holdup, held := s.holdup(); held {
			value, cause = 1, string(holdup.Cause)
		}
		metrics <- prometheus.MustNewConstMetric(heldMetric, prometheus.GaugeValue, value, number, cause)
	}
}

func (m *member) lastBackup() float64 {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	last, err := m.pipeline.LastBackup(ctx)
	if err != nil {
		return math.NaN()
	}
	return float64(max(0, last.Unix()))
}

type healthCollector func(chan<- prometheus.Metric)

func (c healthCollector) Collect(metrics chan<- prometheus.Metric) { c(metrics) }

func (healthCollector) Describe(all chan<- *prometheus.Desc) {
	all <- lagMetric
	all <- stalledMetric
	all <- heldMetric
	all <- backupMetric
	all <- currencyMetric
}
