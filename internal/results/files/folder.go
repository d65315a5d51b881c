package files

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/view"
)

// A pause of ten times the last flush keeps flushing under a tenth of one core, however large the results grow.
const (
	pauseFactor   = 10
	shortestPause = time.Second

	// idleLook is how often the pipeline's standing is read while the results do not change.
	idleLook = 5 * time.Second
	// standingLimit is how long the files wait for it.
	standingLimit = 3 * time.Second
)

// Folder says where result files go.
type Folder struct {
	Dir    string
	Format Format
	// Headers gives the first columns of some results other headers in CSV files, by the result's name. A blank one changes nothing.
	Headers map[string][]string
	// Status tells the manifest how the pipeline stands. It may be nil.
	Status *status.Watcher
}

// Write writes the results as a view holds them now.
func (f Folder) Write(ctx context.Context, v *view.View) error {
	return f.write(ctx, v, false, f.standing(ctx, v, standingLimit))
}

// standing returns one that holds for the view from now on, or nil if none can be had in time.
func (f Folder) standing(ctx context.Context, v *view.View, limit time.Duration) *status.Standing {
	if f.Status == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	standing, err := f.Status.Standing(ctx)
	if err != nil {
		return nil
	}
	// Its time is that of the result topics. An open transaction can keep the view from their ends for long.
	ctx, cancel = context.WithTimeout(ctx, shortestPause)
	defer cancel()
	if v.CatchUp(ctx, kafka.HighWatermark) != nil {
		standing.WholeUpTo = time.Time{}
	}
	standing.CatchingUp = v.Pipeline().Rebuilding // the view may not yet have seen a rebuild end
	return &standing
}

func (f Folder) write(ctx context.Context, v *view.View, fresh bool, standing *status.Standing) error {
	p := v.Pipeline() // the snapshot's is no older
	amended := func(ctx context.Context) (bool, error) {
		now, err := p.Refresh(ctx)
		return now.Revision() != p.Revision(), err
	}
	return v.Read(func(s view.Snapshot) error {
		if standing != nil {
			standing.CatchingUp = s.Rebuilding()
		}
		return Write(ctx, f.Dir, f.Format, Source{
			Pipeline: s.Pipeline(), Results: f.headed(s.Results()), Rebuilding: s.Rebuilding(), Standing: standing,
			Ends: v.Ends, Fresh: fresh, Amended: amended,
		})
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
		if v.Pipeline().Rebuilding {
			return pipeline.ErrRebuilding
		}
		err := f.write(ctx, v, true, f.standing(ctx, v, 2*v.Timeout()))
		if !Retriable(err) || errors.Is(err, ErrBehind) && time.Now().After(deadline) {
			return err
		}
		_ = kafka.Sleep(ctx, lockRetry) // CatchUp sees the context end
	}
}

// diskFull reports whether a write failed for want of room.
func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// KeepFlushed writes the results whenever they or their standing change, until the context ends. It fails if the pipeline
// has been reset, or if the first write fails with room on the disk, which means a wrong folder. Other failures leave
// the last files whole and are tried again. It tells failing of each, and passes it nil once a write has worked.
func (f Folder) KeepFlushed(ctx context.Context, v *view.View, failing func(error)) error {
	type state struct {
		offsets  kafka.TopicOffsets
		build    int
		revision int // a result becomes whole with no new record
	}
	var written, next state
	var stated *status.Standing
	for {
		idle, cancel := context.WithTimeout(ctx, idleLook)
		_ = v.Await(idle, func(offsets kafka.TopicOffsets, build int) bool { // its error is the context's
			next = state{offsets, build, v.Pipeline().Revision()}
			return !reflect.DeepEqual(next, written)
		})
		cancel()
		standing := f.standing(ctx, v, standingLimit)
		if ctx.Err() == nil && reflect.DeepEqual(next, written) && (standing == nil || !standing.Outdates(stated)) {
			continue
		}
		began, held := time.Now(), v.Pipeline().Rebuilding
		err := ctx.Err()
		if err == nil {
			err = f.write(ctx, v, written.offsets == nil || written.build != next.build, standing)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			written, stated = next, standing
			failing(nil)
		case Retriable(err), kafka.Retriable(err) && !diskFull(err):
		case written.offsets == nil && !diskFull(err), pipeline.Broken(err):
			return err
		default:
			failing(err)
		}
		// During a rebuild only its end is worth waking for, and it is not kept waiting.
		if held && err == nil {
			idle, cancel := context.WithTimeout(ctx, idleLook)
			_ = v.Await(idle, func(kafka.TopicOffsets, int) bool { return !v.Pipeline().Rebuilding })
			cancel()
			continue
		}
		_ = kafka.Sleep(ctx, max(shortestPause, pauseFactor*time.Since(began)))
	}
}
