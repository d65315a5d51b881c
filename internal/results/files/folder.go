package files

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/view"
)

// A pause of ten times the last flush keeps flushing under a tenth of one core, however large the results grow.
const (
	pauseFactor   = 10
	shortestPause = time.Second
)

// Folder says where result files go.
type Folder struct {
	Dir    string
	Format Format
	// Headers gives the first columns of some results other headers in CSV files, by the result's name. A blank one changes nothing.
	Headers map[string][]string
}

// Write writes the results as a view holds them now.
func (f Folder) Write(ctx context.Context, v *view.View) error { return f.write(ctx, v, false) }

func (f Folder) write(ctx context.Context, v *view.View, fresh bool) error {
	p := v.Pipeline() // the snapshot's is no older
	amended := func(ctx context.Context) (bool, error) {
		now, err := p.Refresh(ctx)
		return now.Revision() != p.Revision(), err
	}
	return v.Read(func(s view.Snapshot) error {
		return Write(ctx, f.Dir, f.Format, Source{s.Pipeline(), f.headed(s.Results()), v.Ends, fresh, amended})
	})
}

func (f Folder) headed(results []view.Result) []view.Result {
	results = slices.Clone(results)
	for i, result := range results {
		if headers := f.Headers[result.Name]; headers != nil && f.Format == CSV {
			table := *result.Table
			table.Columns, results[i].Table = slices.Clone(table.Columns), &table
			for n, header := range headers {
				table.Columns[n].Name = cmp.Or(string(AppendCSVText(nil, []byte(header))), table.Columns[n].Name)
			}
		}
	}
	return results
}

// Retriable reports whether a failed write will succeed once the view has read on.
func Retriable(err error) bool {
	return errors.Is(err, ErrBehind) || view.Retriable(err)
}

// Flush writes all that the result topics hold now.
func (f Folder) Flush(ctx context.Context, v *view.View) error {
	for deadline := time.Now().Add(v.Timeout()); ; {
		if err := v.CatchUp(ctx, kafka.HighWatermark); err != nil {
			return err
		}
		if err := f.write(ctx, v, true); !Retriable(err) || errors.Is(err, ErrBehind) && time.Now().After(deadline) {
			return err
		}
		_ = kafka.Sleep(ctx, lockRetry) // CatchUp sees the context end
	}
}

// KeepFlushed writes the results whenever they change, until the context ends. It fails if the pipeline has been
// reset, or if the first write fails, which means a wrong folder. Later failures, such as a full disk, leave the last
// files whole and are tried again.
func (f Folder) KeepFlushed(ctx context.Context, v *view.View, log *slog.Logger) error {
	type state struct {
		offsets  kafka.TopicOffsets
		build    int
		revision int // a tally becomes whole with no new record
	}
	var written, next state
	for {
		_ = v.Await(ctx, func(offsets kafka.TopicOffsets, build int) bool { // its error is the context's
			next = state{offsets, build, v.Pipeline().Revision()}
			return !reflect.DeepEqual(next, written)
		})
		began := time.Now()
		err := ctx.Err()
		if err == nil {
			err = f.write(ctx, v, written.offsets == nil || written.build != next.build)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			written = next
		case Retriable(err), kafka.Retriable(err):
		case written.offsets == nil, pipeline.Broken(err):
			return err
		default:
			log.Error("cannot write the result files; trying again", "error", err)
		}
		_ = kafka.Sleep(ctx, max(shortestPause, pauseFactor*time.Since(began)))
	}
}
