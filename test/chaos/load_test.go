//go:build failpoints && linux

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
	"github.com/ordertally/ordertally/pkg/order"
	"github.com/ordertally/ordertally/pkg/stream"
)

// rising starts the ids and addresses of the insert-only part of the load. It sorts after every other id.
const rising = "~"

// shape says in what form a round's orders come.
type shape string

const (
	withItems shape = "items" // the product's own messages
	withRows  shape = "rows"  // the items topic is a database's table of lines, under a source
	withJoins shape = "joins" // and the orders are in several tables
)

// shapes is what the rounds take in turn. CHAOS_LOAD gives all of them one.
func shapes(turn int) shape {
	return cmp.Or(shape(os.Getenv("CHAOS_LOAD")), []shape{withItems, withRows, withJoins}[turn%3])
}

// load feeds a pipeline until it is stopped, and keeps a journal of what it sends.
type load struct {
	addrs      []string
	prefix     string
	shards     int
	shape      shape
	partitions atomic.Int32 // of the orders topic
	ticks      atomic.Int64
	random     *rand.Rand

	sending, aborting gate
	journal           journal // may be read while sending is shut
}

// gate lets a round hold a part of the load between two of its turns.
type gate struct {
	turn chan struct{}
	held bool // by the round
}

func (g *gate) pass(stop context.Context, work func() error) error {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
		return work()
	case <-stop.Done():
		return nil
	}
}

func (g *gate) shut() {
	if !g.held {
		g.turn <- struct{}{}
	}
	g.held = true
}

func (g *gate) open() {
	if g.held {
		<-g.turn
	}
	g.held = false
}

func (l *load) note(topic, key string, value []byte, apply func(*oracle.Oracle)) {
	l.journal[message{l.prefix + topic, key, string(value)}] = entry{l.ticks.Load(), apply}
}

func (l *load) client(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(options, kgo.SeedBrokers(l.addrs...), kgo.DisableClientMetrics(), kgo.UnknownTopicRetries(-1),
		kgo.MetadataMinAge(200*time.Millisecond), kgo.MetadataMaxAge(2*time.Second), kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(asked)))...))
}

// asked takes the partition that a record asks for. Only strays ask for one that the client may not know of yet.
func asked(string) func(*kgo.Record, int) int {
	return func(r *kgo.Record, known int) int { return int(r.Partition) % known }
}

// run sends a tick's worth at a time. stop ends it between ticks, so that no outcome is unknown.
func (l *load) run(ctx, stop context.Context) error {
	upstream := l.client()
	defer upstream.Close()
	own, err := stream.Connect(ctx, stream.Config{Brokers: l.addrs, Prefix: l.prefix})
	if err != nil {
		return err
	}
	defer own.Close()
	keyed := workload.New(workload.Config{Seed: l.random.Uint64(), IDs: 400, Lines: true, Days: true})
	strays := workload.New(workload.Config{Seed: l.random.Uint64(), IDs: 400, AnyOrder: true, Lines: true, Days: true})
	for ; stop.Err() == nil && err == nil; time.Sleep(100 * time.Millisecond) {
		err = l.sending.pass(stop, func() error {
			defer l.ticks.Add(1)
			ctx, cancel := context.WithTimeout(ctx, poll.Patience)
			defer cancel()
			records := []*kgo.Record{l.bad()}
			if l.shape == withJoins {
				records = slices.Concat(records, l.joined(keyed), l.risingOrders())
			} else {
				records = append(records, l.mixed(keyed, strays)...)
			}
			if err := upstream.ProduceSync(ctx, records...).FirstErr(); err != nil {
				return fmt.Errorf("the load could not be sent: %w", err)
			} else if l.shape == withJoins {
				return nil
			}
			return l.insert(ctx, own)
		})
	}
	return err
}

// mixed makes updates and deletes that keep to one partition, and timed versions that cross partitions.
// Orders have lines of their own, and items replace each other or are rows.
func (l *load) mixed(keyed, strays *workload.Generator) (records []*kgo.Record) {
	add := func(topic, id string, partition int32, value []byte, apply func(*oracle.Oracle)) {
		l.note(topic, id, value, apply)
		records = append(records, &kgo.Record{Topic: l.prefix + topic, Partition: partition, Key: []byte(id), Value: value})
	}
	for _, o := range keyed.Orders(15) {
		o.ID = "k" + o.ID
		add(".orders", o.ID, witness.Home([]byte(o.ID), l.shards), workload.OrderJSON(o), addOrder(o))
	}
	for _, o := range strays.Orders(15) {
		add(".orders", o.ID, l.random.Int32N(l.partitions.Load()), workload.OrderJSON(o), addOrder(o))
	}
	if l.shape == withRows {
		return append(records, l.lineRows(keyed, func(id string) string { return "k" + id })...)
	}
	for _, it := range keyed.Items(10) {
		it.OrderID = "k" + it.OrderID
		add(".items", it.OrderID, witness.Home([]byte(it.OrderID), l.shards), workload.ItemJSON(it), addItem(it))
	}
	for _, it := range strays.Items(10) {
		add(".items", it.OrderID, l.random.Int32N(int32(l.shards)), workload.ItemJSON(it), addItem(it))
	}
	return records
}

