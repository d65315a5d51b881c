package inspect_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/ops/inspect"
	"github.com/ordertally/ordertally/internal/source"
)

// draftOfTables drafts a database whose tables each have some rows, with the column id as their key.
func draftOfTables(t *testing.T, tables map[string][]string) string {
	t.Helper()
	database := inspect.Database{Topics: slices.Sorted(maps.Keys(tables)), Shape: func(topic string) (*inspect.Shape, error) {
		var s inspect.Sample
		for i, row := range tables[topic] {
			key, value := fmt.Appendf(nil, `{"id":%d}`, i), fmt.Appendf(nil, `{"op":"c","after":{"id":%d,%s}}`, i, row)
			s.Messages = append(s.Messages, inspect.Message{Message: source.Message{Key: key, Value: value}})
		}
		return inspect.ShapeOf(t.Context(), s, nil)
	}}
	draft, err := database.Draft()
	if err != nil {
		t.Fatal(err)
	}
	t.Log(draft)
	return draft
}

func expectSource(t *testing.T, draft string, answers *strings.Replacer, parts ...string) {
	t.Helper()
	spec, err := source.Parse("draft", []byte(answers.Replace(draft)))
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(spec.String(), part) {
			t.Errorf("%s lacks %s", spec, part)
		}
	}
}

func TestJoinsAreProposedFromKeysAndNames(t *testing.T) {
	draft := draftOfTables(t, map[string][]string{
		"db.orders":      {`"total":"10.50","customer_id":1,"status":"paid"`},
		"db.customers":   {`"email":"a@example.invalid","region_id":1`},
		"db.regions":     {`"name":"North"`},
		"db.refunds":     {`"order_id":1,"amount":"-2.50"`},
		"db.notes":       {`"order_id":1,"text":"fragile"`},
		"db.order_lines": {`"order_id":1,"product_id":4,"quantity":2,"unit_price":"5.25"`},
		"db.sessions":    {`"token":"x"`},
	})
	expectSource(t, draft, strings.NewReplacer(),
		`"address":[{"path":"region.name"}]`, `"subtract":[[{"path":"refunds.amount"}]]`, `"by":[{"path":"customer.region_id"}]`,
		`"customer":{"topic":"db.customers","by":[{"path":"customer_id"}]}`, `"items":{"topic":"db.order_lines"`)
	if !strings.Contains(draft, "# notes:") || strings.Contains(draft, "sessions") {
		t.Error("a table that names the orders should be suggested, and one that does not should be left out")
	}
}

func TestAProposalAsksWhichKindOfRowIsMeant(t *testing.T) {
	draft := draftOfTables(t, map[string][]string{
		"db.orders":    {`"total":"10.50"`},
		"db.addresses": {`"order_id":1,"kind":"billing","city":"Oslo"`, `"order_id":1,"kind":"shipping","city":"Graz"`},
	})
	if _, err := source.Parse("draft", []byte(draft)); err == nil || !strings.Contains(err.Error(), "of billing, shipping") {
		t.Errorf("the draft was not refused for its blank: %v", err)
	}
	expectSource(t, draft, strings.NewReplacer("???", "shipping"), `"address":[{"path":"addresses.city"}]`, `"where":{"kind":["shipping"]}`)
}

func TestAKnownShopWithoutSchemasHasBlanks(t *testing.T) {
	draft := draftOfTables(t, map[string][]string{
		"a.b.my_orders": {`"id_order":1,"valid":1,"total_paid_tax_excl":"AJiWgA==","total_paid_tax_incl":"AJiWgA==","total_paid_real":"AJiWgA==",` +
			`"date_add":1772359200000,"payment":"Card","id_currency":1,"id_address_delivery":1`},
		"a.b.my_address": {`"id_state":1,"id_country":1`},
	})
	expectSource(t, draft, strings.NewReplacer("scale: ???", "scale: 6", "timezone: ???", "timezone: Asia/Tokyo"),
		`"topic":"a.b.my_order_slip"`, `"total":[{"path":"total_paid_tax_excl","scale":6,"base64":true}]`,
		`"add":[[{"path":"total_paid_tax_incl","scale":6,"base64":true}]]`, `{"path":"date_add","unit":"ms","timezone":"Asia/Tokyo"}`)
	if !strings.Contains(draft, "my_order_slip # not among the topics") {
		t.Error("the draft does not say that a table is missing")
	}
}
