package order

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func roundTrip[T json.Marshaler](t *rapid.T, sent T) {
	data, _ := sent.MarshalJSON()
	var got T
	// Printing compares amounts by value.
	if err := json.Unmarshal(data, &got); err != nil || fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", sent) {
		t.Fatalf("%s: got %+v, %v, want %+v", data, got, err, sent)
	}
}

func TestRoundTrip(t *testing.T) {
	text := rapid.OneOf(rapid.StringN(1, 12, -1), rapid.StringMatching("[a\"\\\\\ufffd\u0301<]{1,5}"), rapid.Just(`"\ufffd`))
	moment := rapid.OneOf(rapid.Just(time.Time{}), rapid.Custom(func(t *rapid.T) time.Time {
		return time.Unix(rapid.Int64Range(-62167219200, 253402300799).Draw(t, "s"), rapid.Int64Range(0, 1e9-1).Draw(t, "ns")).UTC()
	}))
	rapid.Check(t, func(t *rapid.T) {
		o, orderErr := Order{
			ID: text.Draw(t, "id"), Address: text.Draw(t, "address"), Deleted: rapid.Bool().Draw(t, "deleted"),
			Total: anyAmount.Draw(t, "total"), Paid: anyAmount.Draw(t, "paid"), Refund: anyAmount.Draw(t, "refund"),
			Currency:  rapid.SampledFrom([]string{"", "cny", "€"}).Draw(t, "currency"),
			CreatedAt: moment.Draw(t, "created"), PaidAt: moment.Draw(t, "paid at"), UpdatedAt: moment.Draw(t, "updated"),
			Items: append([]Line(nil), rapid.SliceOfN(rapid.Just(Line{GoodsID: "茶\"", Cost: MustAmount("-1.5"), Quantity: MustAmount("0.5"), Labels: map[string]string{"size": "L"}}), 0, 3).Draw(t, "items")...),
		}.Normalize()
		it, itemErr := Item{OrderID: o.ID, GoodsID: text.Draw(t, "goods"), Cost: o.Total, Currency: o.Currency, Replaces: o.Deleted}.Normalize()
		if orderErr != nil || itemErr != nil {
			t.Skip("a blank id")
		}
		roundTrip(t, o)
		roundTrip(t, it)
		roundTrip(t, Item{OrderID: o.ID, Deleted: true, OrderUpdatedAt: o.UpdatedAt})
		roundTrip(t, DailyTotal{NoDay, o.Currency, it.GoodsID, o.Total, 3, o.Paid, o.Refund})
		roundTrip(t, MaxCost{it.OrderID, it.GoodsID, it.Cost, it.Currency})
		one := AddressTotal{it.GoodsID, o.Total.Add(o.Total), rapid.Int64().Draw(t, "orders"), o.Paid, o.Refund, o.Currency, nil}
		roundTrip(t, one)
		roundTrip(t, AddressTotal{Address: one.Address, Orders: 2, Currencies: []AddressTotal{{Address: one.Address, Orders: 1}, one}})
		var again Amount
		if packed, _ := o.Total.AppendBinary(nil); again.UnmarshalBinary(packed) != nil || again.String() != o.Total.String() {
			t.Fatalf("%s came back from its binary form as %s", o.Total, again)
		}
	})
}