func (l *load) bad() *kgo.Record {
	value := fmt.Appendf(nil, `{"orderId":"bad-%d","total":"12,5O","address":"x"}`, l.ticks.Load())
	l.note(".orders", "bad", value, nil)
	return &kgo.Record{Topic: l.prefix + ".orders", Partition: l.random.Int32N(l.partitions.Load()), Key: []byte("bad"), Value: value}
}

// lineRows makes changes to the table of lines.
func (l *load) lineRows(from *workload.Generator, orderID func(string) string) (records []*kgo.Record) {
	for _, r := range from.Rows(20) {
		r.OrderID = orderID(r.OrderID)
		key, value := workload.RowJSON(r)
		l.note(".items", string(key), value, func(to *oracle.Oracle) { to.AddRows(r) })
		records = append(records, &kgo.Record{Topic: l.prefix + ".items", Partition: int32(r.Key % l.shards), Key: key, Value: value})
	}
	return records
}

// risingIDs returns a new order id for each shard.
func (l *load) risingIDs() (ids []string) {
	for n := 0; len(ids) < l.shards; n++ {
		if id := fmt.Sprintf("%s%d-%d", rising, l.ticks.Load(), n); int(witness.Home([]byte(id), l.shards)) == len(ids) {
			ids = append(ids, id)
		}
	}
	return ids
}

// insert sends new orders and rising costs through the product's own publisher, retrying as a user would. Each shard
// gets an order, so an address's count shows when every shard has done a tick.
func (l *load) insert(ctx context.Context, client *stream.Client) error {
	tick := l.ticks.Load()
	var orders []order.Order
	var items []order.Item
	for shard, id := range l.risingIDs() {
		address := fmt.Sprint(rising, shard)
		orders = append(orders, order.Order{ID: id, Total: order.MustAmount("0.01"), Address: address})
		o := oracle.Order{ID: id, Total: "0.01", Address: address}
		it := oracle.Item{OrderID: fmt.Sprint(rising, l.random.Int64N(tick+1)), GoodsID: "g", Cost: fmt.Sprint(l.random.IntN(1000))}
		if l.shape == withRows { // the product does not write to that topic, so the order brings its own line
			o.Lines = []oracle.Item{it}
			orders[len(orders)-1].Items = []order.Line{{GoodsID: it.GoodsID, Cost: order.MustAmount(it.Cost)}}
		} else {
			items = append(items, order.Item{OrderID: it.OrderID, GoodsID: it.GoodsID, Cost: order.MustAmount(it.Cost)})
			l.note(".items", it.OrderID, items[len(items)-1].AppendJSON(nil), addItem(it))
		}
		l.note(".orders", id, orders[len(orders)-1].AppendJSON(nil), addOrder(o))
	}
	for ctx.Err() == nil && (client.PublishOrders(ctx, orders...) != nil || client.PublishItems(ctx, items...) != nil) {
		time.Sleep(100 * time.Millisecond)
	}
	return ctx.Err()
}

func addOrder(o oracle.Order) func(*oracle.Oracle) {
	return func(to *oracle.Oracle) { to.AddOrders(o) }
}
func addItem(it oracle.Item) func(*oracle.Oracle) { return func(to *oracle.Oracle) { to.AddItems(it) } }

// abort keeps aborting transactions of orders that would spoil the totals. Its failures change nothing.
func (l *load) abort(ctx, stop context.Context) {
	for n := 0; stop.Err() == nil; {
		client := l.client(kgo.TransactionalID(l.prefix+"-upstream"), kgo.TransactionTimeout(10*time.Second))
		for err := error(nil); err == nil && stop.Err() == nil; time.Sleep(500 * time.Millisecond) {
			n++
			record := &kgo.Record{
				Topic: l.prefix + ".orders", Partition: int32(n % l.shards),
				Value: fmt.Appendf(nil, `{"orderId":"aborted-%d","total":"1000","address":"上海"}`, n),
			}
			err = l.aborting.pass(stop, func() error {
				if err := client.BeginTransaction(); err != nil {
					return err
				}
				_ = client.ProduceSync(ctx, record) // it is aborted either way
				return client.EndTransaction(ctx, kgo.TryAbort)
			})
		}
		client.Close()
	}
}
