package witness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// Read returns the committed records of a topic, each partition's in order, at
// least up to the present high watermarks. So it waits for open transactions to end.
func (w *Witness) Read(topic string) []*kgo.Record {
	w.t.Helper()
	ends := w.Ends(topic)
	unread := map[int32]bool{}
	starts := map[int32]kgo.Offset{}
	for partition, end := range ends {
		if end > 0 {
			unread[int32(partition)] = true
			starts[int32(partition)] = kgo.NewOffset().AtStart()
		}
	}
	if len(unread) == 0 {
		return nil
	}
	client := w.client(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: starts}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(100*time.Millisecond),
		kgo.KeepControlRecords(), // the last offset is often a marker
	)
	defer client.Close()
	ctx, cancel := w.context()
	defer cancel()

	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		w.must(fmt.Sprintf("read %s up to %v", topic, ends), fetches.Err())
		for _, r := range fetches.Records() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(unread, r.Partition)
			}
		}
	}
	return records
}

// Results returns the latest values in a pipeline's result topics. It also
// holds every record to the topic contract: key, partition and fields.
func (w *Witness) Results(prefix string) oracle.Results {
	w.t.Helper()
	return oracle.Results{
		MaxCosts: latest(w, prefix+".max-cost", func(r oracle.MaxCost) string { return r.OrderID }),
		Totals:   latest(w, prefix+".address-totals", func(r oracle.Total) string { return r.Address }),
	}
}

// DailyResults is Results for a pipeline that has daily totals too.
func (w *Witness) DailyResults(prefix string) oracle.Results {
	w.t.Helper()
	results := w.Results(prefix)
	results.Days = latest(w, prefix+".daily-totals", func(r oracle.Day) string { return r.Day + "|" + r.Currency + "|" + r.Address })
	return results
}

func latest[Row oracle.MaxCost | oracle.Total | oracle.Day](w *Witness, topic string, keyOf func(Row) string) map[string]Row {
	w.t.Helper()
	partitions := len(w.Ends(topic))
	rows := map[string]Row{}
	for _, r := range w.Read(topic) {
		if home := Home(r.Key, partitions); r.Partition != home {
			w.t.Fatalf("%s: key %q is in partition %d, but murmur2 gives %d", topic, r.Key, r.Partition, home)
		}
		if r.Value == nil {
			delete(rows, string(r.Key))
			continue
		}
		var row Row
		decoder := json.NewDecoder(bytes.NewReader(r.Value))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&row); err != nil {
			w.t.Fatalf("%s: value %s: %v", topic, r.Value, err)
		}
		if keyOf(row) != string(r.Key) {
			w.t.Fatalf("%s: key %q has the value %s", topic, r.Key, r.Value)
		}
		rows[string(r.Key)] = row
	}
	return rows
}

// DeadLetter is a record of the dead-letter topic.
type DeadLetter struct {
	Message
	Headers map[string]string
}

// DeadLetters returns a pipeline's committed dead letters.
func (w *Witness) DeadLetters(prefix string) []DeadLetter {
	w.t.Helper()
	var letters []DeadLetter
	for _, r := range w.Read(prefix + ".dead-letters") {
		letter := DeadLetter{Message: Message{Key: r.Key, Value: r.Value}, Headers: map[string]string{}}
		for _, h := range r.Headers {
			letter.Headers[h.Key] = string(h.Value)
		}
		if letter.Headers["closes"] == "" {
			letters = append(letters, letter)
		}
	}
	return letters
}
