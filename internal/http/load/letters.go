package load

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/files/repair"
	"github.com/ordertally/ordertally/internal/http/server"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
)

const mostJSONBytes = 16 << 20

func decode[T any](w http.ResponseWriter, r *http.Request) (body T, err error) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, mostJSONBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, badRequest{err}
	}
	return body, nil
}

func (s *handler) draft(w http.ResponseWriter, r *http.Request) error {
	draft, _, err := repair.Open(r.Context(), s.letters, s.publisher.Inputs(), r.PathValue("id"))
	if err == nil {
		server.JSON(w, http.StatusOK, draft)
	}
	return err
}

type correction struct {
	Rows []repair.Entry `json:"rows"`
}

type mended struct {
	// Skipped says why the rows were not sent, if they were not. Their letters are closed all the same.
	Skipped string `json:"skipped,omitempty"`
}

func (s *handler) mend(w http.ResponseWriter, r *http.Request) error {
	body, err := decode[correction](w, r)
	if err != nil {
		return err
	}
	_, file, err := repair.Open(r.Context(), s.letters, s.publisher.Inputs(), r.PathValue("id"))
	if err != nil {
		return err
	}
	file.Entries = body.Rows
	var answer mended
	var fault error
	reported := false
	err = repair.Send(r.Context(), s.publisher, s.letters, []*repair.File{file}, repair.Given{}, func(row *records.Row) {
		reported, answer.Skipped, fault = true, cmp.Or(answer.Skipped, row.Skipped), cmp.Or(fault, row.Err)
	})
	switch {
	case err != nil:
		return err
	case !reported:
		return badRequest{errors.New("it holds no row")}
	case fault != nil:
		return badRequest{fault}
	}
	server.JSON(w, http.StatusOK, answer)
	return nil
}

type dismissal struct {
	deadletters.Selection
	All bool `json:"all"`
}

type dismissed struct {
	Dismissed int `json:"dismissed"`
}

func (s *handler) dismiss(w http.ResponseWriter, r *http.Request) error {
	body, err := decode[dismissal](w, r)
	if err != nil {
		return err
	} else if body.IDs == nil && body.Cause == "" && !body.All {
		return badRequest{errors.New(`give "ids", a "cause", or "all": true`)}
	}
	count, err := s.letters.Dismiss(r.Context(), body.Selection)
	if err == nil {
		server.JSON(w, http.StatusOK, dismissed{count})
	}
	return err
}
