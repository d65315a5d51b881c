package query

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

var errNoIndex = problem{http.StatusNotImplemented, errors.New("this aggregator keeps no index of orders: start it with --index-orders")}

var oneOrder = order.MustAmount("1")

type orderAnswer struct {
	ID        string       `json:"orderId"`
	Address   string       `json:"address"`
	Total     order.Amount `json:"total"`
	Paid      order.Amount `json:"paid"`
	Refund    order.Amount `json:"refund"`
	Currency  string       `json:"currency"`
	CreatedAt time.Time    `json:"createdAt,omitzero"`
	UpdatedAt time.Time    `json:"updatedAt,omitzero"`
	Day       string       `json:"day,omitempty"` // if the pipeline has daily totals
	Dearest   *dearestItem `json:"dearest,omitempty"`

	Labels  map[string]string       `json:"labels,omitempty"`
	Amounts map[string]order.Amount `json:"amounts,omitempty"`
	Shares  []object                `json:"shares,omitempty"` // in the rows that were asked for, by currency
}

type dearestItem struct {
	GoodsID  string       `json:"goodsId"`
	Cost     order.Amount `json:"cost"`
	Currency string       `json:"currency,omitempty"` // the item's own, which may differ from the order's
}

type orderPage struct {
	Orders  []orderAnswer `json:"orders"`
	Count   int           `json:"count"`
	Offset  int           `json:"offset"`
	Limit   int           `json:"limit"`
	Overall []object      `json:"overall"`
	Filling bool          `json:"filling,omitempty"`
}

func (s *handler) describe(o *tally.Current) orderAnswer {
	p := s.aggregator.Pipeline
	answer := orderAnswer{
		ID: o.ID, Address: o.Address, Total: o.Total, Paid: o.Paid, Refund: o.Refund, Currency: cmp.Or(o.Currency, p.Currency),
		CreatedAt: o.CreatedAt.UTC(), UpdatedAt: o.UpdatedAt.UTC(), Labels: o.Labels, Amounts: o.Amounts,
	}
	if p.Daily != "" {
		answer.Day = o.Day()
	}
	return answer
}

// addDearest reads the result, since an order's own lines may not be all its items.
func (s *handler) addDearest(orders []orderAnswer) error {
	return s.aggregator.View.Read(func(snapshot view.Snapshot) error {
		for i := range orders {
			value, err := snapshot.Get(tally.MaxCost, orders[i].ID)
			if value != nil {
				var item order.MaxCost
				err = item.UnmarshalJSON(value)
				orders[i].Dearest = &dearestItem{item.GoodsID, item.Cost, item.Currency}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *handler) getOrder(w http.ResponseWriter, r *http.Request) error {
	id, err := order.NormalizeID(r.PathValue("id"))
	if err != nil {
		return problem{http.StatusBadRequest, err}
	}
	var answer [1]orderAnswer
	err = s.aggregator.View.ReadOrders(func(orders view.Orders) error {
		current, found, err := orders.Get(id)
		if answer[0] = s.describe(&current); found || err != nil {
			return err
		}
		return problem{http.StatusNotFound, fmt.Errorf("there is no order %q, or it is deleted or skipped", id)}
	})
	if err == nil {
		err = s.addDearest(answer[:])
	}
	if err == nil {
		server.JSON(w, http.StatusOK, answer[0])
	}
	return err
}

func (s *handler) listOrders(w http.ResponseWriter, r *http.Request) error {
	address, err := order.NormalizeAddress(r.PathValue("address"))
	if err != nil {
		return problem{http.StatusBadRequest, err}
	}
	offset, limit, pageErr := pageOf(r)
	within, scopeErr := s.scopeOf(r)
	if err := cmp.Or(pageErr, scopeErr); err != nil {
		return err
	}
	page, sums := orderPage{Orders: []orderAnswer{}, Offset: offset, Limit: limit}, byCurrency{}
	// An order's stored day decides. These bounds, wide enough for any zone, only spare reading the others.
	oldest, newest := daysAfter(within.from, -1), daysAfter(within.to, 2)
	err = s.aggregator.View.ReadOrders(func(orders view.Orders) error {
		return orders.At(address, newest, func(o *tally.Current) bool {
			if currency := cmp.Or(o.Currency, s.aggregator.Pipeline.Currency); within.has(o.Day(), currency) {
				if page.Count++; page.Count > offset && len(page.Orders) < limit {
					page.Orders = append(page.Orders, s.describe(o))
				}
				sums.add(currency, []order.Amount{o.Total, oneOrder, o.Paid, o.Refund})
			}
			return (oldest.IsZero() || !o.CreatedAt.Before(oldest)) && r.Context().Err() == nil
		})
	})
	if err = cmp.Or(err, r.Context().Err()); err == nil {
		err = s.addDearest(page.Orders)
	}
	if page.Overall = sums.list(tally.AddressTotals, nil); err == nil {
		server.JSON(w, http.StatusOK, page)
	}
	return err
}

// daysAfter counts from a date's start in UTC. A blank date gives the zero time.
func daysAfter(date string, days int) time.Time {
	start, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return time.Time{}
	}
	return start.AddDate(0, 0, days)
}

// indexState is what the status says of the index.
func (s *handler) indexState() string {
	switch kept, whole := s.aggregator.View.Indexed(); {
	case whole:
		return "ready"
	case kept:
		return "loading"
	}
	return "off"
}
