package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/tally"
)

type formCase struct{ file, key, value, want string }

func expectForms(t *testing.T, cases []formCase) {
	t.Helper()
	for _, c := range cases {
		r := readerOf(t, c.file)
		for range 2 { // the second finds the schema remembered
			if got := read(r, c.key, c.value); !strings.Contains(got, c.want) {
				t.Errorf("%s\nkey %q, value %s\ngot %s\nwant %s", c.file, c.key, c.value, got, c.want)
			}
		}
	}
}

const (
	deletes7 = `{"orderId":"7","deleted":true}`
	asLog    = "  debezium: true\n"
)

func TestEverySpellingOfAnID(t *testing.T) {
	var cases []formCase
	for id, want := range map[string]string{
		`7.0`: `"orderId":"7"`, `0.7E1`: `"orderId":"7"`, `1.0E7`: `"orderId":"10000000"`, `"7.0"`: `"orderId":"7.0"`,
		`{"$numberDouble":"7.0"}`: `"orderId":"7"`, `{"$numberLong":"7"}`: `"orderId":"7"`, `{"scale":2,"value":"Arw="}`: `"orderId":"7"`,
		`1.2345678901234568E18`: "too large to be exact", `1e999999999`: "not a string or an integer",
	} {
		cases = append(cases, formCase{with("total: t"), "", `{"t":1,"id":` + id + `}`, want})
	}
	expectForms(t, cases)
}

func TestEverySpellingOfATime(t *testing.T) {
	const shanghai = "timezone: Asia/Shanghai"
	var cases []formCase
	for _, c := range []struct{ options, typeName, at, want string }{
		{"unit: s", "", `1.5822432E9`, "2020-02-21T00:00:00Z"},
		{"unit: ms", "", `"16e11"`, "2020-09-13T12:26:40Z"},
		{"unit: s", "", `-0.5`, "1969-12-31T23:59:59.5Z"},
		{"", "", `{"$date":1772323200000}`, "2026-03-01T00:00:00Z"},
		{"unit: s, " + shanghai, "", `{"$date":{"$numberLong":"1772323200000"}}`, "2026-03-01T00:00:00Z"},
		{"", "", `{"$timestamp":{"t":1772323200,"i":1}}`, "2026-03-01T00:00:00Z"},
		{shanghai, "", `"2026-03-01Z"`, "2026-02-28T16:00:00Z"},
		{shanghai, "", "\"2026-03-01T02:00:00Z\"\t", "2026-03-01T02:00:00Z"},
		{"", "org.apache.kafka.connect.data.Timestamp", `1772330400000`, "2026-03-01T02:00:00Z"},
		{shanghai, "org.apache.kafka.connect.data.Timestamp", `1772330400000`, "2026-02-28T18:00:00Z"},
		{shanghai, "org.apache.kafka.connect.data.Date", `20513`, "2026-02-28T16:00:00Z"},
		{shanghai, "io.debezium.time.Timestamp", `1772330400000`, "2026-02-28T18:00:00Z"},
		{shanghai, "io.debezium.time.NanoTimestamp", `1772330400000000000`, "2026-02-28T18:00:00Z"},
		{shanghai, "io.debezium.time.IsoTimestamp", `"2026-03-01T02:00:00Z"`, "2026-02-28T18:00:00Z"},
		{shanghai, "io.debezium.time.ZonedTimestamp", `"2026-03-01T02:00:00Z"`, "2026-03-01T02:00:00Z"},
	} {
		value := `{"id":1,"t":1,"at":` + c.at + `}`
		if c.typeName != "" {
			value = fmt.Sprintf(`{"schema":{"fields":[{"field":"at","name":%q}]},"payload":%s}`, c.typeName, value)
		}
		cases = append(cases, formCase{with("total: t, created-at: {path: at, " + c.options + "}"), "", value, `"createdAt":"` + c.want})
	}
	expectForms(t, cases)
}

func TestEveryFormOfKeyAndOfNull(t *testing.T) {
	file, inParts := with("total: t"), "orders:\n  fields: {order-id: {parts: [shop, id]}, total: t, address: city}\n"
	expectForms(t, []formCase{
		{file, `[7]`, "", deletes7},
		{file, `["7"]`, "", deletes7},
		{file, `{"id":7.0}`, "", deletes7},
		{file, `[1,7]`, "", "has no field id"},
		{inParts, `[1,7]`, "", `"orderId":"1/7"`},
		{file, `Struct{id=7}`, "", deletes7},
		{file, `Struct{shop=a,b,id=7}`, "", deletes7},
		{inParts, `Struct{id=007,shop=a}`, "", `"orderId":"a/007"`},
		{file, `Struct{id=Struct{scale=0,value=[B@1f}}`, "", "key.converter"},
		{file, `{"schema":null,"payload":null}`, "", "has no key"},
		{"", `[7]`, "", `"orderId":"[7]"`},
		{"", `7`, "null", deletes7},
		{file, `7`, " null\n", deletes7},
		{file + asLog, `{"id":7}`, `{"schema":{"type":"struct"},"payload":null}`, deletes7},
	})
}

