package order

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// MaxCost is the dearest item of an order. On a tie it is the one with the smallest goods id, by bytes.
type MaxCost struct {
	OrderID string
	GoodsID string
	Cost    Amount
	// Currency is that of the cost, or empty if none is known.
	Currency string
}

// AddressTotal is the money and the number of orders at one address. Total includes unpaid orders.
//
// Currencies are never added together. Where an address has orders in several, Currencies has the sums of each, and
// Total, Paid and Refund are left zero. [AddressTotal.ByCurrency] reads both cases in one way.
type AddressTotal struct {
	Address string
	Total   Amount
	Orders  int64
	Paid    Amount
	Refund  Amount
	// Currency is the one that all the orders are in, or empty.
	Currency string
	// Currencies is nil unless the orders are in several. It is sorted by currency.
	Currencies []AddressTotal
}

// ByCurrency returns the address's totals, one for each currency that it has orders in.
func (t AddressTotal) ByCurrency() []AddressTotal {
	if t.Currencies != nil {
		return t.Currencies
	}
	return []AddressTotal{t}
}

// NoDay is the day that orders with no created time count under. It is in no period.
const NoDay = "(none)"

// DailyTotal is the money and the number of orders of one day, in one currency, at one address.
type DailyTotal struct {
	// Day is that of the orders' CreatedAt in the pipeline's zone, such as "2020-02-21", or [NoDay].
	Day string
	// Currency is the orders' own, or else the pipeline's, or else empty.
	Currency string
	Address  string
	Total    Amount
	Orders   int64
	Paid     Amount
	Refund   Amount
}

// Key returns the row's key in the daily-totals topic.
func (t DailyTotal) Key() string { return t.Day + "|" + t.Currency + "|" + t.Address }

// AppendJSON appends the result as a message of the max-cost topic.
func (c MaxCost) AppendJSON(dst []byte) []byte {
	return Item{OrderID: c.OrderID, GoodsID: c.GoodsID, Cost: c.Cost, Currency: c.Currency}.AppendJSON(dst)
}

// AppendJSON appends the result as a message of the address-totals topic.
func (t AddressTotal) AppendJSON(dst []byte) []byte {
	dst = appendText(dst, `{"address":`, t.Address)
	if t.Currencies == nil {
		return append(appendCurrency(t.appendSums(dst), t.Currency), '}')
	}
	dst = append(strconv.AppendInt(append(dst, `,"orders":`...), t.Orders, 10), `,"currencies":[`...)
	for i, part := range t.Currencies {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(part.appendSums(appendText(dst, `{"currency":`, part.Currency)), '}')
	}
	return append(dst, "]}"...)
}

// AppendJSON appends the result as a message of the daily-totals topic.
func (t DailyTotal) AppendJSON(dst []byte) []byte {
	dst = appendText(appendText(appendText(dst, `{"day":`, t.Day), `,"currency":`, t.Currency), `,"address":`, t.Address)
	return append(AddressTotal{Total: t.Total, Orders: t.Orders, Paid: t.Paid, Refund: t.Refund}.appendSums(dst), '}')
}

func (t AddressTotal) appendSums(dst []byte) []byte {
	dst = strconv.AppendInt(append(appendAmount(dst, `,"total":`, t.Total), `,"orders":`...), t.Orders, 10)
	return appendAmount(appendAmount(dst, `,"paid":`, t.Paid), `,"refund":`, t.Refund)
}

// MarshalJSON returns the result's message.
func (c MaxCost) MarshalJSON() ([]byte, error) { return c.AppendJSON(nil), nil }

// MarshalJSON returns the result's message.
func (t AddressTotal) MarshalJSON() ([]byte, error) { return t.AppendJSON(nil), nil }

// MarshalJSON returns the result's message.
func (t DailyTotal) MarshalJSON() ([]byte, error) { return t.AppendJSON(nil), nil }

// result has the members of all three results. Those that a message must have are pointers.
type result struct {
	OrderID, GoodsID, Day, Address *string
	Cost, Total, Paid, Refund      *Amount
	Orders                         *int64
	Currency                       string
	Currencies                     []result
}

func readResult(data []byte) (r result, err error) {
	if err = json.Unmarshal(data, &r); err != nil {
		err = fmt.Errorf("the message is not a result: %w", err)
	}
	return r, err
}

// UnmarshalJSON reads a message of the max-cost topic.
func (c *MaxCost) UnmarshalJSON(data []byte) error {
	r, err := readResult(data)
	if err != nil {
		return err
	} else if r.OrderID == nil || r.GoodsID == nil || r.Cost == nil {
		return errors.New("orderId, goodsId or cost is missing")
	}
	*c = MaxCost{*r.OrderID, *r.GoodsID, *r.Cost, r.Currency}
	return nil
}

// UnmarshalJSON reads a message of the address-totals topic.
func (t *AddressTotal) UnmarshalJSON(data []byte) error {
	r, err := readResult(data)
	if err == nil {
		*t, err = r.addressTotal()
	}
	return err
}

// UnmarshalJSON reads a message of the daily-totals topic.
func (t *DailyTotal) UnmarshalJSON(data []byte) error {
	r, err := readResult(data)
	if err != nil {
		return err
	} else if r.Day == nil {
		return errors.New("day is missing")
	}
	sums, err := r.addressTotal()
	*t = DailyTotal{*r.Day, sums.Currency, sums.Address, sums.Total, sums.Orders, sums.Paid, sums.Refund}
	return err
}

func (r result) addressTotal() (AddressTotal, error) {
	if r.Address == nil || r.Orders == nil {
		return AddressTotal{}, errors.New("address or orders is missing")
	}
	t := AddressTotal{Address: *r.Address, Orders: *r.Orders, Currency: r.Currency}
	for _, part := range r.Currencies {
		part.Address, part.Currencies = r.Address, nil
		sums, err := part.addressTotal()
		if err != nil {
			return t, err
		}
		t.Currencies = append(t.Currencies, sums)
	}
	if t.Currencies != nil {
		return t, nil
	} else if r.Total == nil || r.Paid == nil || r.Refund == nil {
		return t, errors.New("total, paid or refund is missing")
	}
	t.Total, t.Paid, t.Refund = *r.Total, *r.Paid, *r.Refund
	return t, nil
}
