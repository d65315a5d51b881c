package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/files/repair"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/publish"
)

// Publish publishes the files' rows in order, and then the repairs. A bad row is no error: it is counted, reported and
// sent to the dead letters.
func (j *Job) Publish(ctx context.Context, publisher *publish.Publisher) (Summary, error) {
	index := deadletters.NewIndex(publisher.Client(), publisher.Inputs().DeadLetters.Name, nil)
	defer index.Close()
	summary, err := j.publishExports(ctx, publisher, index)
	if err != nil || j.repairs == nil {
		return summary, err
	}
	err = repair.Send(ctx, publisher, index, j.repairs, j.given, func(row *records.Row) {
		if j.tell(&summary, row); row.Skipped != "" {
			j.sources.screen.Println(fmt.Sprintf("%s:%d: skipped (%s)", row.File, row.Line, row.Skipped))
		}
	})
	return summary, err
}

func (j *Job) publishExports(ctx context.Context, publisher *publish.Publisher, index *deadletters.Index) (Summary, error) {
	inputs := publisher.Inputs()
	foreignOrders, foreignItems := publisher.Foreign(inputs)
	if orders, items := j.batch.Yields(); orders && foreignOrders != nil {
		return Summary{}, foreignOrders
	} else if items && foreignItems != nil {
		return Summary{}, foreignItems
	} else if j.inputs == nil {
		return Summary{}, nil
	}
	if j.omitsLines {
		j.batch.OmitLines()
	}
	writer, err := publisher.NewWriter(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer writer.Close()
	letters, err := newPostbag(ctx, writer, index)
	if err != nil {
		return Summary{}, err
	}
	j.sources.idle = func() error { return letters.flush(ctx) }
	summary, err := j.read(func(row *records.Row) error {
		if row.Err != nil {
			return letters.reject(ctx, row)
		}
		for i := 0; j.untimed && i < len(row.Orders); i++ {
			if row.Orders[i].PaidAt = (time.Time{}); !inputs.Admission().Calendar.Timed {
				row.Orders[i].CreatedAt = time.Time{}
			}
		}
		letters.note(row)
		return send(ctx, writer, row)
	})
	// Even after a failure, the rows that were reported as rejected belong in the dead letters.
	if flushErr := letters.flush(ctx); err == nil {
		err = flushErr
	}
	if err == nil {
		err = letters.closeMended(ctx)
	}
	if err != nil {
		return Summary{}, fmt.Errorf("%w (at least %d records were published; sending them again counts nothing twice)", err, writer.Published())
	}
	return summary, nil
}

func send(ctx context.Context, writer *publish.Writer, row *records.Row) error {
	for _, o := range row.Orders {
		if row.Undated && o.Undated() == nil { // a tally by time that is added later must not take it for one with no time
			o.LeaveUndated()
		}
		if err := writer.Order(ctx, o); err != nil {
			return err
		}
	}
	for _, item := range row.Items {
		if err := writer.Item(ctx, item); err != nil {
			return err
		}
	}
	return nil
}

// HasRepairs reports whether some of the files are repair files.
func (j *Job) HasRepairs() bool { return j.repairs != nil }
