package plain

import "testing"

func TestAppliesTheTypesThatAJSONSchemaDeclares(t *testing.T) {
	decimal := func(scale string) string {
		return `{"type":"string","title":"` + connectDecimal + `","connect.type":"bytes","connect.parameters":{"scale":"` + scale + `"}}`
	}
	object := func(property string) string { return `{"type":"object","properties":{"a":` + property + `}}` }
	const unchanged = `{"a":"BBo="}`
	for _, c := range []struct{ schema, body, want string }{
		{object(decimal("2")), `{"b":"BBo=","a":"BBo=","c":1}`, `{"b":"BBo=","a":10.50,"c":1}`},
		{object(decimal("2")), `{"a":"1234"}`, `{"a":-26588.24}`}, // base64 that looks like a number
		{object(decimal("2")), `{"a":10.5}`, `{"a":10.5}`},
		{object(decimal("2")), `{"a":"BBo=",`, `{"a":"BBo=",`},
		{object(`{"oneOf":[{"type":"null"},` + decimal("3") + `]}`), unchanged, `{"a":1.050}`},
		{object(`{"oneOf":[{"type":"null"},` + decimal("3") + `]}`), `{"a":null}`, `{"a":null}`},
		{object(`{"type":"array","items":` + decimal("1") + `}`), `{"a":["BBo=","AQ=="]}`, `{"a":[105.0,0.1]}`},
		{object(`{"type":"object","title":"` + scaledDecimal + `"}`), `{"a":{"scale":2,"value":"BBo="}}`, `{"a":10.50}`},
		{object(`{"type":"integer","title":"io.debezium.time.Date"}`), `{"a":7}`, `{"a":"1970-01-08"}`},
		{object(`{"$ref":"money.json#/definitions/a~1b"}`), unchanged, `{"a":0.1050}`},
		{`{"properties":{"a":` + decimal("2") + `,"next":{"$ref":"#"}}}`, `{"next":{"next":{"a":"BBo="}}}`, `{"next":{"next":{"a":10.50}}}`},
		{`{"oneOf":[` + object(decimal("2")) + `,` + object(decimal("3")) + `]}`, unchanged, unchanged},
		{object(`{"oneOf":[{"type":"string"},` + decimal("3") + `]}`), unchanged, unchanged},
		{object(`{"$ref":"unknown.json"}`), unchanged, unchanged},
		{`{"$ref":"#"}`, unchanged, unchanged},
		{`true`, unchanged, unchanged},
		{`{`, unchanged, "error: schema 1 cannot be read"},
	} {
		expect(t, decoderOf(t, serve(map[string]string{
			"/schemas/ids/1":                  answer("JSON", c.schema, "money.json"),
			"/subjects/money.json/versions/1": answer("JSON", `{"definitions":{"a/b":{"$ref":"#/definitions/c"},"c":`+decimal("4")+`}}`),
		})), []byte(c.body), c.want)
	}
}
