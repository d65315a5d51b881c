package verify

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/ops/reset"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/testkit/rig"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// connector sends a database's changes as Debezium does.
type connector struct {
	*rig.Rig
	t          *testing.T
	producer   *witness.Producer
	partition  int // of the next message
	lsn, clock int64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newConnector takes the column that holds an order's id. The table's key is id.
func newConnector(t *testing.T, orderID string) *connector {
	spec, err := source.Parse("source.yaml", []byte(
		"orders: {debezium: true, fields: {order-id: "+orderID+", total: total, address: city}}\n"+
			"items: {debezium: true, fields: {order-id: order_id, goods-id: sku, cost: cost}}"))
	must(t, err)
	return connectorOf(t, spec)
}

func connectorOf(t *testing.T, spec *source.Spec) *connector {
	options := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 3}, Source: spec.Setting()}
	c := &connector{Rig: rig.New(t, options), t: t, lsn: 1000, clock: 1e12}
	c.producer = c.Producer(kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
		return func(*kgo.Record, int) int { return c.partition }
	})))
	return c
}

func (c *connector) emit(table, op string, key int, row, snapshot string) {
	c.clock++
	m := witness.Message{Key: fmt.Appendf(nil, `{"id":%d}`, key)}
	m.Value = fmt.Appendf(nil, `{"before":null,"after":%s,"op":%q,"ts_ms":%d,"source":{"table":%q,"snapshot":%q,"lsn":%d,"ts_ms":%[3]d}}`,
		row, op, c.clock, table, snapshot, c.lsn)
	messages := []witness.Message{m}
	switch op {
	case "t":
		messages[0].Key = nil
	case "d":
		messages = append(messages, witness.Message{Key: m.Key})
	}
	c.producer.Send("p."+table, messages)
}

func (c *connector) change(table, op string, key int, row string) {
	c.lsn++
	c.emit(table, op, key, row, "false")
}

// snapshot takes the orders by their keys.
func (c *connector) snapshot(rows map[int]string) {
	c.lsn++
	for i, key := range slices.Sorted(maps.Keys(rows)) {
		mark := "true"
		if i == 0 {
			mark = "first"
		} else if i == len(rows)-1 {
			mark = "last"
		}
		c.emit("orders", "r", key, rows[key], mark)
	}
}

func orderRow(key, number int, city string) string {
	return fmt.Sprintf(`{"id":%d,"number":%d,"total":%d,"city":%q}`, key, number, 10*key, city)
}

// newShop has three orders in the cities a, b and c, each with a line.
func newShop(t *testing.T) *connector {
	c := newConnector(t, "id")
	for key, city := range []string{"a", "b", "c"} {
		c.partition = key
		c.change("orders", "c", key+1, orderRow(key+1, 0, city))
		c.change("items", "c", key+1, fmt.Sprintf(`{"id":%d,"order_id":%[1]d,"sku":"x","cost":1}`, key+1))
	}
	return c
}

func TestAnOrderThatOutlivesItsRowIsFound(t *testing.T) {
	for name, leaveOutFirst := range map[string]func(*connector){
		"a truncate": func(c *connector) {
			c.change("orders", "t", 0, "null")
			c.change("orders", "c", 2, orderRow(2, 0, "b"))
			c.change("orders", "c", 3, orderRow(3, 0, "c"))
		},
		"a new snapshot": func(c *connector) { c.snapshot(map[int]string{2: orderRow(2, 0, "b"), 3: orderRow(3, 0, "c")}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newShop(t)
			leaveOutFirst(c)
			tallied(t, c.Rig)
			expect(t, c.Rig, Comparison{Topic: "p.max-cost", Equal: 2}, Comparison{Topic: "p.address-totals", Equal: 2})

			c.Forge("p.max-cost", "1", `{"orderId":"1","goodsId":"x","cost":"1"}`)
			c.Forge("p.address-totals", "a", `{"address":"a","total":"10","orders":1,"paid":"0","refund":"0"}`)
			expect(t, c.Rig,
				Comparison{Topic: "p.max-cost", Equal: 2, Different: 1, Differences: []Difference{{"1", `"x" at 1`, ""}}},
				Comparison{Topic: "p.address-totals", Equal: 2, Different: 1, Differences: []Difference{
					{"a", "1 orders, total 10, paid 0, refund 0", ""},
				}})
		})
	}
}

