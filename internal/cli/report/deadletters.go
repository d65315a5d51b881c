package report

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/files/repair"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// shownBytes is how much of a value the list shows.
const shownBytes = 200

// DeadLetters lists the open dead letters for a person.
func DeadLetters(ctx context.Context, index *deadletters.Index, w io.Writer) error {
	count := 0
	err := index.Each(ctx, func(d pipeline.DeadLetter) error {
		count++
		value := string(d.Value)
		if len(value) > shownBytes {
			value = value[:shownBytes] + "…"
		}
		_, err := fmt.Fprintf(w, "%s  %s\n    %s\n", d.ID(), table.Harmless(d.Origin()+": "+d.Reason), table.Harmless(value))
		return err
	})
	if err == nil {
		_, err = fmt.Fprintln(w, "Open dead letters:", count)
	}
	return err
}

// DeadLettersJSON lists the open dead letters as JSON Lines.
func DeadLettersJSON(ctx context.Context, index *deadletters.Index, w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return index.Each(ctx, func(d pipeline.DeadLetter) error {
		line := struct {
			ID          string    `json:"id"`
			Origin      string    `json:"origin"`
			Reason      string    `json:"reason"`
			Time        time.Time `json:"time"`
			Key         string    `json:"key"`
			Value       string    `json:"value"`
			ValueBase64 []byte    `json:"valueBase64,omitempty"` // for a value that is not UTF-8
			Truncated   bool      `json:"truncated"`
		}{ID: d.ID(), Origin: d.Origin(), Reason: d.Reason, Time: d.Time, Key: string(d.Key), Value: string(d.Value), Truncated: d.Truncated}
		if !utf8.Valid(d.Value) {
			line.ValueBase64 = d.Value
		}
		return encoder.Encode(line)
	})
}

// Repairs says which files of dead letters were written, and what to do with them.
func Repairs(w io.Writer, repairs repair.Written) {
	for _, file := range repairs.Files {
		fmt.Fprintf(w, "%s: %d\n", file.Path, file.Rows)
	}
	if repairs.LeftOut > 0 {
		fmt.Fprintf(w, "Left out, being empty or cut short: %d. Send those again from their source.\n", repairs.LeftOut)
	}
	if len(repairs.Files) == 0 {
		fmt.Fprintln(w, "There is nothing to correct.")
	} else {
		fmt.Fprintln(w, "Correct any of the rows, then give the files to ingest, with no reading flags. Those named correct-upstream must be sent again by their own system.")
	}
}
