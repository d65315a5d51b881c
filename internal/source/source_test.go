package source

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/pkg/order"
)

func readerOf(t testing.TB, file string) *Reader {
	t.Helper()
	if file == "" {
		return NewReader(Rules{})
	}
	spec, err := Parse("s.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	// The pipeline goes by the stored form.
	if spec, err = Parse("stored", []byte(spec.String())); err != nil {
		t.Fatal(err)
	}
	return NewReader(Rules{Spec: spec})
}

// read describes a message of the orders topic. An empty value is a tombstone.
func read(r *Reader, key, value string) string {
	var o Order
	message := Message{Key: append([]byte(nil), key...), Value: append([]byte(nil), value...)}
	if err := r.Order(context.Background(), &message, &o); err != nil {
		return "error: " + err.Error()
	} else if o.Ignored {
		return "ignored"
	}
	return string(o.AppendJSON(nil))
}

func with(fields string) string {
	return "orders:\n  fields: {order-id: id, address: city, " + fields + "}\n"
}

const connectOrder = `{"schema":{"type":"struct","fields":[
	{"field":"t","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},
	{"field":"at","name":"io.debezium.time.MicroTimestamp"}]},"payload":{"id":1,"t":"%s","at":1700000000000001}}`

func TestMessagesAreRead(t *testing.T) {
	debezium := with("total: t") + "  debezium: true\n"
	for _, c := range []struct{ file, key, value, want string }{
		{with("total: 'a.b[1].c'"), "", `{"id":1,"a":{"b":[{"c":1},{"c":2.50}]}}`, `"total":"2.5","address":"(none)"`},
		{with(`total: 'a\.b'`), "", `{"id":1,"a.b":3}`, `"total":"3"`},
		{with("total: a.b"), "", `{"id":1,"a":"{\"b\":4}"}`, `"total":"4"`},
		{with("total: [x, y, z]"), "", `{"id":1,"x":null,"y":" ","z":9007199254740993.1}`, `"total":"9007199254740993.1"`},
		{with("total: {path: t, scale: 2}"), "", `{"id":1,"t":-1234}`, `"total":"-12.34"`},
		{with("currency: c, total: {path: t, scale: 2, scales: {jpy: 0}}"), "", `{"id":1,"t":1234,"c":"jpy"}`, `"total":"1234"`},
		{with("total: t"), "", `{"id":1,"t":"1234"}`, `"total":"1234"`},
		{with("total: {path: t, scale: 2, base64: true}"), "", `{"id":1,"t":"1234"}`, `"total":"-26588.24"`},
		{with("total: t"), "", `{"id":{"$oid":"a1"},"t":{"scale":3,"value":"AVg9"}}`, `"orderId":"a1","total":"88.125"`},
		{with("total: t"), "", `{"id":1,"t":{"currencyCode":"EUR","units":"-3","nanos":-50000000}}`, `"total":"-3.05"`},
		{with("total: t, updated-at: at"), "", fmt.Sprintf(connectOrder, "1234"), `"total":"-26588.24","address":"(none)","paid":"0","refund":"0","updatedAt":"2023-11-14T22:13:20.000001Z"`},
		{with("total: {path: t, scale: 2, base64: true}"), "", fmt.Sprintf(connectOrder, "F20="), `"total":"59.97"`},
		{with("total: t, created-at: {path: at, unit: s}"), "", `{"id":1,"t":1,"at":1700000000.5}`, `"createdAt":"2023-11-14T22:13:20.5Z"`},
		{with("total: t, created-at: {path: at, unit: days}"), "", `{"id":1,"t":1,"at":1}`, `"createdAt":"1970-01-02T00:00:00Z"`},
		{with("total: t, updated-at: {path: at, timezone: Asia/Shanghai}"), "", `{"id":1,"t":1,"at":"2024-03-01 10:00:00"}`, `"updatedAt":"2024-03-01T02:00:00Z"`},
		{with("total: t, created-at: at"), "", `{"id":1,"t":1,"at":"soon"}`, `"refund":"0"}`},
		{with("total: t") + "  only: {type: order}\n", "", `{"type":"ping"}`, "ignored"},
		{with("total: t") + "  only: {type: order}\n  deleted: {gone: '*'}\n", "", `{"id":3,"gone":"today"}`, `{"orderId":"3","deleted":true}`},
		{with("total: t") + "  lines: {path: l, skip: {tax: true}, fields: {goods-id: g, unit-price: p, quantity: q}}\n", "",
			`{"id":1,"t":1,"l":[{"g":"a","p":"0.41","q":10},{"tax":true}]}`, `"items":[{"goodsId":"a","cost":"4.1","quantity":"10"}]`},

		{"", `"8"`, "", `{"orderId":"8","deleted":true}`},
		{"", `{"id":8}`, "", `{"orderId":"8","deleted":true}`},
		{"", `{"shop":1,"orderId":"8"}`, "", `{"orderId":"8","deleted":true}`},
		{"", `{"schema":{},"payload":8}`, "", `{"orderId":"8","deleted":true}`},
		{"", `{a-b}`, "", `{"orderId":"{a-b}","deleted":true}`},
		{"", `007`, "", `{"orderId":"007","deleted":true}`},
		{"", `1.50`, "", `{"orderId":"1.50","deleted":true}`},
		{with("total: t") + "  key: integer\n", "\x00\x00\x00\x00\x00\x00\x01\x00", "", `{"orderId":"256","deleted":true}`},
		{debezium, `{"id":8}`, `{"before":{"id":0,"t":0},"after":null,"op":"d"}`, `{"orderId":"8","deleted":true}`},
		{debezium, `{"pk":3}`, `{"before":{"id":8},"after":null,"op":"d"}`, `{"orderId":"8","deleted":true}`},
		{debezium, `{"id":"{\"$oid\":\"a1\"}"}`, "", `{"orderId":"a1","deleted":true}`},
		{debezium, "", `{"id":1,"t":2,"op":"sale"}`, `"total":"2"`},

		{"", "", `{"orderId":1,"deleted":true,"updatedAt":"0001-01-01T00:00:00Z"}`, `"updatedAt":"0001-01-01T00:00:00.000000001Z"`},
		{with("total: t, updated-at: at"), "", `{"id":1,"t":1,"at":"0001-01-01T00:00:00Z"}`, `"updatedAt":"0001-01-01T00:00:00.000000001Z"`},
		{"", "", `{"orderId":1,"deleted":true,"updatedAt":"9000-01-01T00:00:00Z"}`, "more than a day ahead"},
		{"", "", "", "has no key"},
		{"", `{"a":1,"b":2}`, "", "has no field orderId"},
		{"", "\x00\x00\x00\x00\x00\x00\x00\x08", "", "`key: integer`"},
		{"", "", `{"orderId":1,"total":"BBo=","address":""}`, "base64: true"},
		{"", "", `{"ID":1}`, `the message has "ID"`},
		{"", "", "\x00\x00\x00\x00\x01{}", "--schema-registry"},
		{with("total: t"), "", `{"before":null,"after":{"id":1},"op":"c"}`, "debezium: true"},
		{with("total: t"), "", `{"id":1,"sum":2}`, `total is missing or blank at t; the message has "id", "sum"`},
		{with("total: t"), "", `{"id":1,"t":1,"t":2}`, "t is given twice"},
		{with("total: t"), "", `{"id":1.5,"t":1}`, "not a string or an integer"},
		{with("total: t"), "", `{"id":1,"t":1,"city":{"a":1}}`, "name a path inside it"},
		{with("total: t, updated-at: at"), "", `{"id":1,"t":1,"at":1700000000}`, "give its unit"},
		{with("total: t"), "", `{"id":1,"t":1,"x":` + strings.Repeat("[", 200), "nests deeper"},
		{debezium, "", `{"before":null,"after":null,"op":"t"}`, "ignored"},
	} {
		r := readerOf(t, c.file)
		for range 2 { // the second finds the schema remembered
			if got := read(r, c.key, c.value); !strings.Contains(got, c.want) {
				t.Errorf("%s\nkey %q, value %s\ngot %s\nwant %s", c.file, c.key, c.value, got, c.want)
			}
		}
	}
}

func TestAWrongFileGivesItsLine(t *testing.T) {
	for file, want := range map[string]string{
		"":                                       "s.yaml is empty",
		"order: {}":                              `s.yaml:1: the file cannot have "order"; it can have orders, items`,
		with("totl: t"):                          `s.yaml:2: the fields of orders cannot have "totl"`,
		with("paid: t"):                          "s.yaml:1: orders needs the field total",
		with("total: a..b"):                      "s.yaml:2: \"a..b\" is not a path",
		with("total: {path: t, unit: s}"):        `s.yaml:2: total cannot have "unit"`,
		with("total: {path: t, scale: two}"):     "s.yaml:2: scale must be one value, of type int",
		with("total: t") + "  debezium: maybe\n": "s.yaml:3: debezium must be",
		"items:\n  fields: {order-id: a, goods-id: b, unit-price: c}": "s.yaml:1: items needs either cost, or unit-price and quantity",
		"orders: [": "line 1",
	} {
		if _, err := Parse("s.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", file, err, want)
		}
	}
}

