//go:build failpoints && linux

package chaos

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shopspring/decimal"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// watcher is an independent committed reader of the result topics.
type watcher struct {
	mu     sync.Mutex
	orders map[string]int64 // of each insert-only address
	costs  map[string]decimal.Decimal
}

// watch starts a new watcher from the start of the topics. Even after a reset or a loss, what they hold must only rise.
func (r *round) watch() {
	r.unwatch()
	w := &watcher{orders: map[string]int64{}, costs: map[string]decimal.Decimal{}}
	stop, unwatch := context.WithCancel(r.running)
	r.watcher, r.unwatch = w, unwatch
	r.tasks.Go(func() error {
		return w.run(stop, r.load.client(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(time.Second),
			kgo.ConsumeTopics(r.prefix+".max-cost", r.prefix+".address-totals")))
	})
}

// run fails as soon as an insert-only count or maximum goes backwards, or a total disagrees with its count.
func (w *watcher) run(stop context.Context, client *kgo.Client) error {
	defer client.Close()
	for stop.Err() == nil {
		for _, record := range client.PollFetches(stop).Records() {
			if strings.HasPrefix(string(record.Key), rising) {
				if err := w.see(record); err != nil {
					return fmt.Errorf("WRONG: offset %d of %s[%d], %s: %w", record.Offset, record.Topic, record.Partition, record.Value, err)
				}
			}
		}
	}
	return nil
}

func (w *watcher) see(record *kgo.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var row struct {
		Total, Cost decimal.Decimal
		Orders      int64
	}
	key := string(record.Key)
	if err := json.Unmarshal(record.Value, &row); err != nil {
		return err
	}
	if strings.HasSuffix(record.Topic, ".max-cost") {
		if row.Cost.LessThan(w.costs[key]) {
			return fmt.Errorf("the maximum was %s", w.costs[key])
		}
		w.costs[key] = row.Cost
		return nil
	}
	if row.Orders <= w.orders[key] || !row.Total.Equal(decimal.New(row.Orders, -2)) {
		return fmt.Errorf("the count was %d, and each order is a cent", w.orders[key])
	}
	w.orders[key] = row.Orders
	return nil
}

// reached reports whether every shard's insert-only address has that many orders, less those that its input has lost.
func (w *watcher) reached(orders int64, lost []int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for shard := range lost {
		if w.orders[fmt.Sprint(rising, shard)] < orders-lost[shard] {
			return false
		}
	}
	return true
}

// watchFiles fails if a result file is ever torn. The insert-only rows sort last, so a short file has too few.
// They may have fewer only while rewound is set.
func watchFiles(stop context.Context, dir string, rewound *atomic.Bool) error {
	for most := 0; stop.Err() == nil; time.Sleep(100 * time.Millisecond) {
		before := rewound.Load()
		results, err := readFiles(dir)
		if os.IsNotExist(err) && most == 0 {
			continue
		}
		inserted := 0
		for id := range results.MaxCosts {
			if strings.HasPrefix(id, rising) {
				inserted++
			}
		}
		if err != nil || inserted < most && !before && !rewound.Load() {
			return fmt.Errorf("WRONG: the files have %d insert-only rows after %d (error %v)", inserted, most, err) //nolint:errorlint // it may be nil
		}
		most = inserted
	}
	return nil
}

func readFiles(dir string) (oracle.Results, error) {
	var files [][][]string
	for _, name := range []string{"max-cost.csv", "address-totals.csv", "daily-totals.csv"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return oracle.Results{}, err
		}
		rows, err := csv.NewReader(bytes.NewReader(content)).ReadAll()
		if err != nil || !bytes.HasSuffix(content, []byte("\n")) {
			return oracle.Results{}, fmt.Errorf("%s is torn", name)
		}
		files = append(files, rows[1:])
	}
	return oracle.FromRows(files[0], files[1], files[2])
}
