package tally_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// table is a database's table of orders, and the connector that sends its changes to a model.
type table struct {
	*model
	rows       map[int]tableRow // by primary key
	byNumber   bool             // the order id is a column of its own, which changes and is used again
	partitions int32
	lsn, clock int64
	away       bool     // the connector misses the changes
	sent       []change // since the last snapshot, for sending again
}

// tableKeys is how many different primary keys the rows can have.
const tableKeys = 25

type tableRow struct {
	number, total int
	city          string
}

type change struct {
	key     int // 0 for a truncate
	op, row string
	source  string
}

func newTable(t *testing.T, seed uint64, byNumber bool) *table {
	id := map[bool]string{false: "id", true: "number"}[byNumber]
	file := "orders: {debezium: true, fields: {order-id: " + id + ", total: total, address: city}}"
	return &table{
		model: newModel(t, seed, 1+int(seed%5), withSource(file)), rows: map[int]tableRow{}, byNumber: byNumber, partitions: 1 + int32(seed%3), lsn: 1000, clock: 1e12,
	}
}

func (db *table) emit(c change) {
	db.clock++
	key, partition := fmt.Appendf(nil, `{"id":%d}`, c.key), int32(c.key)%db.partitions
	if c.op == "t" {
		key, partition = nil, db.random.Int32N(db.partitions)
	}
	db.send(orders, partition, key, fmt.Appendf(nil, `{"before":null,"after":%s,"source":%s,"op":%q,"ts_ms":%d}`, c.row, c.source, c.op, db.clock))
	if c.op == "d" {
		db.send(orders, partition, key, nil)
	}
}

func (db *table) source(snapshot string) string {
	return fmt.Sprintf(`{"table":"orders","snapshot":%q,"lsn":%d,"ts_ms":%d}`, snapshot, db.lsn, db.clock)
}

func (db *table) log(op string, key int, row string) {
	if db.lsn++; !db.away {
		db.sent = append(db.sent, change{key, op, row, db.source("false")})
		db.emit(db.sent[len(db.sent)-1])
	}
}

func (db *table) json(key int, leaveOutCity bool) string {
	row := db.rows[key]
	if leaveOutCity {
		row.city = plain.Unavailable
	}
	return fmt.Sprintf(`{"id":%d,"number":%d,"total":%d,"city":%q}`, key, row.number, row.total, row.city)
}

func (db *table) change() {
	key := 1 + db.random.IntN(tableKeys)
	row, exists := db.rows[key]
	if exists && db.random.IntN(3) == 0 {
		delete(db.rows, key)
		db.log("d", key, "null")
		return
	}
	moves := !exists || db.random.IntN(2) == 0
	if row.total = db.random.IntN(100); moves {
		row.city = fmt.Sprint("city ", db.random.IntN(4))
		for taken := true; taken; {
			row.number = 1 + db.random.IntN(40)
			taken = slices.ContainsFunc(slices.Collect(maps.Values(db.rows)), func(other tableRow) bool { return other.number == row.number })
		}
	}
	db.rows[key] = row
	db.log(map[bool]string{false: "c", true: "u"}[exists], key, db.json(key, !moves))
}

// snapshot sends the rows with those keys, and returns the id by which a person would answer for it.
func (db *table) snapshot(keys []int) string {
	db.lsn, db.away, db.sent = db.lsn+1, false, nil
	for i, key := range keys {
		mark := "true"
		if i == 0 {
			mark = "first" // a table's only row has no other
		} else if i == len(keys)-1 {
			mark = "last"
		}
		db.emit(change{key, "r", db.json(key, false), db.source(mark)})
	}
	var at *lifecycle.Position
	sample := fmt.Appendf(nil, `{"after":{},"op":"r","source":%s}`, db.source("true"))
	if read, _ := db.reader.Read(db.t.Context(), &tally.Origin{Value: sample}, time.Time{}); read.Logged != nil {
		at = &read.Logged.Position
	}
	return lifecycle.SnapshotID("p.orders", at)
}

func (db *table) keys() []int { return slices.Sorted(maps.Keys(db.rows)) }

func (db *table) expect() {
	db.t.Helper()
	want := oracle.New()
	for key, row := range db.rows {
		want.AddOrders(oracle.Order{ID: fmt.Sprint(key), Total: fmt.Sprint(row.total), Address: row.city})
	}
	if err := oracle.Diff(db.results(), want.Results()); err != nil {
		db.t.Fatal(err)
	}
}

