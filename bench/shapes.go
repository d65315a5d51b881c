//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"
)

const zonedTimestamp = "2006-01-02T15:04:05.000000Z"

// shape is a way to write a workload as messages.
type shape struct {
	name, source string   // the second is a file of bench/sources, if it needs one
	tallies      string   // another such file, if it has any
	joined       []string // its tables beside orders and items
	peers        string   // what the peers call it
	replaces     bool     // an order's item replaces the one before
	order, item  func(event) (key, value string)
}

var (
	escapes = strings.NewReplacer("第", `\u7b2c`, "省", `\u7701`, "Pdt_", `Pdt\u005f`)

	// Each of the first three adds about as many bytes to a message.
	encodings = []shape{
		ownJSON("our own JSON", strings.NewReplacer("}", `,"x":"0123456"}`).Replace),
		ownJSON("with escaped text", func(value string) string { return escapes.Replace(strings.Replace(value, "}", `,"x":"0"}`, 1)) }),
		ownJSON("with a nested field", strings.NewReplacer("}", `,"x":{"a":[1]}}`).Replace),
		{name: "Avro", source: "avro.yaml", order: avroOrder, item: avroItem},
		{name: "Protobuf", source: "protobuf.yaml", order: protobufOrder, item: protobufItem},
	}
	nested = shape{name: "escaped text, other names and nested lines", source: "nested.yaml", peers: "nested", replaces: true, order: nestedOrder}
)

// producer has the Java client's partitioner and snappy.
func (b *bench) producer() *kgo.Client {
	return b.client(kgo.MaxBufferedRecords(100_000), kgo.UnknownTopicRetries(200), kgo.ProducerLinger(200*time.Millisecond))
}

// send puts a workload in new input topics.
func (b *bench) send(w workload, s shape) backlog {
	l := backlog{shape: s, prefix: b.name()}
	b.create("delete", l.topics()...)
	client := b.producer()
	defer client.Close()
	l.want = w.play(func(e event) {
		for i, write := range []func(event) (string, string){s.order, s.item} {
			if write != nil {
				record := kgo.KeyStringRecord(write(e))
				record.Topic = l.prefix + []string{".orders", ".items"}[i]
				client.Produce(background, record, func(_ *kgo.Record, err error) { check(err) })
				l.records++
			}
		}
	})
	if check(client.Flush(background)); s.replaces {
		l.want.costs = l.want.lastCosts
	}
	return l
}

func ownJSON(name string, rewrite func(string) string) shape {
	return shape{
		name: name,
		order: func(e event) (string, string) {
			return e.id, rewrite(fmt.Sprintf(`{"orderId":"%s","total":"%s","address":"%s","paid":"%s","refund":"%s","createdAt":"%s","paidAt":"%[6]s"}`,
				e.id, cents(e.total), address(e.address), cents(e.paid), cents(e.refund), e.created.Format(time.RFC3339)))
		},
		item: func(e event) (string, string) {
			return e.id, rewrite(fmt.Sprintf(`{"orderId":"%s","goodsId":"%s","cost":"%s"}`, e.id, goods(e.goods), cents(e.cost)))
		},
	}
}

// nestedOrder has two lines, of which the second is the cheaper.
func nestedOrder(e event) (string, string) {
	return e.id, escapes.Replace(fmt.Sprintf(`{"id":"%s","status":"paid","created_at":"%s","total_price":"%s","paid":"%s","refunded":"%s",`+
		`"shipping":{"country":"CN","province":"%s"},"line_items":[{"sku":"%s","price":"%s","quantity":1},{"sku":"Bag","price":"%s","quantity":2}]}`,
		e.id, e.created.Format(time.RFC3339), cents(e.total), cents(e.paid), cents(e.refund), address(e.address), goods(e.goods), cents(e.cost), cents(e.cost/4)))
}

