package source

import "testing"

// BenchmarkOrder reads orders of one size in several forms.
func BenchmarkOrder(b *testing.B) {
	const rest = `"paid":"123.45","refund":"0","createdAt":"2020-02-21T08:30:00Z","paidAt":"2020-02-21T08:30:00Z"}`
	mapped := "orders:\n  fields: {order-id: id, total: sum, address: to.city, paid: paid, refund: refund, created-at: createdAt, paid-at: paidAt}\n"
	for _, c := range []struct{ name, file, value string }{
		{"own", "", `{"orderId":"2020022100000000","total":"123.45","address":"第3省 Main Street 100",` + rest},
		{"escaped", "", `{"orderId": "2020022100000000", "total": "123.45", "address": "\u7b2c3\u7701 Main St",` + rest},
		{"nested", "", `{"orderId":"2020022100000000","total":"123.45","address":"第3省","x":{"a":[1,2]},` + rest},
		{"mapped", mapped, `{"id":"2020022100000000","sum":"123.45","to":{"city":"第3省 Main Street 100000"},` + rest},
	} {
		b.Run(c.name, func(b *testing.B) {
			r, message := readerOf(b, c.file), Message{Value: []byte(c.value)}
			var o Order
			b.ReportAllocs()
			for b.Loop() {
				if err := r.Order(b.Context(), &message, &o); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