func TestATablesWholeLifeEqualsTheTable(t *testing.T) {
	first := workload.Seed(t, 1)
	for seed := first; seed < first+80; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			db := newTable(t, seed, seed%2 == 0)
			db.plan.Answers = lifecycle.Answers{}
			for range 200 {
				switch event := db.random.IntN(100); {
				case event < 2:
					clear(db.rows)
					db.log("t", 0, "null")
				case event < 5: // the connector loses its place, and takes a new snapshot
					db.away = true
					for n := db.random.IntN(8); n > 0 || len(db.rows) == 0; n-- {
						db.change()
					}
					// One that cannot leave out most of the table must not be asked about.
					if id := db.snapshot(db.keys()); 2*len(db.rows) < tableKeys {
						db.plan.Answers[id] = true
					}
				case event < 7:
					db.partitions++
				case event < 10: // Kafka Connect crashes, and sends its last changes again
					for _, c := range db.sent[db.random.IntN(len(db.sent)+1):] {
						db.emit(c)
					}
				case event < 12:
					db.expect()
				case event < 12+int(seed%4)*8:
					db.step(db.random.IntN(len(db.states)))
				default:
					db.change()
				}
			}
			db.expect()
		})
	}
}

func TestASnapshotThatLeavesOutMostOfTheTableIsAskedAbout(t *testing.T) {
	for seed := range uint64(30) {
		db := newTable(t, seed, seed%2 == 0)
		for range 60 {
			db.change()
		}
		db.expect()
		kept := db.keys()[:1+seed%3]
		id := db.snapshot(kept)
		counts := fmt.Sprintf("has %d rows and leaves out %d,", len(kept), len(db.rows)-len(kept))
		troubles := db.troubles()
		if len(troubles) != 1 || !strings.Contains(troubles[0], counts) || !strings.Contains(troubles[0], "--accept-snapshot "+id) {
			t.Fatalf("seed %d: the troubles are %q", seed, troubles)
		}
		switch seed / 3 % 3 {
		case 0:
			db.plan.Answers = lifecycle.Answers{id: false}
		case 1:
			db.snapshot(db.keys())
		default:
			db.plan.Answers = lifecycle.Answers{id: true}
			maps.DeleteFunc(db.rows, func(key int, _ tableRow) bool { return !slices.Contains(kept, key) })
		}
		db.expect()
	}
}

// A script's line is a partition, a key and a message. The partitions are read in every order.
func TestWhatCannotBeFollowedStopsThePipeline(t *testing.T) {
	event := func(op string, lsn int, row string) string {
		return fmt.Sprintf(`{"op":%q,"after":{%s},"source":{"lsn":%d}}`, op, row, lsn)
	}
	const whole, lacking = `"id":1,"total":1,"city":"a"`, `"id":2,"total":1`
	for name, c := range map[string]struct {
		script [][3]string
		want   string
	}{
		"a column that vanishes":        {[][3]string{{"0", `{"id":1}`, event("c", 1, whole)}, {"1", `{"id":2}`, event("c", 2, lacking)}}, "no longer have the column city"},
		"a column that was added":       {[][3]string{{"0", `{"id":1}`, event("c", 2, whole)}, {"1", `{"id":2}`, event("c", 1, lacking)}}, ""},
		"an old row sent again":         {[][3]string{{"0", `{"id":1}`, event("c", 2, whole)}, {"0", `{"id":2}`, event("c", 1, lacking)}}, ""},
		"growth with no positions":      {[][3]string{{"0", `{"id":1}`, "{" + whole + "}"}, {"1", `{"id":1}`, `{"id":1,"total":2,"city":"a"}`}}, "add.fields"},
		"a tombstone after growth":      {[][3]string{{"0", `{"id":1}`, "{" + whole + "}"}, {"1", `{"id":1}`, ""}}, "add.fields"},
		"a truncate with none":          {[][3]string{{"0", "", `{"op":"t"}`}}, "truncate with no position"},
		"a new snapshot with none":      {[][3]string{{"0", `{"id":1}`, "{" + whole + `,"__op":"u"}`}, {"0", `{"id":1}`, "{" + whole + `,"__op":"r"}`}}, "new snapshot whose rows have no position"},
		"a bare key that is not the id": {[][3]string{{"0", "7", event("c", 1, whole)}}, "is not the id of its order"},
		"two rows with one id": {
			[][3]string{{"0", `{"store":1,"id":1}`, event("c", 1, whole)}, {"1", `{"store":2,"id":1}`, event("c", 2, whole)}}, "parts: [store, id]",
		},
		"two rows with one key": {
			[][3]string{{"0", `{"buyer":1}`, event("c", 1, whole)}, {"0", `{"buyer":1}`, event("c", 2, `"id":2,"total":1,"city":"a"`)}}, "have one key",
		},
	} {
		for seed := range uint64(12) {
			m := newModel(t, seed, 1+int(seed%3), withSource("orders: {debezium: true, fields: {order-id: id, total: total, address: city}}"))
			for _, line := range c.script {
				m.send(orders, int32(line[0][0]-'0'), append([]byte(nil), line[1]...), append([]byte(nil), line[2]...))
			}
			if got := strings.Join(m.troubles(), "\n"); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
				t.Errorf("%s, seed %d: the pipeline stops with %q, want %q", name, seed, got, c.want)
			}
		}
	}
}