func TestOrderForms(t *testing.T) {
	const plain = `{"orderId":"2","total":"21","address":"上海","paid":"0","refund":"0"`
	for input, want := range map[string]string{
		`{"orderId":"2","total":"21","address":"上海"}`:                                       plain + `}`,
		"\n{ \"address\" : \"\\u4e0a海\",\t\"total\": 2.10e1, \"orderId\": 2 }\r\n":          plain + `}`,
		`{"orderId":" 2 ","total":21.0,"address":"　上海 ","paid":null,"paidAt":null}`:         plain + `}`,
		`{"orderId":"2","total":21,"address":"上海","Total":5,"x":{"total":[9]},"x":1}`:       plain + `}`,
		`{"orderId":"2","total":21,"address":"上海","deleted":false,"currency":"cny"}`:        plain + `,"currency":"CNY"}`,
		`{"orderId":"2","total":21,"address":"上海","createdAt":"2020-02-21t08:00:00+08:00"}`: plain + `,"createdAt":"2020-02-21T00:00:00Z"}`,

		`{"orderId":"2","total":21,"address":"上海","createdAt":1700000000000,"paidAt":"soon","__deleted":"false"}`: plain + `,"createdAt":"2023-11-14T22:13:20Z"}`,
		`{"orderId":"2","total":21,"address":"上海","items":[{"sku":"a","cost":1},7]}`:                              plain + `}`,
		`{"orderId":"2","total":21,"address":"上海","items":3,"items":"many"}`:                                      plain + `}`,
		`{"orderId":"2","total":21,"address":"上海","items":[{"goodsId":" a","cost":1,"x":2}]}`:                     plain + `,"items":[{"goodsId":"a","cost":"1"}]}`,
		`{"orderId":"2","total":21,"address":"上海","__deleted":"true"}`:                                            `{"orderId":"2","deleted":true}`,

		`{"ORDERID":"2","Total":21,"ADDress":"上海","paid":null,"Paid":0}`:                         plain + `}`,
		`{"orderId":"2","total":21,"address":"a","Refund":5,"Items":[{"GoodsID":"a","Cost":1}]}`: `{"orderId":"2","total":"21","address":"a","paid":"0","refund":"5","items":[{"goodsId":"a","cost":"1"}]}`,

		`{"orderId":"002","total":-1,"address":" "}`:                                  `{"orderId":"002","total":"-1","address":"(none)","paid":"0","refund":"0"}`,
		`{"orderId":"E\u0301","total":9007199254740993.1,"address":"e\u0301"}`:        `{"orderId":"É","total":"9007199254740993.1","address":"é","paid":"0","refund":"0"}`,
		`{"orderId":123456789012345678901234567890,"deleted":true}`:                   `{"orderId":"123456789012345678901234567890","deleted":true}`,
		`{"orderId":"2","deleted":true,"total":5,"updatedAt":"2020-01-01T00:00:00Z"}`: `{"orderId":"2","deleted":true,"updatedAt":"2020-01-01T00:00:00Z"}`,
	} {
		var o Order
		if err := o.UnmarshalJSON([]byte(input)); err != nil || string(o.AppendJSON(nil)) != want {
			t.Errorf("%s: got %s, %v, want %s", input, o.AppendJSON(nil), err, want)
		}
	}
}

