package query

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	mostDigests = 8
	// mostDigestBytes has room for two of the largest listings.
	mostDigestBytes = 2 * largestListing

	// A slow digest is kept current for this long after it was last asked for.
	allTimeLife = time.Hour
	periodLife  = time.Minute

	// A scan is slow if it takes longer than quickScan on a result of more than fewRows.
	quickScan = 10 * time.Millisecond
	fewRows   = 1000
	// restFactor keeps scanning under a tenth of a core: a digest is used for that many times as long as it took.
	restFactor = 10
)

// recipe says how to make a digest.
type recipe[T any] struct {
	key    string // tells it from other recipes
	chosen rank.Selection
	build  func(context.Context, view.Snapshot) (value T, bytes int, err error)
}

func (r recipe[T]) life() time.Duration {
	if r.chosen.From == "" && r.chosen.To == "" {
		return allTimeLife
	}
	return periodLife
}

// digests keeps what scans of the view have worked out, one for each recipe. A digest that is quick to make is made again
// by the first request after a change. A slow one is made again in the background, while requests get the last.
type digests[T any] struct {
	read func(func(view.Snapshot) error) error

	turn    *server.Turns // one scan at a time, which bounds memory
	mu      sync.Mutex
	entries map[string]*digest[T]
}

type digest[T any] struct {
	value   T
	offsets []int64
	bytes   int
	rest    time.Duration // between two scans in the background; 0 if it is quick
	timer   *time.Timer

	asked, current time.Time // when a request last wanted it, and when it last equalled the view
}

func newDigests[T any](read func(func(view.Snapshot) error) error) *digests[T] {
	return &digests[T]{read: read, turn: server.NewTurns(1), entries: map[string]*digest[T]{}}
}

// get returns a digest, and how many whole seconds it may be behind the view.
func (d *digests[T]) get(ctx context.Context, r recipe[T]) (value T, age int, err error) {
	began, found := time.Now(), false
	// A slow digest of a rebuild's partial results must not outlive the rebuild.
	if err := d.read(func(snapshot view.Snapshot) error {
		if snapshot.Rebuilding() {
			r.key += " rebuilding"
		}
		return nil
	}); err != nil {
		return value, 0, err
	}
	look := func(snapshot view.Snapshot) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if e := d.entries[r.key]; e != nil {
			if e.asked = began; slices.Equal(e.offsets, snapshot.Result(r.chosen.Table).Offsets) {
				e.current = time.Now()
			}
			value, age, found = e.value, int(time.Since(e.current).Seconds()), e.rest > 0 || !e.current.Before(began)
		}
		return nil
	}
	if err := d.read(look); err != nil || found {
		return value, age, err
	}
	if err := d.turn.Take(ctx); err != nil {
		return value, 0, err
	}
	defer d.turn.Release()
	if err := d.read(look); err != nil || found { // another request has made it meanwhile
		return value, age, err
	}
	value, err = d.scan(context.WithoutCancel(ctx), r) // a client that gives up finds it ready when it asks again
	return value, 0, err
}

// scan makes a digest and keeps it. The caller has the turn.
func (d *digests[T]) scan(ctx context.Context, r recipe[T]) (T, error) {
	e, large := &digest[T]{current: time.Now(), asked: time.Now()}, false
	err := d.read(func(snapshot view.Snapshot) (err error) {
		if !slices.ContainsFunc(snapshot.Tables(), func(t *tally.Table) bool { return t.ID == r.chosen.Table.ID }) {
			return problem{http.StatusNotFound, fmt.Errorf("the tally %s has just been dropped", r.chosen.Table.Name)}
		}
		e.offsets = snapshot.Result(r.chosen.Table).Offsets
		if large, err = isLarge(snapshot, r.chosen.Table); err == nil {
			e.value, e.bytes, err = r.build(ctx, snapshot)
		}
		return err
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	if earlier := d.entries[r.key]; earlier != nil {
		e.asked = earlier.asked
	}
	if d.drop(r.key); err != nil {
		return e.value, err
	}
	d.makeRoom(e.bytes)
	d.entries[r.key] = e
	if took := time.Since(e.current); took > quickScan && large {
		e.rest = restFactor * took
		d.later(r, e, e.rest)
	}
	return e.value, nil
}

func isLarge(snapshot view.Snapshot, table *tally.Table) (bool, error) {
	rows := 0
	err := snapshot.Scan(table, "", func(_, _ []byte) bool {
		rows++
		return rows <= fewRows
	})
	return rows > fewRows, err
}

// makeRoom drops the digests that were asked for longest ago.
func (d *digests[T]) makeRoom(bytes int) {
	for len(d.entries) > 0 {
		held, oldest, asked := bytes, "", time.Time{}
		for key, e := range d.entries {
			if held += e.bytes; asked.IsZero() || e.asked.Before(asked) {
				oldest, asked = key, e.asked
			}
		}
		if held <= mostDigestBytes && len(d.entries) < mostDigests {
			return
		}
		d.drop(oldest)
	}
}

// refresh keeps a slow digest current, or drops it. It ends with the view, whose Close waits for a scan under way.
func (d *digests[T]) refresh(r recipe[T], e *digest[T]) {
	for d.turn.Take(context.Background()) != nil {
		continue // no client waits for this, so it joins the line again
	}
	defer d.turn.Release()
	changed := false
	err := d.read(func(snapshot view.Snapshot) error {
		changed = !slices.Equal(e.offsets, snapshot.Result(r.chosen.Table).Offsets)
		return nil
	})
	d.mu.Lock()
	wanted := false
	switch {
	case d.entries[r.key] != e:
	case err != nil || changed && time.Since(e.asked) > r.life():
		d.drop(r.key)
	case changed:
		wanted = true
	default:
		e.current = time.Now()
		d.later(r, e, min(e.rest, time.Second))
	}
	d.mu.Unlock()
	if wanted {
		_, _ = d.scan(context.Background(), r) // a failure drops the digest, so the next request meets it too
	}
}

func (d *digests[T]) later(r recipe[T], e *digest[T], wait time.Duration) {
	e.timer = time.AfterFunc(wait, func() { d.refresh(r, e) })
}

// drop forgets a digest. A stopped timer may hold on to the entry for a while, so its value goes first.
func (d *digests[T]) drop(key string) {
	if e := d.entries[key]; e != nil && e.timer != nil {
		e.timer.Stop()
		e.value = *new(T)
	}
	delete(d.entries, key)
}
