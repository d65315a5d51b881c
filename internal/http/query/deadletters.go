package query

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/ordertally/ordertally/internal/files/repair"
	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
)

func (s *handler) getDeadLetters(w http.ResponseWriter, r *http.Request) error {
	limit, limitErr := number(r, "limit", 20, 1, deadletters.MostLetters)
	offset, offsetErr := number(r, "offset", 0, 0, largestOffset)
	if err := cmp.Or(limitErr, offsetErr); err != nil {
		return err
	}
	index, err := s.refreshed.get(r.Context(), func(ctx context.Context) (*deadletters.Index, error) {
		return s.deadLetters, s.deadLetters.Refresh(ctx)
	})
	if err != nil {
		return err
	}
	page, err := index.Page(r.Context(), r.URL.Query().Get("cause"), offset, limit)
	if err == nil {
		server.JSON(w, http.StatusOK, page)
	}
	return err
}

func (s *handler) downloadDeadLetters(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), kafkaLimit)
	defer cancel()
	if err := s.deadLetters.Refresh(ctx); err != nil {
		return problem{http.StatusServiceUnavailable, err}
	}
	return s.send(w, r, "dead-letters.zip", "application/zip", func(out io.Writer) error {
		return repair.Zip(r.Context(), s.deadLetters, s.aggregator.Pipeline.Inputs, s.Scratch, out)
	})
}
