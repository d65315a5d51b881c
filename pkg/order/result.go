package order

// MaxCost is the dearest item of an order. On a tie it is the one with the smallest goods id, by bytes.
type MaxCost struct {
	OrderID string
	GoodsID string
	Cost    Amount
}

// AddressTotal is the money and the number of orders at one address. Total includes unpaid orders.
type AddressTotal struct {
	Address string
	Total   Amount
	Orders  int64
	Paid    Amount
	Refund  Amount
}