// Whatever a mapping accepts is a valid order, and a remembered schema changes nothing.
func FuzzMappedOrder(f *testing.F) {
	file := with("total: [t, a.b.0], paid: {path: p, scale: 2, base64: true}, created-at: {path: c, unit: ms}, updated-at: at") +
		"  debezium: true\n  skip: {s: x}\n  lines: {path: l, fields: {goods-id: g, unit-price: p, quantity: q}}\n"
	f.Add(`{"id":8}`, fmt.Sprintf(connectOrder, "F20="))
	f.Add(`8`, `{"op":"u","after":{"id":"a","a":"{\"b\":[1]}","p":"AQ==","c":5,"l":[{"g":1,"p":2,"q":3}]}}`)
	used := readerOf(f, file)
	f.Fuzz(func(t *testing.T, key, value string) {
		got := read(used, key, value)
		if fresh := read(readerOf(t, file), key, value); got != fresh {
			t.Fatalf("%s, but a new reader gives %s", got, fresh)
		}
		if err := new(order.Order).UnmarshalJSON([]byte(got)); err != nil && !strings.HasPrefix(got, "error: ") {
			t.Fatalf("%s: %v", got, err)
		}
	})
}

func FuzzSourceFile(f *testing.F) {
	f.Add(with("total: {path: [a, b], scale: 2}") + "  skip: {s: [x, null]}\n")
	f.Fuzz(func(t *testing.T, file string) {
		if spec, err := Parse("s", []byte(file)); err == nil {
			read(NewReader(Rules{Spec: spec}), "1", `{"id":1}`)
			if again, err := Parse("stored", []byte(spec.String())); err != nil || again.String() != spec.String() {
				t.Fatalf("%s does not read back: %v", spec, err)
			}
		}
	})
}
