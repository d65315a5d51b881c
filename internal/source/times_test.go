package source

import (
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source/plain"
)

func TestACreatedDateIsInThePipelinesZoneOrRefused(t *testing.T) {
	spec, err := Parse("s.yaml", []byte("orders:\n  fields: {order-id: id, total: total, address: city, created-at: [at, at_gmt]}\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ daily, member, want string }{
		{"+08:00", `"at":"2026-03-01"`, "02-28 16:00:00"},
		{"+08:00", `"at_gmt":"2026-03-01 10:00:00"`, "10:00:00"},
		{"+08:00", `"at":"soon"`, "has a result by time"},
		{"", `"at":"soon"`, "0001-01-01"},
	} {
		rules, err := RulesOf(pipeline.Names{Prefix: "p"}, pipeline.Features{Daily: c.daily, Source: *spec.Setting()}, plain.RegistryOptions{})
		if err != nil {
			t.Fatal(err)
		}
		var o Order
		err = NewReader(rules).Order(t.Context(), &Message{Value: []byte(`{"id":1,"total":1,"city":"a",` + c.member + `}`)}, &o)
		got := o.CreatedAt.UTC().String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
