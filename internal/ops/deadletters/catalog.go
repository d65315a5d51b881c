package deadletters

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/store"
)

const (
	// SampleBytes is how much of a key or a value a Letter has.
	SampleBytes = 2000

	mostCauses  = 200
	causeBytes  = 300
	otherCauses = "(other causes)"

	batchBytes = 1 << 20
	lastYear   = 9999 // that JSON can spell
)

// The tables of a catalog's store.
const (
	entries byte = iota // by id
	listing             // the ids of the open letters, by cause and then from the newest on
)

// anyCause is the number under which all open letters are listed. Those of causes begin at 1.
const anyCause = 0

// Letter is the start of a dead letter.
type Letter struct {
	ID        string    `json:"id"`
	Origin    string    `json:"origin"`
	Topic     string    `json:"topic,omitempty"` // of a message
	Reason    string    `json:"reason"`
	Key       string    `json:"key"`
	Value     string    `json:"value"`
	Truncated bool      `json:"truncated"`
	Time      time.Time `json:"time"`
	Cause     string    `json:"cause"`
}

// Message is where an open letter of a topic came from.
type Message struct {
	Partition kafka.Partition
	TopicID   string
	Offset    int64
	Key       []byte
}

// Cause counts the letters of one kind.
type Cause struct {
	Cause string `json:"cause"`
	Count int    `json:"count"`
}

// Page is some of the open letters, the newest first, and the counts of all.
type Page struct {
	Letters  []Letter `json:"deadLetters"`
	Total    int      `json:"total"`
	Matching int      `json:"matching"`
	Causes   []Cause  `json:"causes"`
	Counting bool     `json:"counting,omitempty"` // the newest letters have not been read yet
}

// entry is what is known of a letter. One that is closed has only its outcome.
type entry struct {
	Outcome pipeline.Outcome `json:",omitempty"`
	At      int64            // the offset of its newest copy
	Cause   byte
	Sample  *Letter  `json:",omitempty"`
	Message *Message `json:",omitempty"`
}

func (e *entry) isOpen() bool { return e != nil && e.Outcome == "" }

// catalog is the letters of the topic so far, each once, in a store. Only the counts are in memory.
// After an error they are in doubt.
type catalog struct {
	store   *store.Store
	samples bool
	causes  []Cause // by their numbers, less 1

	batch   *store.Batch      // nil if nothing is waiting to be committed
	pending map[string]*entry // the entries in it
}

func listed(cause byte, at int64) []byte {
	return binary.BigEndian.AppendUint64([]byte{cause}, ^uint64(at))
}

// get returns nil for an id that is not known.
func (c *catalog) get(id string) (e *entry, err error) {
	if e = c.pending[id]; e != nil {
		return e, nil
	}
	value, err := c.store.Get(entries, []byte(id))
	if value != nil {
		err = json.Unmarshal(value, &e)
	}
	return e, err
}

// replace puts an entry in the place of an earlier one, which may be nil.
func (c *catalog) replace(id string, old, next *entry) error {
	if c.batch == nil {
		c.batch, c.pending = c.store.NewBatch(), map[string]*entry{}
	}
	list := func(e *entry, value []byte, change int) {
		if e.isOpen() {
			c.batch.Set(listing, listed(anyCause, e.At), value)
			c.batch.Set(listing, listed(e.Cause, e.At), value)
			c.causes[e.Cause-1].Count += change
		}
	}
	list(old, nil, -1)
	list(next, []byte(id), 1)
	value, err := json.Marshal(next)
	c.batch.Set(entries, []byte(id), value)
	if c.pending[id] = next; err == nil && c.batch.Bytes() > batchBytes {
		return c.commit()
	}
	return err
}

func (c *catalog) commit() error {
	batch := c.batch
	if c.batch, c.pending = nil, nil; batch == nil {
		return nil
	}
	return batch.Commit(store.Meta{})
}

