package query

import (
	"cmp"
	"net/http"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/results/rank"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

// deepestOrder bounds memory: the index is not in the order of a tally's rows, so the ids before a page are all held.
const deepestOrder = 100_000

// listOrdersBehind answers with the orders that make some rows of a tally.
func (s *handler) listOrdersBehind(w http.ResponseWriter, r *http.Request) error {
	table, err := s.tallyOf(r)
	if err != nil {
		return err
	}
	chosen, err := selectionOf(table, r.URL.Query())
	if err != nil {
		return problem{http.StatusBadRequest, err}
	}
	limit, limitErr := number(r, "limit", 100, 1, largestPage)
	offset, offsetErr := number(r, "offset", 0, 0, deepestOrder)
	if err := cmp.Or(limitErr, offsetErr); err != nil {
		return err
	}
	if err := s.indexScan.Take(r.Context()); err != nil {
		return err
	}
	page := orderPage{Orders: []orderAnswer{}, Offset: offset, Limit: limit, Filling: filling(table)}
	err = s.aggregator.View.ReadOrders(func(orders view.Orders) error {
		sums := byCurrency{}
		found, err := orders.Behind(r.Context(), chosen, offset+limit, sums.addShares(table))
		page.Count, page.Overall = found.Count, sums.list(table, nil)
		for i := offset; i < len(found.IDs) && err == nil; i++ {
			var answer orderAnswer
			answer, err = s.describeIn(orders, found.IDs[i], chosen)
			page.Orders = append(page.Orders, answer)
		}
		return err
	})
	if s.indexScan.Release(); err == nil {
		err = s.addDearest(page.Orders)
	}
	if err == nil {
		server.JSON(w, http.StatusOK, page)
	}
	return err
}

// describeIn describes an order with its shares in the chosen rows.
func (s *handler) describeIn(orders view.Orders, id string, chosen rank.Selection) (orderAnswer, error) {
	current, _, err := orders.Get(id)
	answer, shares := s.describe(&current), byCurrency{}
	err = cmp.Or(err, orders.SharesOf(id, chosen, shares.addShares(chosen.Table)))
	answer.Shares = shares.list(chosen.Table, nil)
	return answer, err
}

func (b byCurrency) addShares(table *tally.Table) func(*tally.Share) {
	return func(share *tally.Share) { b.add(string(share.Cells[table.CurrencyColumn]), share.Figures) }
}
