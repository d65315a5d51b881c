package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

// changeLog reads what Debezium's messages say beside their rows: what happened, and where in the database's log.
type changeLog struct {
	message lifecycle.Message

	// A whole change event has its row inside, and its position under "source".
	envelope          finder
	op, before, after *node
	connector         *node
	inEnvelope        positionPaths
	// An unwrapped row has what the transform's add.fields names, each with "__" before it.
	added     finder
	addedOp   *node
	unwrapped positionPaths
	rowMarks  [3]*node // op, before and after, if a message that was taken for a row is an event after all
	mongoID   *node

	cloudOp     *node
	cloudEvents cloudEvents

	events   bool // the last message was a whole event, so the next is tried as one first
	document bool // the last row was a document of MongoDB
}

func newChangeLog(row *finder, topic string) *changeLog {
	l := &changeLog{message: lifecycle.Message{Topic: topic, Columns: []string{lifecycle.PositionColumn}}, events: true}
	l.op, l.before, l.after = l.envelope.add("op"), l.envelope.add("before"), l.envelope.add("after")
	l.after.inner, l.connector = row, l.envelope.add("source.connector")
	l.cloudOp = row.add(cloudEventOp)
	l.inEnvelope = newPositionPaths(
		func(name string) choice { return choice{l.envelope.add(name)} },
		func(name string) choice { return choice{l.envelope.add("source." + name)} })
	l.addedOp = l.added.add("__op")
	l.unwrapped = newPositionPaths(
		func(name string) choice { return choice{l.added.add("__" + name)} },
		func(name string) choice {
			if name == "ts_ms" { // alone, that is the event's own
				return choice{l.added.add("__source_ts_ms")}
			}
			return choice{l.added.add("__source_" + name), l.added.add("__" + name)}
		})
	l.rowMarks, l.mongoID = [3]*node{row.add("op"), row.add("before"), row.add("after")}, row.add("_id")
	return l
}

// load reads a message, and has the input's finder find the fields of its row.
func (l *changeLog) load(ctx context.Context, in *input, origin *tally.Origin, value []byte, sent time.Time) (action, error) {
	m := &l.message
	*m = lifecycle.Message{Topic: m.Topic, Columns: m.Columns, Partition: origin.Partition, Key: origin.Key, Position: lifecycle.Position{Log: m.Position.Log[:0]}}
	if value == nil {
		if m.Event = lifecycle.Tombstone; !sent.IsZero() {
			m.Position.Emitted = sent.UnixMicro()
		}
		return tombstones, nil
	}
	if l.events {
		if err := l.envelope.find(value); err != nil {
			return 0, err
		} else if l.op.IsString() && (l.after.Raw != nil || l.before.Raw != nil) {
			return l.loadEvent(in)
		}
	}
	if err := in.row.find(value); err != nil {
		return 0, err
	}
	if l.cloudOp.IsString() && in.envelope == nil { // paths that begin with "data" read the CloudEvent as it is
		return l.loadCloudEvent(ctx, in)
	}
	op, before, after := l.rowMarks[0], l.rowMarks[1], l.rowMarks[2]
	if l.events = op.IsString() && (after.Raw != nil || before.Raw != nil || !in.sections[0].orderID.given()); !l.events {
		return l.loadUnwrapped(in, value)
	} else if err := l.envelope.find(value); err != nil {
		return 0, err
	}
	return l.loadEvent(in)
}

func (l *changeLog) loadCloudEvent(ctx context.Context, in *input) (action, error) {
	event, encoding, err := l.cloudEvents.changeEvent(ctx, in.row.root.Value)
	if err != nil {
		return 0, err
	}
	if l.events = false; encoding == plain.Connect {
		in.row.encoding = encoding
	}
	if err := l.envelope.find(event); err != nil {
		return 0, err
	}
	return l.loadEvent(in)
}

func (l *changeLog) loadEvent(in *input) (action, error) {
	if string(l.connector.Raw) == `"cassandra"` {
		return 0, errors.New(cassandraAdvice)
	}
	m := &l.message
	l.inEnvelope.read(m)
	op, _ := l.op.Text(nil)
	switch string(op) {
	case "m": // a message that an application wrote to the log, as a heartbeat does
		return ignores, nil
	case "t":
		m.Event = lifecycle.Truncate
		return ignores, nil
	case "d":
		if m.Event = lifecycle.Delete; l.before.Null() {
			return deletes, in.row.find([]byte("{}"))
		}
		return deletes, in.row.find(l.before.Raw)
	}
	if l.after.Null() {
		if isPartialDocument(l.envelope.root.Value) {
			return 0, errors.New(mongoAdvice)
		}
		return 0, fmt.Errorf("a change event with op %.10q has no row after it", op)
	}
	err := in.row.problem // the envelope's finder has walked the row, if that is an object
	if l.document = !l.after.IsObject(); l.document {
		err = in.row.find(l.after.Raw)
	}
	return l.setting(op), err
}

