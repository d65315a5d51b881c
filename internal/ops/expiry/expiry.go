// Package expiry finds out whether the input topics still hold all that a new generation must count.
package expiry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// Check fails if an input has lost its start, unless it is a database's log in which a whole snapshot or a truncate follows.
// With accept it returns instead the time from which the topics are whole. That is zero if nothing is missing.
func Check(ctx context.Context, client *kafka.Client, rules source.Rules, accept bool) (since time.Time, err error) {
	topics, err := client.Topics(ctx, rules.Topics...)
	if err != nil {
		return since, err
	}
	reader := source.NewReader(rules)
	for input, name := range rules.Topics {
		topic, exists := topics[name]
		if !exists {
			continue
		}
		s := survey{client: client, reader: reader, input: input, topic: topic, oldest: map[int32]*message{}}
		switch whole, err := s.run(ctx); {
		case err != nil:
			return since, err
		case whole:
		case !accept && !reader.IsLog(input):
			return since, pipeline.Brokenf("the start of %s has expired, so the results would leave out what it held. Nothing was changed. "+
				"Start from a backup with `aggregator reset --yes --from FILE`, or add --accept-expired to count what is left", name)
		case !accept:
			return since, pipeline.Brokenf("the start of %s has expired, and no whole snapshot follows it, so the results would leave out the rows that have not changed since. "+
				"Nothing was changed. Have the connector take a new snapshot, or add --accept-expired to count what is left", name)
		case s.since().After(since):
			since = s.since()
		}
	}
	return since, nil
}

// message is where a message stands, in the database's log and in time.
type message struct {
	lifecycle.Position
	sent time.Time
}

// beginning is a snapshot or a truncate, after which the topic needs nothing earlier.
type beginning struct {
	message           // its first that has been read
	first, last bool  // those rows have been read
	rows        int64 // of a snapshot
}

type survey struct {
	client *kafka.Client
	reader *source.Reader
	input  int
	topic  kafka.Topic

	expired    []int32 // the partitions that have lost their starts
	retention  time.Duration
	oldest     map[int32]*message // by partition
	beginnings []*beginning
}

var errWhole = errors.New("the topic holds the whole table")

func (s *survey) run(ctx context.Context) (whole bool, err error) {
	partitions := kafka.PartitionsOf(s.topic)
	starts, err := s.client.Offsets(ctx, kafka.LogStart, partitions)
	if err != nil {
		return false, err
	}
	for _, p := range partitions {
		if starts[p] > 0 {
			s.expired = append(s.expired, p.Index)
		}
	}
	if s.expired == nil {
		return true, nil
	}
	if deletes, err := s.readRetention(ctx); err != nil || !deletes {
		return true, err
	}
	ends, err := s.client.Offsets(ctx, kafka.LastStable, partitions)
	if err != nil {
		return false, err
	}
	if !s.reader.IsLog(s.input) {
		return false, s.readOldest(ctx, starts, ends)
	}
	reader := s.client.NewReader()
	defer reader.Close()
	for _, p := range partitions {
		reader.Add(s.topic, p.Index, starts[p])
	}
	err = reader.ReadTo(ctx, ends, func(r *kafka.Record) error { return s.note(ctx, r) })
	if errors.Is(err, errWhole) {
		return true, nil
	}
	return slices.ContainsFunc(s.beginnings, s.isWhole), err
}

var errFound = errors.New("the oldest record has been read")

// readOldest notes when the first record that is left of each expired partition was sent.
func (s *survey) readOldest(ctx context.Context, starts, ends kafka.Offsets) error {
	for _, index := range s.expired {
		partition, reader := s.topic.Partition(index), s.client.NewReader()
		reader.Add(s.topic, index, starts[partition])
		s.oldest[index] = &message{sent: time.Now()} // unless a record is left, and may be read: a reset needs no such right
		err := reader.ReadTo(ctx, kafka.Offsets{partition: ends[partition]}, func(r *kafka.Record) error {
			if r.Time().Unix() > 0 { // a record need not have a time
				s.oldest[index].sent = r.Time()
			}
			return errFound
		})
		reader.Close()
		if err != nil && !errors.Is(err, errFound) && !kafka.Denied(err) {
			return err
		}
	}
	return nil
}

// readRetention reports whether the topic deletes old records at all. Compaction alone keeps each row's last version.
func (s *survey) readRetention(ctx context.Context) (deletes bool, err error) {
	all, err := s.client.Settings(ctx, s.topic.Name)
	settings := all[s.topic.Name]
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(settings[name].Value, 10, 64) // Kafka has validated it
		return n
	}
	const century = 100 * 365 * 24 * time.Hour
	if millis := number("retention.ms"); number("retention.bytes") >= 0 {
		s.retention = 0 // a record of any age may be gone
	} else if s.retention = century; 0 <= millis && millis < century.Milliseconds() {
		s.retention = time.Duration(millis) * time.Millisecond
	}
	policy := settings["cleanup.policy"].Value
	onlyCompacts := strings.Contains(policy, "compact") && (!strings.Contains(policy, "delete") || s.retention == century)
	return !onlyCompacts, err
}

func (s *survey) note(ctx context.Context, r *kafka.Record) error {
	read, err := s.reader.Read(ctx, &tally.Origin{Input: s.input, Partition: r.Partition.Index, Key: r.Key, Value: r.Value}, r.Time())
	if source.Away(err) {
		return err
	} else if read.Logged == nil || read.Logged.Event == lifecycle.Tombstone {
		return nil
	}
	event, m := read.Logged.Event, message{read.Logged.Position, r.Time()}
	m.Log = bytes.Clone(m.Log)
	if s.oldest[r.Partition.Index] == nil {
		s.oldest[r.Partition.Index] = &m
	}
	if event < lifecycle.Truncate || len(m.Log) == 0 {
		return nil
	}
	i := slices.IndexFunc(s.beginnings, func(b *beginning) bool { return b.SameSnapshot(&m.Position) })
	if i < 0 {
		i, s.beginnings = len(s.beginnings), append(s.beginnings, &beginning{message: m})
	}
	b := s.beginnings[i]
	if m.Compare(&b.Position) < 0 {
		b.message = m
	}
	b.first, b.last = b.first || event == lifecycle.SnapshotFirst || event == lifecycle.Truncate, b.last || event == lifecycle.SnapshotLast || event == lifecycle.Truncate
	if b.rows++; b.first && b.last && len(s.oldest) == int(s.topic.Partitions) && s.isWhole(b) {
		return errWhole
	}
	return nil
}

// isWhole reports whether nothing from a beginning on has expired. That is certain for a partition that still has an
// earlier message. For any other, the beginning must be too young for retention, and a snapshot of some size must have
// rows there.
func (s *survey) isWhole(b *beginning) bool {
	certain := true
	for _, index := range s.expired {
		oldest := s.oldest[index]
		inIt := oldest != nil && oldest.SameSnapshot(&b.Position)
		if oldest != nil && !inIt && oldest.Compare(&b.Position) < 0 {
			continue
		}
		if certain = false; time.Since(b.sent) >= s.retention || !inIt && b.rows >= 3*int64(s.topic.Partitions) {
			return false
		}
	}
	// Debezium gives the row of a table that has only one just one of the two marks.
	return b.first && b.last || b.rows == 1 && (b.first || b.last) && certain
}

// since returns the time from which no partition lacks anything.
func (s *survey) since() (since time.Time) {
	for _, index := range s.expired {
		if oldest := s.oldest[index]; oldest != nil && oldest.sent.After(since) {
			since = oldest.sent
		}
	}
	return cmp.Or(since, time.Now()).UTC().Truncate(time.Second)
}