func TestATextKeyWithAPointDeletesBothOfItsReadings(t *testing.T) {
	for key, want := range map[string]string{`7.0`: "7.0 7", `1.0E7`: "1.0E7 10000000", `"7.0"`: "7.0", `7.5`: "7.5", `12e4`: "12e4"} {
		read, err := readerOf(t, with("total: t")).Read(t.Context(), &tally.Origin{Key: []byte(key)}, time.Time{})
		var ids []string
		for _, row := range read.Rows {
			ids = append(ids, string(row.OrderID))
		}
		if got := strings.Join(ids, " "); err != nil || got != want {
			t.Errorf("%s deletes %s, %v; want %s", key, got, err, want)
		}
	}
}

func TestARowIsKnownByTheWholeTextOfAnArrayOrAStruct(t *testing.T) {
	r := readerOf(t, "items:\n  fields: {order-id: o, goods-id: g, cost: c}\n"+asLog)
	for key, want := range map[string]string{`Struct{id=1}`: "12:Struct{id=1}", `[1,2]`: "5:[1,2]", `{"id":1}`: "1:1"} {
		read, err := r.Read(t.Context(), &tally.Origin{Input: ItemsInput, Key: []byte(key)}, time.Time{})
		if err != nil || string(read.Rows[0].Key) != want {
			t.Errorf("%s gives %+v, %v; want the key %s", key, read.Rows, err, want)
		}
	}
}

func TestEveryFormOfThePlaceholder(t *testing.T) {
	const hstore = `{"` + plain.Unavailable + `":"` + plain.Unavailable + `"}`
	integers := strings.ReplaceAll(fmt.Sprintf("%d", []byte(plain.Unavailable)), " ", ",")
	for _, c := range [][2]string{
		{"c.city", hstore}, {"c.city", fmt.Sprintf("%q", hstore)}, {"c.1", `["` + plain.Unavailable + `"]`}, {"c.0", integers},
	} {
		r := readerOf(t, "orders:\n  fields: {order-id: id, total: t, address: "+c[0]+"}\n"+asLog)
		var o Order
		err := r.Order(t.Context(), &Message{Value: []byte(`{"op":"u","after":{"id":1,"t":1,"c":` + c[1] + `}}`)}, &o)
		if err != nil || !o.LeftOut {
			t.Errorf("%s in %s is read as %q, %v", c[0], c[1], o.Address, err)
		}
	}
}