// debezium writes two tables as the Postgres connector does with REPLICA IDENTITY FULL and decimal.handling.mode=string.
func debezium(peers string, schemas bool) shape {
	table := func(table string, key func(event) string, row func(event, version) string) func(event) (string, string) {
		wrap := func(part string) func(string) string {
			if !schemas {
				return func(payload string) string { return payload }
			}
			start := `{"schema":` + strings.TrimSpace(string(must(os.ReadFile("bench/sources/"+table+"-"+part+".json")))) + `,"payload":`
			return func(payload string) string { return start + payload + "}" }
		}
		wrapKey, wrapValue := wrap("key"), wrap("value")
		return func(e event) (string, string) {
			before := "null"
			if e.before != nil {
				before = row(e, *e.before)
			}
			return wrapKey(key(e)), wrapValue(change(e, e.number, table, before, row(e, e.version)))
		}
	}
	return shape{
		source: "debezium.yaml", peers: peers, replaces: true,
		order: table("orders", func(e event) string { return `{"id":"` + e.id + `"}` }, func(e event, v version) string {
			return fmt.Sprintf(`{"id":"%s","total":"%s","paid":"%s","refund":"%s","province":"%s","created_at":"%s"}`,
				e.id, cents(v.total), cents(v.paid), cents(v.refund), address(v.address), e.created.Format(zonedTimestamp))
		}),
		item: table("items", func(e event) string { return fmt.Sprintf(`{"id":%d}`, e.number) }, func(e event, v version) string {
			return fmt.Sprintf(`{"id":%d,"order_id":"%s","sku":"%s","cost":"%s"}`, e.number, e.id, goods(v.goods), cents(v.cost))
		}),
	}
}

// change is Debezium's event for a row, of which either image may be null.
func change(e event, position int, table, before, after string) string {
	op := "u"
	if before == "null" {
		op = "c"
	} else if after == "null" {
		op = "d"
	}
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"version":"3.7.1.Final","connector":"postgresql","name":"shop",`+
		`"ts_ms":%d,"snapshot":"false","db":"shop","sequence":"[\"%d\",\"%[4]d\"]","ts_us":%[3]d000,"ts_ns":%[3]d000000,"schema":"public","table":"%[5]s",`+
		`"txId":%d,"lsn":%[4]d,"xmin":null},"transaction":null,"op":"%[7]s","ts_ms":%[3]d,"ts_us":%[3]d000,"ts_ns":%[3]d000000}`,
		before, after, e.created.UnixMilli(), 24_000_000+200*position, table, 700+position, op)
}

// startRegistry serves the files of bench/sources as schemas 1 to 4.
func startRegistry() *httptest.Server {
	mux := http.NewServeMux()
	for i, file := range []string{"order.avsc", "item.avsc", "order.proto", "item.proto"} {
		kind := []sr.SchemaType{sr.TypeAvro, sr.TypeProtobuf}[i/2]
		answer := fmt.Sprintf(`{"schemaType":"%s","schema":%q}`, kind, must(os.ReadFile("bench/sources/"+file)))
		mux.HandleFunc(fmt.Sprint("/schemas/ids/", i+1), func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
	}
	return httptest.NewServer(mux)
}

// avro starts with a registry's framing.
type avro []byte

func (a avro) long(n int64) avro     { return binary.AppendVarint(a, n) }
func (a avro) text(text string) avro { return append(a.long(int64(len(text))), text...) }
func (a avro) decimal(n int32) avro  { return append(a.long(3), byte(n>>16), byte(n>>8), byte(n)) }

func avroOrder(e event) (string, string) {
	at := e.created.UnixMilli()
	return e.id, string(avro{0, 0, 0, 0, 1}.text(e.id).decimal(e.total).decimal(e.paid).decimal(e.refund).text(address(e.address)).long(at).long(at))
}

func avroItem(e event) (string, string) {
	return e.id, string(avro{0, 0, 0, 0, 2}.text(e.id).text(goods(e.goods)).decimal(e.cost))
}

// protobuf starts with a registry's framing and the message's index.
type protobuf []byte

func (p protobuf) text(field protowire.Number, text string) protobuf {
	return protowire.AppendString(protowire.AppendTag(p, field, protowire.BytesType), text)
}

func (p protobuf) number(field protowire.Number, n int32) protobuf {
	if n == 0 {
		return p
	}
	return protowire.AppendVarint(protowire.AppendTag(p, field, protowire.VarintType), uint64(n))
}

func protobufOrder(e event) (string, string) {
	at := string(protobuf{}.number(1, int32(e.created.Unix())))
	return e.id, string(protobuf{0, 0, 0, 0, 3, 0}.text(1, e.id).number(2, e.total).number(3, e.paid).number(4, e.refund).text(5, address(e.address)).text(6, at).text(7, at))
}

func protobufItem(e event) (string, string) {
	return e.id, string(protobuf{0, 0, 0, 0, 4, 0}.text(1, e.id).text(2, goods(e.goods)).number(3, e.cost))
}