func TestBadMessages(t *testing.T) {
	const valid = `{"orderId":"1","total":"1","address":"a"`
	withID := func(id string) string { return `{"orderId":` + id + `,"total":"1","address":"a"}` }
	for _, c := range []struct {
		into         json.Unmarshaler
		input, words string
	}{
		{new(Order), ``, "not JSON"},
		{new(Order), valid, "not JSON"},
		{new(Order), valid + `}{}`, "not JSON"},
		{new(Order), `null`, "not a JSON object"},
		{new(Order), `[]`, "not a JSON object"},
		{new(Order), `{}`, "orderId is missing"},
		{new(Order), `{"orderId":"1","address":"a","total":null}`, "total is missing"},
		{new(Order), `{"orderId":"1","total":"1"}`, "address is missing"},
		{new(Order), `{"orderId":"1","total":"1","address":7}`, `address "7" is not a string`},
		{new(Order), `{"orderId":"1","total":"12,5O","address":"a"}`, `total "12,5O" is not an amount`},
		{new(Order), valid + `,"total":"2"}`, "total is given twice"},
		{new(Order), valid + `,"\u0074otal":"2"}`, "total is given twice"},
		{new(Order), valid + `,"Paid":1,"PAID":2}`, "paid is given twice"},
		{new(Order), valid + `,"paid":true}`, `paid "true" is not an amount`},
		{new(Order), valid + `,"refund":1e20}`, "more than 20 digits"},
		{new(Order), valid + `,"deleted":"true"}`, "true or false"},
		{new(Order), valid + `,"updatedAt":"02/03/2020"}`, "is not a time"},
		{new(Order), valid + `,"updatedAt":15822}`, "updatedAt"},
		{new(Order), valid + `,"paidAt":"9999-12-31T23:59:59-01:00"}`, "year 10000"},
		{new(Order), valid + `,"currency":"` + strings.Repeat("X", 17) + `"}`, "longer than 16 bytes"},
		{new(Order), valid + `,"x":"` + strings.Repeat("x", MaxMessageBytes) + `"}`, "larger than"},
		{new(Order), withID(`" "`), "orderId is blank"},
		{new(Order), withID(`1.0`), "a string or an integer"},
		{new(Order), withID(`1e3`), "a string or an integer"},
		{new(Order), withID("\"\xff\""), "not valid UTF-8"},
		{new(Order), withID(`"\ud800"`), "valid Unicode"},
		{new(Order), withID(`"\ud800\\ufffd"`), "valid Unicode"},
		{new(Order), withID(`"` + strings.Repeat("x", MaxIDBytes+1) + `"`), "longer than 256 bytes"},
		{new(Order), valid + `,"items":[{"goodsId":"a","cost":1},{"goodsId":"b"}]}`, "items[1]: cost is missing"},
		{new(Order), valid + `,"items":[7,{"goodsId":"a","cost":1}]}`, "items[0]: goodsId is missing"},
		{new(Order), valid + `,"items":[` + strings.Repeat(`{"goodsId":1,"cost":1},`, MaxLines) + `{"goodsId":1,"cost":1}]}`, "at most 10000 lines"},
		{new(Order), valid + `,"__deleted":"yes"}`, "true or false"},
		{new(Item), `{"orderId":"1","__deleted":"true"}`, "one item cannot be deleted"},
		{new(Item), `{"orderId":"1","cost":"1"}`, "goodsId is missing"},
		{new(Item), `{"orderId":"1","goodsId":"","cost":"1"}`, "goodsId is blank"},
		{new(Item), `{"orderId":"1","goodsId":2}`, "cost is missing"},
		{new(Item), `{"orderId":"1","goodsId":"g","deleted":true}`, "one item cannot be deleted"},
		{new(MaxCost), `{"orderId":"1","goodsId":"g","cost":"1e3"}`, "not an amount"},
		{new(AddressTotal), `{"address":"a","total":"1","orders":1.5,"paid":"0","refund":"0"}`, "not a result"},
	} {
		err := c.into.UnmarshalJSON([]byte(c.input))
		if err == nil || !strings.Contains(err.Error(), c.words) || len(err.Error()) > 200 {
			t.Errorf("%.100s: got %v, want a short error with %q", c.input, err, c.words)
		}
	}
}

func TestTimesAreReadInTheOrdinarySpellingsAlsoWhenPassedOn(t *testing.T) {
	const ten, none, unreadable = "2026-03-01T10:00:00Z", "0001-01-01T00:00:00Z", "unreadable"
	for written, want := range map[string]string{
		`"2026-03-01T18:00:00"`: ten, `"2026-03-01 10:00:00Z"`: ten, `"2026/3/1 18:00"`: ten, `"2026-03-01 05:00:00.000-0500"`: ten,
		`1772359200`: ten, `1772359200.0`: ten, `1772359200000`: ten, `"1772359200000000"`: ten, `1772359200000000000`: ten,
		`"2026-03-01"`: "2026-02-28T16:00:00Z", `""`: none, `"0000-00-00 00:00:00"`: none,
		`"soon"`: unreadable, `"01/03/2026"`: unreadable, `202603011000`: unreadable, `46082`: unreadable, `{"$date":1}`: unreadable,
	} {
		message := []byte(`{"orderId":"1","total":1,"address":"a","createdAt":` + written + `}`)
		for range 2 {
			var o Order
			err := o.UnmarshalJSON(message)
			got := o.In(time.FixedZone("", 8*3600)).CreatedAt.UTC().Format(time.RFC3339Nano)
			if o.Undated() != nil {
				got = unreadable
			}
			if err != nil || got != want {
				t.Errorf("%s: got %s and %v, want %s", message, got, err, want)
			}
			message = o.AppendJSON(nil)
		}
	}
}
