package repair

import (
	"context"
	"strconv"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
)

// Send publishes the files' rows that are now good, and closes their letters. It passes what has become of each row to
// report. A row that is still bad keeps its letter, and one whose order has changed since is closed without being sent.
func Send(ctx context.Context, publisher *publish.Publisher, index *deadletters.Index, files []*File, given Given, report func(*records.Row)) error {
	mends, err := gather(ctx, index, files, report)
	if err != nil || mends == nil {
		return err
	}
	writer, err := publisher.NewWriter(ctx)
	if err != nil {
		return err
	}
	defer writer.Close()
	in := publisher.Inputs()
	reread(mends, given, in.Admission().Calendar)
	for _, m := range mends {
		m.check(in)
	}
	if err := findLater(ctx, publisher.Client(), in, mends); err != nil {
		return err
	}
	for _, m := range mends {
		if m.fault() == nil && !m.superseded {
			if err := m.send(ctx, writer); err != nil {
				return err
			}
		}
	}
	// The rows come first. After a crash in between, their letters are still open, and sending them again changes nothing.
	if err := writer.Flush(ctx); err != nil {
		return err
	}
	for _, m := range mends {
		m.report(report)
		for i := 0; i < len(m.rows) && m.fault() == nil; i++ {
			if err := writer.CloseLetter(ctx, pipeline.Closing{Letter: m.rows[i].Letter, Outcome: pipeline.Mended}); err != nil {
				return err
			}
		}
	}
	return writer.Flush(ctx)
}

func (m *mend) send(ctx context.Context, writer *publish.Writer) error {
	writer.SetHeaders(kafka.Header{Key: mendsHeader, Value: strconv.AppendInt(nil, m.rows[0].letter.At, 10)})
	for _, r := range m.rows {
		for _, o := range r.orders {
			if err := writer.Order(ctx, o); err != nil {
				return err
			}
		}
		for _, item := range r.items {
			if err := writer.Item(ctx, item); err != nil {
				return err
			}
		}
	}
	return nil
}
