package pipeline

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

// These add up to less than kafka.MaxBatchBytes, so a dead letter always fits in a batch.
const (
	maxDeadValueBytes  = 960_000
	maxDeadKeyBytes    = 16_000
	maxDeadHeaderBytes = 4_000
)

// DeadLetter is a refused message or row, with the reason and where it came from.
type DeadLetter struct {
	Key, Value []byte
	Reason     string
	Truncated  bool // the key or the value was cut to fit

	// The origin is a message…
	Partition kafka.Partition
	TopicID   string
	Offset    int64
	Sent      time.Time // its timestamp; zero if that is not known
	// …or a row of a file.
	File    string
	Line    int64
	Columns string // the header row that it is read under, if it has one
	Reading string // the flags that it was read with, as a URL's query
	Order   string // the id of its order, if that could be read
	Part    Part
	Load    Load

	// These are set only on reading.
	Time time.Time // when it was written
	At   int64     // its offset in the dead-letter topic
}

// Part says what a row is to its order. It is blank for a row that is the whole order, and the only one of its id.
type Part string

// The parts.
const (
	OneVersion Part = "version"  // its file has other rows of that id
	WithOthers Part = "together" // it is a line of an order that was left out whole
	AddedLine  Part = "line"     // it is added to the lines that its order has
	Entangled  Part = "export"   // what it comes to depends on good rows, so only its whole file can be sent again
)

// Load places a row among the records of the input topics, so that a repair can tell what has come since.
type Load struct {
	Began  time.Time          `json:"began"`
	Before kafka.TopicOffsets `json:"before"` // where the topics ended as the load began
	After  kafka.TopicOffsets `json:"after"`  // where what is later than the row begins
}

// AddTo puts the dead letter in a log of the dead-letter topic.
func (d DeadLetter) AddTo(log *kafka.Log) {
	var headers []kafka.Header
	add := func(key, value string) {
		value = strings.ToValidUTF8(value[:min(len(value), maxDeadHeaderBytes)], "?")
		headers = append(headers, kafka.Header{Key: key, Value: []byte(value)})
	}
	add("reason", d.Reason)
	cut := d.Truncated || len(d.Key) > maxDeadKeyBytes || len(d.Value) > maxDeadValueBytes
	if d.Partition.Topic != "" {
		add("topic", d.Partition.Topic)
		add("topic-id", d.TopicID)
		add("partition", strconv.Itoa(int(d.Partition.Index)))
		add("offset", strconv.FormatInt(d.Offset, 10))
		if !d.Sent.IsZero() {
			add("timestamp", strconv.FormatInt(d.Sent.UnixMilli(), 10))
		}
	} else {
		add("file", d.File)
		add("line", strconv.FormatInt(d.Line, 10))
		load, _ := json.Marshal(d.Load)                                  // it has no value that cannot be written
		room := maxDeadKeyBytes + max(0, maxDeadValueBytes-len(d.Value)) // a row has no key
		for _, h := range [][2]string{{"columns", d.Columns}, {"reading", d.Reading}, {"order", d.Order}, {"part", string(d.Part)}, {"load", string(load)}} {
			if room -= len(h[1]); room < 0 {
				cut = true
			} else if h[1] != "" {
				headers = append(headers, kafka.Header{Key: h[0], Value: []byte(h[1])})
			}
		}
	}
	if cut {
		add("truncated", "true")
	}
	log.Add(d.Key[:min(len(d.Key), maxDeadKeyBytes)], d.Value[:min(len(d.Value), maxDeadValueBytes)], headers...)
}

// ReadDeadLetter copies a record of the dead-letter topic that is no Closing.
func ReadDeadLetter(record *kafka.Record) DeadLetter {
	text := func(key string) string { return string(record.Header(key)) }
	number := func(key string) int64 {
		n, _ := strconv.ParseInt(text(key), 10, 64) // 0 when the origin is of the other kind
		return n
	}
	d := DeadLetter{
		Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value), Reason: text("reason"), Truncated: text("truncated") == "true",
		Partition: kafka.Partition{Topic: text("topic"), Index: int32(number("partition"))},
		TopicID:   text("topic-id"), Offset: number("offset"),
		File: text("file"), Line: number("line"), Columns: text("columns"), Reading: text("reading"), Order: text("order"), Part: Part(text("part")),
		Time: time.UnixMilli(record.Timestamp).UTC(), At: record.Offset,
	}
	if sent := number("timestamp"); sent > 0 {
		d.Sent = time.UnixMilli(sent)
	}
	if load := record.Header("load"); load != nil {
		_ = json.Unmarshal(load, &d.Load) // without it, a repair goes by the letter's time
	}
	return d
}

// ID is what the copies of a dead letter share. A reset, or a file that is sent again, writes a copy.
func (d DeadLetter) ID() string {
	// The value takes part because tomorrow's export may have today's name.
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q %q ", d.Origin(), d.TopicID) // a hash takes any write
	sum.Write(d.Value[:min(len(d.Value), maxDeadValueBytes)])
	return fmt.Sprintf("dl-%.8x", sum.Sum(nil))
}

// Outcome is how a dead letter has ended.
type Outcome string

// The outcomes.
const (
	Mended    Outcome = "mended"    // a repair has sent it, or has found that its order has changed since
	Replaced  Outcome = "replaced"  // a good version has come the usual way
	Dismissed Outcome = "dismissed" // somebody has said that it is not wanted
)

// Closing is the record of the dead-letter topic that ends a letter. It has only headers.
type Closing struct {
	Letter  string // its ID
	Outcome Outcome
}

// AddTo puts the closing in a log of the dead-letter topic.
func (c Closing) AddTo(log *kafka.Log) {
	log.Add(nil, []byte{}, kafka.Header{Key: "closes", Value: []byte(c.Letter)}, kafka.Header{Key: "outcome", Value: []byte(c.Outcome)})
}

// ReadClosing reports whether a record of the dead-letter topic is a closing.
func ReadClosing(record *kafka.Record) (Closing, bool) {
	c := Closing{string(record.Header("closes")), Outcome(record.Header("outcome"))}
	return c, c.Letter != ""
}

// Origin says where the dead letter came from, as "topic[partition]@offset" or "file:line".
func (d DeadLetter) Origin() string {
	if d.Partition.Topic != "" {
		return d.Partition.String() + "@" + strconv.FormatInt(d.Offset, 10)
	}
	return d.File + ":" + strconv.FormatInt(d.Line, 10)
}

// particulars are what differs between reasons of one kind: quoted values and characters, times and other numbers.
var particulars = regexp.MustCompile(`"(\\.|[^"\\])*"…?|\B'(\\.\w*|[^\\])'|\b\d[\w:.+-]*`)

// CauseOf returns a reason without its particulars, by which dead letters are grouped.
func CauseOf(reason string) string { return particulars.ReplaceAllString(reason, "…") }
