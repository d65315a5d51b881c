// Package source turns the messages of the input topics into rows: those in the product's own JSON, and others by a
// source file. The aggregator, verify and inspect all read through it.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// The places of the two usual topics among a pipeline's inputs.
const (
	OrdersInput = iota
	ItemsInput
)

// Reader reads messages. It is for one goroutine.
type Reader struct {
	rules   Rules
	inputs  []*input // nil for a topic in the product's own JSON
	decoder plain.Decoder
	key     key

	subjects []subjects // by input; none if the topics' names are not known

	wholeRecords bool // it also reads what no result needs

	sent    time.Time // of the message that is being read
	rows    []tally.Row
	own     ownRecords
	dropped error // why a time that decides no money was left out of it
	gaps    gaps
}

// gaps is what a message has left open, which a tally that is added later may need.
type gaps struct {
	unread                           bool  // its labels or amounts could not be read
	undated                          error // why its created time was left out
	zonelessCreated, zonelessUpdated bool
}

// subjects names a topic's schemas in a registry.
type subjects struct{ key, value string }

// NewReader compiles the rules.
func NewReader(rules Rules) *Reader {
	r := &Reader{rules: rules, decoder: plain.Decoder{Registry: rules.Registry}, key: key{decoder: plain.Decoder{Registry: rules.Registry}}}
	r.inputs = compile(rules)
	for _, topic := range rules.Topics {
		r.subjects = append(r.subjects, subjects{key: topic + "-key", value: topic + "-value"})
	}
	if len(r.subjects) > 0 {
		r.key.decoder.Subject = r.subjects[OrdersInput].key // for KeyID
	}
	return r
}

// Away reports whether err says only that the schema registry gave no answer.
func Away(err error) bool {
	_, away := errors.AsType[*plain.AwayError](err)
	return away
}

// Read reads a message of an input topic. The time is its timestamp, or zero. What it returns is valid until the next call.
//
// An error is the reason for a dead letter, with two exceptions: if Away reports it, the message must wait, and if
// lifecycle.Stops does, the pipeline cannot go on. A dead letter has no rows, unless only the lines of an order in the
// product's own JSON are bad.
func (r *Reader) Read(ctx context.Context, origin *tally.Origin, sent time.Time) (read tally.Input, err error) {
	in := r.inputs[origin.Input]
	r.rows, r.sent, r.dropped, r.gaps = r.rows[:0], sent, nil, gaps{}
	r.key.reset(origin.Key, in)
	if origin.Input < len(r.subjects) {
		r.key.decoder.Subject, r.decoder.Subject = r.subjects[origin.Input].key, r.subjects[origin.Input].value
	}
	value, encoding, err := r.decode(ctx, origin.Value)
	switch {
	case err != nil:
		return read, err
	case in == nil:
		err = r.readOwn(ctx, origin, value)
	default:
		read.Logged, err = r.readMapped(ctx, in, origin, value, encoding)
	}
	if err == nil {
		read.Rows = r.rows
		return read, nil
	} else if _, badLines := errors.AsType[*order.LineError](err); badLines && in == nil {
		read.Rows = r.rows
	}
	if value != nil && !Away(err) && !lifecycle.Stops(err) {
		err = explain(err, value, in)
	}
	return read, err
}

// decode returns a message's value as plain JSON, or nil for a tombstone.
func (r *Reader) decode(ctx context.Context, value []byte) ([]byte, plain.Encoding, error) {
	if len(value) > order.MaxMessageBytes {
		return nil, "", fmt.Errorf("the message is larger than %d bytes", order.MaxMessageBytes)
	} else if value == nil {
		return nil, "", nil
	}
	decoded, encoding, err := r.decoder.Decode(ctx, value)
	if len(decoded) < 16 && string(bytes.TrimSpace(decoded)) == "null" {
		return nil, encoding, err
	}
	return decoded, encoding, err
}

func (r *Reader) admit(currency string, updatedAt time.Time) error {
	return r.rules.Admit(currency, updatedAt, r.sentAt(updatedAt))
}

// sentAt takes a message with no timestamp for one of this moment, so that it too cannot freeze its order.
func (r *Reader) sentAt(updatedAt time.Time) time.Time {
	if r.sent.IsZero() && !updatedAt.IsZero() {
		return time.Now()
	}
	return r.sent
}

// CountGaps adds what the last message has left open to some counts.
func (r *Reader) CountGaps(counts *tally.Counts, refused bool) {
	g := &r.gaps
	if g.zonelessCreated || g.zonelessUpdated { // in another zone, even one that was refused would be read differently
		counts.Zoneless++
	}
	if !refused && g.unread {
		counts.Unread++
	}
	if !refused && (g.undated != nil || g.zonelessCreated && r.rules.Zone == nil) {
		counts.Undated++
	}
}

// IsLog reports whether an input is a database's log.
func (r *Reader) IsLog(input int) bool { return r.inputs[input] != nil && r.inputs[input].log != nil }
