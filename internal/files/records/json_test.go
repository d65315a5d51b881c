package records

import (
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
)

func TestJSONIsReadInEachForm(t *testing.T) {
	const a, b = `{"orderID":1,"shipCountry":"x","total":10}`, `{"orderID":2,"shipCountry":"y","total":25.5}`
	const own = `{"orderId":1,"total":5,"address":"a","city":"b"}`
	check(t, []example{
		{name: "an array", file: "[" + a + "," + b + "]", want: "1 1|10|x; 1 2|25.5|y"},
		{name: "lines", file: a + "\n\n" + b, want: "1 1|10|x; 3 2|25.5|y"},
		{name: "an empty array", file: " [ ]\n"},
		{name: "a wrapper", file: `{"errors":[{}],"data":{"orders":[` + "\n" + a + ",\n" + b + `]},"next":null}`, want: "2 1|10|x; 3 2|25.5|y"},
		{name: "pages", file: `{"orders":[` + a + "]}\n" + `{"orders":[` + b + "]}", want: "1 1|10|x; 2 2|25.5|y"},
		{name: "indented objects", file: strings.ReplaceAll(a+"\n"+b, ",", ",\n"), want: "1 1|10|x; 4 2|25.5|y"},
		{name: "an order's items are no wrapper", file: `{"items":[{"sku":"g","cost":4}],"id":1,"city":"x","total":4}`, want: "1 1|4|x"},
		{name: "items", file: `[{"order_id":1,"sku":"g","unit_price":2,"qty":3}]`, want: "1 1:g:6"},
		{name: "own names in an array", file: "[" + own + `,{"orderId":1,"goodsId":"g","cost":2}]`, want: "1 1|5|a; 1 1:g:2"},
		{name: "a bad element", file: "[" + a + ",7," + b + "]", want: "1 1|10|x; 1 bad; 1 2|25.5|y", said: "element 2: it is not a JSON object"},
		{name: "skip and prefix", file: a + "\n" + b, want: "1 s1|10|x; 2 skip", flags: mapping.Options{Skip: []string{"shipCountry=Y"}, IDPrefix: "s"}},
		{name: "a table's flag leaves own lines alone", file: own + "\f\fid,total,city\n2,6,c", want: "1 1|5|a; 2 2|6|c", flags: columns("address=city")},
	})
}

func TestJSONIsRefusedWithTheCause(t *testing.T) {
	const a = `{"id":1,"city":"x","total":10}`
	for file, want := range map[string]string{
		"[" + a + ",\n" + a:                       "line 2, after element 2: the JSON is cut short",
		"[" + a + "," + a[:9]:                     "cut short",
		"[" + a + "]]":                            "invalid character",
		"[" + a + a + "]":                         "after element 1",
		`{"orders":[` + a + `]} {"error":"busy"}`: "does not hold the array orders",
		`[{"id":1,"city":"x","total_cents":10}]`:  "scale: 2",
		`[{"nr":1,"wo":{"ort":"x"}}]`:             "no column is known as the order-id",
		`[{"id":"` + strings.Repeat("x", 2*rows.MaxRowBytes) + `"}]`: "is longer than",
	} {
		if _, _, err := describe(mapping.Options{}, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", file, err, want)
		}
	}
}