func TestTheAnswerForASnapshotIsFollowed(t *testing.T) {
	for accept, left := range map[bool]int{true: 1, false: 3} {
		t.Run(fmt.Sprint("accepted ", accept), func(t *testing.T) {
			t.Parallel()
			c := newShop(t)
			c.snapshot(map[int]string{2: orderRow(2, 0, "b")})
			_, id, asked := strings.Cut(fmt.Sprint(tallyAll(c.Rig)), "--accept-snapshot ")
			if !asked {
				t.Fatal("the aggregator did not ask about the snapshot")
			}
			var err error
			options := pipeline.Options{Snapshots: map[string]bool{id[:8]: accept}}
			c.Pipeline, err = pipeline.Ensure(c.Context, c.Pipeline.Client, c.Pipeline.Names, options)
			must(t, err)
			tallied(t, c.Rig)
			expect(t, c.Rig, Comparison{Topic: "p.max-cost", Equal: left}, Comparison{Topic: "p.address-totals", Equal: left})
		})
	}
}

// life changes a table of orders at random. Each key moves on to another partition twice, as when a topic gains some.
type life struct {
	*connector
	random *rand.Rand
	rows   map[int]lifeRow // by key
	steps  int
}

type lifeRow struct {
	number int
	city   string
}

func (l *life) step() {
	key := 1 + l.random.IntN(12)
	l.steps++
	l.partition = min(2, (l.steps+3*key)/65)
	row, exists := l.rows[key]
	switch event := l.random.IntN(10); {
	case event < 2:
		l.change("items", "u", key, fmt.Sprintf(`{"id":%d,"order_id":%d,"sku":"s%[1]d","cost":%[2]d}`, key, 1+l.random.IntN(12)))
	case exists && event < 4:
		delete(l.rows, key)
		l.change("orders", "d", key, "null")
	case exists && event < 6:
		l.change("orders", "u", key, orderRow(key, row.number, plain.Unavailable))
	default:
		for taken := true; taken; {
			row.number = 1 + l.random.IntN(16)
			taken = slices.ContainsFunc(slices.Collect(maps.Values(l.rows)), func(other lifeRow) bool { return other.number == row.number })
		}
		row.city = fmt.Sprint("city ", l.random.IntN(8))
		l.rows[key] = row
		l.change("orders", map[bool]string{false: "c", true: "u"}[exists], key, orderRow(key, row.number, row.city))
	}
}

func (l *life) goOn() {
	for range 40 {
		l.step()
	}
}

// expectTable checks that verify compares every key and finds no difference, and that the table's cities are all there.
func (l *life) expectTable(from *backup.File) {
	l.t.Helper()
	tallied(l.t, l.Rig)
	got, err := Run(l.Context, l.Pipeline, Options{From: from, Log: rig.Log})
	must(l.t, err)
	cities := map[string]bool{}
	for _, row := range l.rows {
		cities[row.city] = true
	}
	for _, c := range got {
		if cmp.Or(c.Different, c.Open, c.Moving) != 0 || got[1].Equal != len(cities) {
			l.t.Fatalf("got %+v, want %d equal addresses", got, len(cities))
		}
	}
}

func TestATablesLifeIsVerifiedAcrossABackup(t *testing.T) {
	seed := workload.Seed(t, 1)
	for _, orderID := range []string{"id", "number"} {
		t.Run("by "+orderID, func(t *testing.T) {
			t.Parallel()
			l := life{newConnector(t, orderID), rand.New(rand.NewPCG(seed, 0)), map[int]lifeRow{}, 0}
			l.goOn()
			l.change("orders", "t", 0, "null")
			clear(l.rows)
			l.goOn()
			l.expectTable(nil)

			path := filepath.Join(t.TempDir(), "shop.backup")
			_, err := backup.Write(l.Context, l.Pipeline, path, backup.Options{}, rig.Log)
			must(t, err)
			file, err := backup.Open(l.Context, path, nil)
			must(t, err)
			defer file.Close()
			client, names := l.Pipeline.Client, l.Pipeline.Names
			options := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 2}}
			must(t, reset.Run(l.Context, client, names, reset.Options{Options: options, From: file}))
			l.Pipeline, err = pipeline.Open(l.Context, client, names)
			must(t, err)

			// Only the backup knows of the truncate, which must keep out a row from before it that is sent again.
			again := *l.connector
			again.lsn, again.clock = 1, 1e12
			again.change("orders", "c", 99, orderRow(99, 99, "truncated"))
			l.goOn()
			l.expectTable(file)

			delete(l.rows, slices.Min(slices.Collect(maps.Keys(l.rows)))) // the connector misses this delete
			whole := map[int]string{}
			for key, row := range l.rows {
				whole[key] = orderRow(key, row.number, row.city)
			}
			l.snapshot(whole)
			l.change("items", "t", 0, "null")
			l.goOn()
			l.expectTable(file)
		})
	}
}
