package sources

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/registry"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

const (
	avroOrder = `{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},
		{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":12,"scale":2}},{"name":"city","type":"string"}]}`
	protobufOrder = `syntax = "proto3"; message Order { int64 id = 1; string total = 2; string city = 3; }`
)

func framed(key string, schema uint32, body string) []witness.Message {
	return []witness.Message{{Key: []byte(key), Value: slices.Concat(binary.BigEndian.AppendUint32([]byte{0}, schema), []byte(body))}}
}

func TestLiveARegistryThatIsAwayHoldsTheShardUp(t *testing.T) {
	live(t)
	p, r := newPipeline(t), registry.New(t)
	avro, protobuf := r.Register("web-value", "AVRO", avroOrder), r.Register("till-value", "PROTOBUF", protobufOrder)
	p.upstream(1, framed("1", avro, "\x02"+"\x04\x04\x1a"+"\x08Oslo"), nil) // 1, 10.50, Oslo
	file := p.write("s.yaml", "orders: {fields: {order-id: id, total: total, address: city}}")
	running := p.run(1, "--source", file, "--schema-registry", r.URL)
	p.Ends(p.prefix + ".positions")
	p.await(results(t, "Oslo,10.5,1", ""), running)

	// No message has had the second schema, so the aggregator must ask for it. The order behind it waits too.
	r.Freeze()
	p.Producer().Send(p.orders, slices.Concat(
		framed("2", protobuf, "\x00"+"\x08\x02"+"\x12\x044.25"+"\x1a\x04Graz"), // the first message type; 2, 4.25, Graz
		framed("1", avro, "\x02"+"\x04\x07\xd0"+"\x08Oslo"),                    // 1, 20.00, Oslo
	))
	poll.Until(t, "a warning", func() error {
		running.MustBeRunning()
		return unless(strings.Contains(running.Stderr(), "waiting for the schema registry at "+r.URL), "the log has none")
	})
	if s := p.status(); s.Lag != 2 {
		t.Errorf("the status is %+v, want a lag of 2", s)
	}
	must(t, p.differs(results(t, "Oslo,10.5,1", "")))

	r.Thaw()
	want := results(t, "Oslo,20,1\nGraz,4.25,1", "")
	p.await(want, running)
	p.expect(want)
	if letters := p.DeadLetters(p.prefix); letters != nil {
		t.Errorf("dead letters: %v", letters)
	}
}

func TestLiveAWrongRegistryURLStopsAndLosesNothing(t *testing.T) {
	live(t)
	p, r := newPipeline(t), registry.New(t)
	const jsonOrder = `{"type":"object","properties":{"total":{"oneOf":[{"type":"null"},
		{"type":"string","title":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}]}}}`
	id := r.Register("named.after.its.Record", "JSON", jsonOrder)
	p.upstream(1, framed("1", id, `{"id":1,"total":"BBo=","city":"Oslo"}`), nil)
	file := p.write("s.yaml", "orders: {fields: {order-id: id, total: total, address: city}}")
	first := p.run(1, "--source", file, "--schema-registry", r.URL)
	p.Ends(p.prefix + ".positions")
	p.await(results(t, "Oslo,10.5,1", ""), first)
	first.Terminate().Expect(0)

	p.Producer().Send(p.orders, framed("2", id, `{"id":2,"total":"Aak=","city":"Graz"}`))
	stopped := p.run(1, "--schema-registry", r.URL+"0").Expect(1).Stderr()
	if !strings.Contains(stopped, "is not a schema registry's API") {
		t.Errorf("the log does not blame the URL: %s", stopped)
	}
	p.await(results(t, "Oslo,10.5,1\nGraz,4.25,1", ""), p.run(1))
	if letters := p.DeadLetters(p.prefix); letters != nil {
		t.Errorf("dead letters: %v", letters)
	}
}