func (c *catalog) add(d pipeline.DeadLetter) error {
	id := d.ID()
	old, err := c.get(id)
	isMessage := d.Partition.Topic != ""
	// A reset refuses the same message again, which is no news. A file that is sent again has lost its row anew.
	if err != nil || isMessage && old != nil && (old.Outcome == pipeline.Mended || old.Outcome == pipeline.Dismissed) {
		return err
	}
	next := &entry{At: d.At, Cause: c.numberOf(CauseOf(d))}
	if c.samples {
		key, value := d.Key[:min(len(d.Key), SampleBytes)], d.Value[:min(len(d.Value), SampleBytes)]
		next.Sample = &Letter{
			ID: id, Origin: d.Origin(), Topic: d.Partition.Topic, Reason: d.Reason, Key: string(key), Value: string(value),
			Truncated: d.Truncated || len(key) < len(d.Key) || len(value) < len(d.Value), Cause: c.causes[next.Cause-1].Cause,
		}
		if d.Time.Year() <= lastYear {
			next.Sample.Time = d.Time
		}
		if isMessage && len(key) == len(d.Key) {
			next.Message = &Message{d.Partition, d.TopicID, d.Offset, key}
		}
	}
	return c.replace(id, old, next)
}

// CauseOf returns the kind of fault that a letter is counted under.
func CauseOf(d pipeline.DeadLetter) string {
	cause := pipeline.CauseOf(d.Reason)
	return cmp.Or(strings.ToValidUTF8(cause[:min(len(cause), causeBytes)], "?"), "(no reason)")
}

// find returns the number of a cause, or 0.
func (c *catalog) find(cause string) byte {
	return byte(slices.IndexFunc(c.causes, func(known Cause) bool { return known.Cause == cause }) + 1)
}

func (c *catalog) numberOf(cause string) byte {
	if c.find(cause) == 0 && len(c.causes) >= mostCauses {
		cause = otherCauses
	}
	if c.find(cause) == 0 {
		c.causes = append(c.causes, Cause{Cause: cause})
	}
	return c.find(cause)
}

func (c *catalog) close(closing pipeline.Closing) error {
	old, err := c.get(closing.Letter)
	if err != nil || old != nil && !old.isOpen() {
		return err
	}
	return c.replace(closing.Letter, old, &entry{Outcome: cmp.Or(closing.Outcome, pipeline.Dismissed)})
}

// ids passes visit the open letters of a cause that lie before an offset, the newest first, until it returns false.
func (c *catalog) ids(cause byte, before int64, visit func(id string) bool) error {
	if err := c.commit(); err != nil || before <= 0 {
		return err
	}
	return c.store.Scan(listing, listed(cause, before-1), func(key, id []byte) bool { return key[0] == cause && visit(string(id)) })
}

// some returns up to limit of those ids, after the first few.
func (c *catalog) some(cause byte, before int64, skip, limit int) (ids []string, err error) {
	err = c.ids(cause, before, func(id string) bool {
		if skip--; skip < 0 && len(ids) < limit {
			ids = append(ids, id)
		}
		return len(ids) < limit
	})
	return ids, err
}

// expire forgets the letters before an offset.
func (c *catalog) expire(start int64) error {
	const atOnce = 10_000
	for {
		ids, err := c.some(anyCause, start, 0, atOnce)
		if err != nil || ids == nil {
			return err
		}
		for _, id := range ids {
			if err := c.close(pipeline.Closing{Letter: id, Outcome: "expired"}); err != nil {
				return err
			}
		}
	}
}

func (c *catalog) page(cause string, offset, limit int) (Page, error) {
	page := Page{Letters: []Letter{}, Causes: []Cause{}}
	for _, counted := range c.causes {
		if counted.Count > 0 {
			page.Causes, page.Total = append(page.Causes, counted), page.Total+counted.Count
		}
		if cause == "" || cause == counted.Cause {
			page.Matching += counted.Count
		}
	}
	slices.SortFunc(page.Causes, func(a, b Cause) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Cause, b.Cause)) })
	if limit == 0 || offset >= page.Matching {
		return page, nil
	}
	ids, err := c.some(c.find(cause), math.MaxInt64, offset, limit)
	for _, id := range ids {
		e, err := c.get(id)
		if err != nil {
			return page, err
		}
		page.Letters = append(page.Letters, *e.Sample)
	}
	return page, err
}
