package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

type addressPage struct {
	Addresses []object `json:"addresses"`
	rankedPage
}

func (s *handler) listAddresses(w http.ResponseWriter, r *http.Request) error {
	within, err := s.scopeOf(r)
	if err != nil {
		return err
	}
	table := tally.AddressTotals
	if within.hasPeriod() {
		table = tally.DailyTotals
	}
	rows, about, err := s.search(r, within.selection(table, "address"))
	if err != nil {
		return err
	}
	if within == (scope{}) {
		about.Currency = nil // it is named only where a period or a currency was asked for
	}
	server.JSON(w, http.StatusOK, addressPage{rows, about})
	return nil
}

func (s *handler) getAddress(w http.ResponseWriter, r *http.Request) error {
	// A ServeMux takes a segment that is only an escaped slash for a path's end, so no {address} matches it.
	if path := r.URL.EscapedPath(); path == "/v1/addresses/%2F/orders" || path == "/v1/addresses/%2f/orders" {
		r.SetPathValue("address", "/")
		return s.listOrders(w, r)
	}
	if err := refusePeriod(r); err != nil {
		return err
	}
	return s.getOne(w, r.PathValue("address"), order.NormalizeAddress, tally.AddressTotals, "there are no orders at address %q")
}

func (s *handler) getMaxCost(w http.ResponseWriter, r *http.Request) error {
	return s.getOne(w, r.PathValue("orderId"), order.NormalizeID, tally.MaxCost, "there are no items of order %q")
}

func (s *handler) getOne(w http.ResponseWriter, key string, normalize func(string) (string, error), table *tally.Table, absent string) error {
	key, err := normalize(key)
	if err != nil {
		return problem{http.StatusBadRequest, err}
	}
	return s.aggregator.View.Read(func(snapshot view.Snapshot) error {
		value, err := snapshot.Get(table, key)
		if value != nil && err == nil {
			server.JSON(w, http.StatusOK, json.RawMessage(value))
			return nil
		}
		return cmp.Or[error](err, problem{http.StatusNotFound, fmt.Errorf(absent, key)})
	})
}