func TestEnvelopes(t *testing.T) {
	under := func(prefix string) string {
		return fmt.Sprintf("orders:\n  fields: {order-id: %[1]sid, total: %[1]st, address: %[1]scity}\n", prefix)
	}
	const (
		row        = `{"id":7,"t":5}`
		cloudEvent = `{"id":"name:shop;lsn:9","specversion":"1.0","iodebeziumop":"%s","iodebeziumlsn":"9","data":%s}`
		maxwell    = `{"database":"shop","table":"orders","type":"%s","ts":1,"data":` + row + `}`
		canal      = `{"data":[%s],"database":"shop","id":3,"isDdl":false,"type":"%s"}`
		typed      = `{"schema":{"fields":[{"field":"after","fields":[
			{"field":"t","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}}]}]},"payload":{"after":{"id":7,"t":"F20="}}}`
	)
	log := under("") + asLog
	expectForms(t, []formCase{
		{log, `{"id":7}`, fmt.Sprintf(cloudEvent, "c", `{"before":null,"after":`+row+`}`), `"orderId":"7","total":"5"`},
		{log, `{"id":7}`, fmt.Sprintf(cloudEvent, "c", typed), `"orderId":"7","total":"59.97"`},
		{log, `{"id":7}`, fmt.Sprintf(cloudEvent, "d", `{"before":{"id":7,"t":0},"after":null}`), deletes7},
		{under("data.after."), `{"id":7}`, fmt.Sprintf(cloudEvent, "d", `{"before":`+row+`,"after":null}`), deletes7},
		{log, `{"id":7}`, fmt.Sprintf(cloudEvent, "c", `"AAAAAAE="`), "data.serializer.type=json"},

		{log, "", fmt.Sprintf(maxwell, "insert"), "`deleted: {type: delete}`"},
		{under("data."), "", fmt.Sprintf(maxwell, "insert"), `"total":"5"`},
		{under("data."), "", fmt.Sprintf(maxwell, "delete"), "`deleted: {type: delete}`"},
		{under("data.") + "  deleted: {type: delete}\n", "", fmt.Sprintf(maxwell, "delete"), deletes7},
		{log, "", fmt.Sprintf(canal, row, "INSERT"), "Canal's"},
		{under("data.0."), "", fmt.Sprintf(canal, row, "DELETE"), "`deleted: {type: DELETE}`"},
		{under("data.0.") + "  deleted: {type: DELETE}\n", "", fmt.Sprintf(canal, row, "DELETE"), deletes7},
		{under("data.0."), "", fmt.Sprintf(canal, row+","+row, "INSERT"), "has 2 rows"},

		{log, "", `{"before":null,"after":` + row + `}`, "`deleted: {after: null}`"},
		{under("after."), "", `{"before":` + row + `,"after":null}`, "`deleted: {after: null}`"},
		{under("before."), "", `{"before":` + row + `,"after":null}`, "`deleted: {after: null}`"},
		{log, "", `{"op":"u","after":null,"updateDescription":{"updatedFields":"{}"}}`, "capture.mode=change_streams_update_full"},
		{under("fullDocument."), "", `{"operationType":"update","updateDescription":{}}`, "updateLookup"},
		{log, "", `{"op":"u","source":{"connector":"cassandra"},"after":{"id":{"value":7,"set":true},"city":null}}`, "Cassandra"},

		{log, "", "\x03\x00" + strings.Repeat("u", 16) + row, "Glue"},
		{log, "", "\x0e\x08Oslo", "PrefixSchemaIdSerializer"},
		{under(""), "", `{"id":7,"t":{"currencyCode":"EUR"}}`, `"total":"0"`},
		{under(""), "", `{"id":7,"t":{"amount":3}}`, "is not an amount"},
	})
}

func TestASchemaIDInAHeaderIsNamed(t *testing.T) {
	header := func(name string) []byte { return map[string][]byte{"__value_schema_id": {1}}[name] }
	if err := ExplainByHeaders(plain.ErrNoRegistry, []byte("\x00\x02\x0e\x08Oslo"), header); !strings.Contains(err.Error(), "PrefixSchemaIdSerializer") {
		t.Error(err)
	}
	if err := ExplainByHeaders(plain.ErrGlue, []byte(`{}`), header); !errors.Is(err, plain.ErrGlue) {
		t.Errorf("JSON needs no schema, but its cause became %v", err)
	}
}

func TestProtobufFieldsThatWereNotSent(t *testing.T) {
	const schema = `syntax = "proto3"; import "google/type/money.proto"; import "google/type/datetime.proto";
		import "google/type/postal_address.proto"; import "google/type/latlng.proto";
		message Order { int64 id = 1; google.type.Money t = 2; int64 gone = 3; int64 at = 4; optional int32 void = 5;
			google.type.DateTime local = 6; map<string, string> tags = 7; message First { int64 id = 1; int64 t = 2; } message Second {}
			enum Reason { NONE = 0; } Reason why = 8; }`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"schemaType": "PROTOBUF", "schema": schema})
	}))
	defer server.Close()
	rules := readerOf(t, with("total: t, created-at: {path: [at, local], unit: s}")+"  deleted: {gone: '*', void: '*', why: '*'}\n").rules
	var err error
	if rules.Registry, err = plain.NewRegistry(plain.RegistryOptions{URL: server.URL}); err != nil {
		t.Fatal(err)
	}
	const order = "\x00\x08\x07\x12\x00"
	for body, want := range map[string]string{
		order:              `{"orderId":"7","total":"0","address":"(none)","paid":"0","refund":"0"}`,
		order + "\x18\x01": deletes7,
		order + "\x28\x00": deletes7,
		order + "\x20\x01": `"createdAt":"1970-01-01T00:00:01Z"`,
		order + "\x32\x0c\x08\xea\x0f\x10\x03\x18\x01\x42\x03\x08\x90\x1c": `"createdAt":"2026-02-28T23:00:00Z"`,
		"\x04\x00\x00\x08\x07\x10\x05":                                     `"total":"5"`, // First, although a map stands before it
	} {
		if got := read(NewReader(rules), "", "\x00\x00\x00\x00\x01"+body); !strings.Contains(got, want) {
			t.Errorf("%x\ngot %s\nwant %s", body, got, want)
		}
	}
}
