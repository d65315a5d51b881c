// Package order defines ordertally's records and results, their exact amounts and their JSON. It does no I/O.
//
// An [Order] or an [Item] goes in; an [AddressTotal], a [DailyTotal] or a [MaxCost] comes out. Each marshals to and
// from the JSON of its topic.
package order

// Limits on a record. One that passes any of them is refused by a publisher and is a dead letter in the pipeline.
const (
	MaxMessageBytes   = 1 << 20 // a record's JSON, unknown fields included
	MaxIDBytes        = 256     // an order id
	MaxTextBytes      = 1024    // an address, a goods id or a label
	MaxCurrencyBytes  = 16
	MaxIntegerDigits  = 20      // before the point of an input amount
	MaxFractionDigits = 18      // after it
	MaxLabels         = 32      // labels and further amounts together, of one record or line
	MaxLines          = 10_000  // of one order
	MaxLinesBytes     = 900_000 // the JSON of one order's lines
)

// NoAddress is the address that orders with a blank one count under.
const NoAddress = "(none)"
