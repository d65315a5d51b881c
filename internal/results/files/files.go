// Package files writes the results as files, under a manifest that says which offsets they reflect.
package files

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/tally"
)

// Source is the results at one moment.
type Source struct {
	Pipeline string // offsets are comparable only within one pipeline
	Results  []view.Result

	// Rebuilding says that the results are partial, so the folder keeps the files that it has.
	Rebuilding bool
	// Standing goes into the manifest. If it is nil, the manifest keeps the one that it has.
	Standing *status.Standing

	// Ends, if set, is asked before the folder's claim to be newer, or another generation's, is believed or overruled.
	// It fails if the source's own generation is over.
	Ends func(context.Context) (kafka.Offsets, error)
	// Fresh says that the folder's files are not known to be right, even at the source's own offsets: a log that has
	// lost its tail gives the same offsets to other records.
	Fresh bool
	// Amended, if set, is asked before a tally's file is added or removed. It reports whether the pipeline's settings
	// have changed since the results were taken, in which case the folder may know better.
	Amended func(context.Context) (bool, error)
}

// whole leaves out the tallies that are still being filled, since a file cannot say that it is partial.
func whole(results []view.Result) []view.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r view.Result) bool { return r.Tally != nil && r.Tally.Filling })
}

// tallies returns the id of each of the pipeline's own tallies, by its topic.
func (s Source) tallies() map[string]tally.TableID {
	ids := map[string]tally.TableID{}
	for _, r := range s.Results {
		if r.ID >= tally.FirstOwnID {
			ids[r.Topic] = r.ID
		}
	}
	return ids
}

func (s Source) offsets() map[string][]int64 {
	offsets := map[string][]int64{}
	for _, r := range s.Results {
		offsets[r.Topic] = r.Offsets
	}
	return offsets
}

// Export writes one result to w, as [Write] would to its file.
func Export(ctx context.Context, w io.Writer, format Format, result view.Result) error {
	files, err := format.files([]view.Result{result})
	if err == nil {
		_, err = files[0].encode(ctx, w)
	}
	return err
}

// file is a result in a format, ready to be written.
type file struct {
	result  string
	name    string             // within the folder, with slashes
	marker  string             // an empty file that goes with it, if the format has one
	columns string             // as the manifest lists them
	offsets map[string][]int64 // by topic
	encode  func(context.Context, io.Writer) (rows int64, err error)
}

// eachRow passes the cells of each group and currency to visit, and returns how many such rows there were. With them
// comes the topic's value, or nil if that value holds other rows too.
func eachRow(ctx context.Context, result view.Result, visit func(value []byte, cells [][]byte) error) (int64, error) {
	const valuesBetweenChecks = 4096
	var values, rows int64
	var cells [][]byte
	for value, err := range result.Values {
		if err == nil && values%valuesBetweenChecks == 0 {
			err = ctx.Err()
		}
		if err == nil {
			cells, err = result.Cells(cells[:0], value)
		}
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", result.Name, err)
		}
		if len(cells) > len(result.Columns) {
			value = nil
		}
		for row := range slices.Chunk(cells, len(result.Columns)) {
			if err := visit(value, row); err != nil {
				return 0, err
			}
			rows++
		}
		values++
	}
	return rows, nil
}
