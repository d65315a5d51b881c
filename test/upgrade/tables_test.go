package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// database is a table of orders and one of lines, whose changes Debezium sends to a pipeline. Order n has line n.
type database struct {
	*pipeline
	totals map[int]int // by the order's number
}

func (db *database) send(table, op string, n int, row, snapshot string) {
	db.lsn++
	lsn, key := db.lsn, fmt.Appendf(nil, `{"id":%d}`, n)
	if op == "r" {
		lsn = 5000
	}
	value := fmt.Appendf(nil, `{"before":null,"after":%s,"op":%q,"ts_ms":%d,"source":{"table":%q,"lsn":%d,"snapshot":%q}}`,
		row, op, db.lsn, table, lsn, snapshot)
	messages := []witness.Message{{Key: key, Value: value}}
	switch op {
	case "t":
		messages[0].Key = nil
	case "d":
		messages = append(messages, witness.Message{Key: key})
	}
	db.producer.Send(db.prefix+"."+table, messages)
}

func (db *database) set(op string, n, total int, snapshot string) {
	db.totals[n] = total
	db.send("orders", op, n, fmt.Sprintf(`{"id":%d,"number":%[1]d,"total":%d,"city":"city %d"}`, n, total, n%3), snapshot)
}

func (db *database) remove(n int) {
	delete(db.totals, n)
	db.send("orders", "d", n, "null", "false")
}

// expect compares the results with the tables, and verifies them.
func (db *database) expect(verifyFlags ...string) {
	db.t.Helper()
	db.oracle = oracle.New()
	for n, total := range db.totals {
		db.oracle.AddOrders(oracle.Order{ID: fmt.Sprint(n), Total: fmt.Sprint(total), Address: fmt.Sprint("city ", n%3)})
		db.oracle.AddItems(oracle.Item{OrderID: fmt.Sprint(n), GoodsID: "tea", Cost: "1"})
	}
	db.catchUp()
	db.verify(verifyFlags...)
}

// releasedDatabase takes the column that holds an order's id. The table's key is id.
func releasedDatabase(t *testing.T, orderID string) *database {
	db := &database{pipeline: newPipeline(t, second), totals: map[int]int{}}
	db.writeFile("source.yaml", []byte("orders: {debezium: true, fields: {order-id: "+orderID+", total: total, address: city}}\n"+
		"items: {debezium: true, fields: {order-id: order_id, goods-id: sku, cost: cost}}"))
	for n := 1; n <= 12; n++ {
		db.set("c", n, n, "false")
		db.send("items", "c", n, fmt.Sprintf(`{"id":%d,"order_id":%[1]d,"sku":"tea","cost":1}`, n), "false")
	}
	db.remove(12) // the release goes on counting its line
	db.run(second, "--source", "source.yaml")
	return db
}

func TestAReleasedTableIsFollowedThroughItsLife(t *testing.T) {
	t.Parallel()
	events := map[string]func(*database){
		"a truncate": func(db *database) {
			clear(db.totals)
			db.send("orders", "t", 0, "null", "false")
			db.set("c", 3, 300, "false")
		},
		"a new snapshot": func(db *database) {
			clear(db.totals)
			for n, mark := range strings.Fields("first true true true true true last") {
				db.set("r", n+3, 200, mark)
			}
		},
	}
	for name, event := range events {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := releasedDatabase(t, "id")
			db.start(second, "aggregator", "backup", "shop.backup").Expect(exitDone)
			db.upgrade()
			db.expect()

			db.producer = db.Producer() // the keys move to other partitions, as when a topic gains some
			for n := 1; n <= 6; n++ {
				db.set("u", n, 100+n, "false")
			}
			db.remove(7)
			db.expect()
			event(db)
			db.expect()

			db.start(current, "aggregator", "reset", "--yes", "--from", "shop.backup", "--partitions", "2").Expect(exitDone)
			db.expect("--from", "shop.backup")
		})
	}
}

// The release stored an order without the key of its row, so a delete that names only the key cannot find it.
func TestADeleteOfAnOrderThatWasStoredWithoutItsKeyNamesTheReset(t *testing.T) {
	t.Parallel()
	db := releasedDatabase(t, "number")
	db.upgrade()
	db.remove(1)
	db.expectContains(db.aggregator(current, "--until-caught-up").Expect(exitFailed).Stderr(), "aggregator reset --yes")
	db.start(current, "aggregator", "reset", "--yes").Expect(exitDone)
	db.expect()
}