func (l *changeLog) loadUnwrapped(in *input, value []byte) (action, error) {
	m, op := &l.message, []byte(nil)
	if l.document = l.mongoID.Raw != nil; bytes.Contains(value, []byte(`"__`)) {
		if err := l.added.find(value); err != nil {
			return 0, err
		}
		marked := l.unwrapped.read(m)
		if op, _ = l.addedOp.Text(nil); string(op) == "r" && !marked {
			m.Event, m.Position.Kind, m.Unmarked = lifecycle.SnapshotRow, lifecycle.Snapshot, true
		}
	}
	if in.rewritten.any(nil) {
		m.Event = lifecycle.Delete
		return deletes, nil
	}
	return l.setting(op), nil
}

// setting is for a message that gives a row its values.
func (l *changeLog) setting(op []byte) action {
	if m := &l.message; m.Position.Known() {
		m.Has |= 1
	} else if m.Position.Kind == lifecycle.Streamed {
		m.Lacks |= 1
	}
	if string(op) == "c" || string(op) == "r" {
		return inserts
	}
	return sets
}

// choice is some paths, of which the first that a message has counts.
type choice []*node

func (c choice) value() jsonscan.Value {
	for _, n := range c {
		if n.Raw != nil {
			return unbox(n.Value)
		}
	}
	return jsonscan.Value{}
}

func (c choice) text() []byte {
	if v := c.value(); !v.Null() {
		text, _ := v.Text(nil)
		return text
	}
	return nil
}

func (c choice) number() (n uint64, ok bool) { return digits(c.text()) }

func digits(text []byte) (n uint64, ok bool) {
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = 10*n + uint64(c-'0')
	}
	return n, len(text) > 0
}

// positionPaths is where the connectors put a change's position.
type positionPaths struct {
	emittedMillis, emittedMicros choice
	changed, snapshot            choice
	server, database, schema     choice
	table                        choice

	lsn, scn                     choice // PostgreSQL's and Oracle's
	file, pos, row               choice // MySQL's and MariaDB's
	commitLSN, changeLSN, serial choice // SQL Server's
}

func newPositionPaths(ofEvent, ofSource func(name string) choice) positionPaths {
	return positionPaths{
		emittedMillis: ofEvent("ts_ms"), emittedMicros: ofEvent("ts_us"), changed: ofSource("ts_ms"), snapshot: ofSource("snapshot"),
		server: ofSource("name"), database: ofSource("db"), schema: ofSource("schema"), table: ofSource("table"),
		lsn: ofSource("lsn"), scn: ofSource("scn"), file: ofSource("file"), pos: ofSource("pos"), row: ofSource("row"),
		commitLSN: ofSource("commit_lsn"), changeLSN: ofSource("change_lsn"), serial: ofSource("event_serial_no"),
	}
}

// read sets a message's position, and its event if it is a snapshot's. It reports whether the message says if it is.
func (p *positionPaths) read(m *lifecycle.Message) (marked bool) {
	at := &m.Position
	changed, _ := p.changed.number()
	emitted, exact := p.emittedMicros.number()
	if !exact {
		emitted, _ = p.emittedMillis.number()
		emitted *= 1000
	}
	at.Changed, at.Emitted, at.Log, at.Table = int64(changed), int64(emitted), p.appendLog(at.Log), p.tableHash()
	mark := p.snapshot.text()
	switch string(mark) {
	case "true":
		m.Event, at.Kind = lifecycle.SnapshotRow, lifecycle.Snapshot
	case "first", "first_in_data_collection":
		m.Event, at.Kind = lifecycle.SnapshotFirst, lifecycle.Snapshot
	case "last", "last_in_data_collection":
		m.Event, at.Kind = lifecycle.SnapshotLast, lifecycle.Snapshot
	case "incremental":
		at.Kind = lifecycle.Incremental
	}
	return mark != nil
}

func (p *positionPaths) appendLog(log []byte) []byte {
	if lsn, ok := p.lsn.number(); ok {
		return lifecycle.AppendLogNumber(log, lsn)
	} else if pos, ok := p.pos.number(); ok {
		name := p.file.text()
		file, _ := digits(name[bytes.LastIndexByte(name, '.')+1:])
		row, _ := p.row.number()
		return lifecycle.AppendLogNumber(lifecycle.AppendLogNumber(lifecycle.AppendLogNumber(log, file), pos), row)
	} else if scn, ok := p.scn.number(); ok {
		return lifecycle.AppendLogNumber(log, scn)
	} else if commit := p.commitLSN.text(); commit != nil { // these are hexadecimal, of a fixed width
		serial, _ := p.serial.number()
		return lifecycle.AppendLogNumber(append(append(log, commit...), p.changeLSN.text()...), serial)
	}
	return log
}

// tableHash covers what Debezium makes a topic's name of. So it differs only between tables that were routed to one topic.
func (p *positionPaths) tableHash() uint32 {
	table, owner := p.table.text(), p.schema.text()
	if table == nil {
		return 0
	} else if owner == nil {
		owner = p.database.text()
	}
	return uint32(xxhash.Sum64(table)+31*xxhash.Sum64(owner)+961*xxhash.Sum64(p.server.text())) | 1
}
