package api

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/ops/reset"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
	"github.com/ordertally/ordertally/pkg/order"
)

func topicSchema(t *testing.T, topic string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(checkout.Path(t, "api/schemas/"+topic+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(schema *jsonschema.Schema, message []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(message))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// input is the schema and the decoder of an input topic.
type input struct {
	t      *testing.T
	schema *jsonschema.Schema
	into   json.Unmarshaler
}

func (in input) expect(bySchema, byDecoder bool, message string) {
	in.t.Helper()
	if err := validate(in.schema, []byte(message)); (err == nil) != bySchema {
		in.t.Errorf("the schema on %.200s: %v", message, err)
	}
	if err := in.into.UnmarshalJSON([]byte(message)); (err == nil) != byDecoder {
		in.t.Errorf("the decoder on %.200s: %v", message, err)
	}
}

// spellings are JSON values of a field, where "" leaves it out. The beyond ones are refused by a rule that JSON Schema
// cannot state, which the schemas give in words. The tolerated ones are read, though the schemas ask for better.
type spellings struct{ good, bad, beyond, tolerated []string }

func (s spellings) required() spellings { s.bad = append(s.bad, "", "null"); return s }
func (s spellings) optional() spellings { s.good = append(s.good, "", "null"); return s }

func repeated(text string, n int) string { return `"` + strings.Repeat(text, n) + `"` }

func ids(limit int) spellings {
	return spellings{
		good:   []string{`"007"`, `" a/b "`, `0`, `-12`, `123456789012345678901234567890`, repeated("x", limit)},
		bad:    []string{`""`, `" \t"`, `1.5`, `true`, `["1"]`, repeated("x", limit+1)},
		beyond: []string{`1.0`, `1e2`, `"\ud800"`, `"\u3000"`, repeated("海", limit/2)},
	}.required()
}

func TestSchemasAndDecodersAgree(t *testing.T) {
	amounts := spellings{
		good: strings.Fields(`0 -1.50 1e3 99999999999999999999 "0" "+5" "-.5" "5." "1.2E+3" "000000000000000000000001"
			"99999999999999999999.999999999999999999" "1.0000000000000000000000"`),
		bad: append(strings.Fields(`"" "." "-" "12,5" "$5" "NaN" "0x10" "1e" "1e9999" "５" true {} 1e20 -100000000000000000000
			"100000000000000000000" "0.0000000000000000001"`), `" 5"`, repeated("0", 101)),
		beyond: strings.Fields(`"1e20" "1e-19" 0.0000000000000000001`),
	}
	times := spellings{
		good:      strings.Fields(`"2020-02-21T08:30:00Z" "2020-02-21t08:30:00.123456789z" "2020-02-29T08:30:00+08:00"`),
		bad:       strings.Fields(`"" "2021-02-29T08:30:00Z" "02/03/2020" 43882`),
		tolerated: append(strings.Fields(`"2020-02-21" "2020-02-21T08:30:00" 1582273800`), `"2020-02-21 08:30:00Z"`),
		beyond:    strings.Fields(`"2016-12-31T23:59:60Z" "9999-12-31T23:59:59-08:00"`),
	}.optional()
	looseTimes := spellings{good: slices.Concat(times.good, times.bad, times.tolerated)}
	lines := spellings{
		good:   strings.Fields(`[] [{"goodsId":7,"cost":1,"x":[]}] [{"sku":"g"}] [{"goodsId":"g"}] ["g"] 3 {"goodsId":"g","cost":"x"}`),
		bad:    strings.Fields(`[{"goodsId":"","cost":1}] [{"goodsId":"g","cost":"x"}] [{"goodsId":"g","cost":1},{"goodsId":"h"}] [1,{"goodsId":"g","cost":1}]`),
		beyond: []string{`[{"goodsId":"g","cost":"1e20"}]`},
	}.optional()
	currencies := spellings{good: []string{`"cny"`, `""`, repeated("X", 16)}, bad: []string{`156`, repeated("X", 17)}}.optional()
	addresses := spellings{good: []string{`""`, `"上海"`, repeated("x", 1024)}, bad: []string{`5`, repeated("x", 1025)}, beyond: []string{repeated("海", 400)}}
	kept := spellings{good: []string{`false`}, bad: []string{`"true"`, `1`}}.optional()
	anything := spellings{good: []string{`1`, `"x"`, `{"total":[]}`}}.optional()
	orders, items := input{t, topicSchema(t, "orders"), new(order.Order)}, input{t, topicSchema(t, "items"), new(order.Item)}

	for _, c := range []struct {
		input
		base   string
		fields map[string]spellings
	}{
		{orders, `{"orderId":"1","total":"1","address":"a"}`, map[string]spellings{
			"orderId": ids(256), "total": amounts.required(), "address": addresses.required(), "paid": amounts.optional(),
			"refund": amounts.optional(), "currency": currencies, "createdAt": looseTimes, "paidAt": looseTimes, "updatedAt": times,
			"deleted": kept, "items": lines, "Total": anything, "cost": anything,
		}},
		{orders, `{"orderId":"1","deleted":true}`, map[string]spellings{"orderId": ids(256), "updatedAt": times, "total": anything, "currency": anything}},
		{items, `{"orderId":"1","goodsId":"g","cost":"1"}`, map[string]spellings{
			"orderId": ids(256), "goodsId": ids(1024), "cost": amounts.required(), "currency": currencies, "deleted": kept, "total": anything,
			"replaces": kept, "orderUpdatedAt": times,
		}},
		{items, `{"orderId":"1","deleted":true}`, map[string]spellings{
			"goodsId": spellings{good: []string{`" "`}, bad: []string{`"g"`, `1`}}.optional(), "cost": anything,
		}},
	} {
		for field, s := range c.fields {
			try := func(bySchema, byDecoder bool, values []string) {
				for _, value := range values {
					var members map[string]json.RawMessage
					if err := json.Unmarshal([]byte(c.base), &members); err != nil {
						t.Fatal(err)
					}
					if members[field] = json.RawMessage(value); value == "" {
						delete(members, field)
					}
					message, err := json.Marshal(members)
					if err != nil {
						t.Fatal(err)
					}
					c.expect(bySchema, byDecoder, string(message))
				}
			}
			try(true, true, s.good)
			try(false, false, s.bad)
			try(true, false, s.beyond)
			try(false, true, s.tolerated)
		}
		for _, message := range []string{`null`, `"x"`, `{}`, "[" + c.base + "]", c.base + c.base} {
			c.expect(false, false, message)
		}
		c.expect(true, false, `{"orderId":"2",`+c.base[1:])
	}

	generator := workload.New(workload.Config{Seed: workload.Seed(t, 3), IDs: 300, Lines: true})
	for _, o := range generator.Orders(1000) {
		if !o.Tombstone {
			orders.expect(true, true, string(workload.OrderJSON(o)))
		}
	}
	for _, it := range generator.Items(1000) {
		if !it.Tombstone {
			items.expect(true, true, string(workload.ItemJSON(it)))
		}
	}
}

func TestSchemasDescribeWhatIsOnTheTopics(t *testing.T) {
	t.Parallel()
	p := newStack(t)
	_, c := p.serve()
	postWorkload(t, c)
	c.expect(200, "POST", "/v1/orders", `{"orderId":"all","total":1e19,"address":"","currency":"cny","createdAt":"2020-02-21T08:30:00+08:00","paidAt":"2020-02-21T09:00:00.5Z"}`)
	c.expect(200, "POST", "/v1/items", `[{"orderId":"all","goodsId":7,"cost":"-0.50","currency":"cny"},{"orderId":"none","deleted":true}]`)
	if err := os.WriteFile(filepath.Join(p.Dir, "items.txt"), []byte("f1 g 5\nf2 g oops\nf3 g 6\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.start("ingest", "items.txt").Expect(3)
	const key = "refused"
	p.Producer().Send(p.prefix+".orders", []witness.Message{
		{Key: []byte(key), Value: []byte("{")}, {Key: []byte(key), Value: bytes.Repeat([]byte("x"), 970_000)},
	})
	p.catchUp(3, "--currency", "CNY")

	check := func(topic string, messages [][]byte, least int) {
		schema := topicSchema(t, topic)
		if len(messages) < least {
			t.Errorf("%s has %d messages, want at least %d", topic, len(messages), least)
		}
		for _, example := range schema.Examples {
			if err := schema.Validate(example); err != nil {
				t.Errorf("an example of %s: %v", topic, err)
			}
		}
		for _, message := range messages {
			if err := validate(schema, message); err != nil {
				t.Fatalf("%s holds %s: %v", topic, message, err)
			}
		}
	}
	values := func(topic string) (messages [][]byte) {
		for _, record := range p.Read(p.prefix + "." + topic) {
			if record.Value != nil && string(record.Key) != key {
				messages = append(messages, record.Value)
			}
		}
		return messages
	}
	for _, topic := range []string{"orders", "items", "max-cost", "address-totals", "positions"} {
		check(topic, values(topic), 3)
	}
	var headers [][]byte
	for _, letter := range p.DeadLetters(p.prefix) {
		object, _ := json.Marshal(letter.Headers) // strings always marshal
		headers = append(headers, object)
	}
	check("dead-letters", headers, 3)

	kafka := kafka.NewClient(kafka.Options{Brokers: []string{p.broker}})
	defer kafka.Close()
	var options reset.Options
	options.Tallies = []tally.Declaration{{Name: "monthly", By: []string{"month"}, Sum: []string{"total"}, Zone: "UTC"}}
	if err := reset.Run(t.Context(), kafka, pipeline.Names{Prefix: p.prefix}, options); err != nil {
		t.Fatal(err)
	}
	check("pipeline", values("pipeline"), 3) // created, reset begun, reset finished
}

func TestTheSchemaOfAddressTotalsHasSumsOrCurrenciesButNeverBoth(t *testing.T) {
	t.Parallel()
	p := newStack(t)
	_, c := p.serve()
	c.expect(200, "POST", "/v1/orders", `[{"orderId":"1","total":1,"address":"a"},{"orderId":"2","total":2,"address":"a","currency":"EUR"}]`)
	p.catchUp(0)
	records := p.Read(p.prefix + ".address-totals")
	schema, mixed := topicSchema(t, "address-totals"), string(records[len(records)-1].Value)
	if err := validate(schema, []byte(mixed)); err != nil || !strings.Contains(mixed, `"currencies"`) {
		t.Errorf("%s: %v", mixed, err)
	}
	for _, wrong := range []string{`{"total":"3","paid":"0","refund":"0",` + mixed[1:], `{"address":"a","orders":2}`} {
		if validate(schema, []byte(wrong)) == nil {
			t.Errorf("the schema takes %s", wrong)
		}
	}
}

func TestSchemasDescribeAPipelineWhoseTalliesChange(t *testing.T) {
	t.Parallel()
	p := newStack(t)
	_, c := p.serve()
	c.expect(200, "POST", "/v1/orders", `[
		{"orderId":"1","total":1,"address":"a","labels":{"shop":"x"},"items":[{"goodsId":"g","cost":1,"quantity":2}]},
		{"orderId":"2","total":2,"address":"a","currency":"EUR","amounts":{"tax":"0.5"},"items":[{"goodsId":"g","cost":2}]}]`)
	const goods = "goods: {from: lines, by: [goods-id], sum: [cost, quantity]}\n"
	declare := func(text string) {
		if err := os.WriteFile(filepath.Join(p.Dir, "tallies.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	declare(goods + "places: {by: [address]}")
	p.catchUp(0, "--tallies", "tallies.yaml")
	declare(goods + "shops: {by: [hour, shop], sum: [tax], timezone: UTC}")
	p.Start("aggregator", "tallies", "tallies.yaml", "--yes", "--brokers", p.broker, "--prefix", p.prefix).Expect(0)
	p.catchUp(0)

	for topic, name := range map[string]string{"pipeline": "pipeline", "positions": "positions", "tally.goods": "tally", "tally.shops": "tally"} {
		schema, records := topicSchema(t, name), p.Read(p.prefix+"."+topic)
		if len(records) == 0 {
			t.Errorf("%s is empty", topic)
		}
		for _, example := range schema.Examples {
			if err := schema.Validate(example); err != nil {
				t.Errorf("an example of %s: %v", name, err)
			}
		}
		for _, record := range records {
			if err := validate(schema, record.Value); err != nil {
				t.Errorf("%s holds %s: %v", topic, record.Value, err)
			}
		}
	}
}

func TestSchemasDescribeWhatIsStoredOfAnUpstreamTable(t *testing.T) {
	var life lifecycle.State
	at := lifecycle.Position{Log: []byte{1}, Changed: 1}
	if _, err := life.Read(&lifecycle.Message{Topic: "orders", Event: lifecycle.Truncate, Position: at}); err != nil {
		t.Fatal(err)
	}
	life.Overwrite("items", []byte("1"), &at)
	life.Clashes.Set([]byte("1"), true)
	checkpoint := pipeline.Checkpoint{Version: tally.Format, Pipeline: "id", Flaws: pipeline.Flaws{Keyless: true}}
	checkpoint.Carried = tally.Carried{Keys: tally.Keys{}, Seeding: true, Lifecycle: life}
	settings := pipeline.Settings{Version: 1, Generation: 1, Shards: 1, Orders: "orders", Items: "items"}
	settings.Features = pipeline.Features{Format: tally.Format, Snapshots: lifecycle.Answers{"0a1b2c3d": true}, Since: time.Now()}
	for topic, value := range map[string]any{"positions": checkpoint, "pipeline": settings} {
		message, err := json.Marshal(value)
		if err == nil {
			err = validate(topicSchema(t, topic), message)
		}
		if err != nil {
			t.Errorf("%s holds %s: %v", topic, message, err)
		}
	}
}
