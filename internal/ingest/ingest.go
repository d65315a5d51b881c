// Package ingest publishes the rows of order files, and reports and keeps those that it cannot.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ordertally/ordertally/internal/orderfile"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
)

// maxWarnings is how many of a file's warnings are shown. An unknown way of writing times makes one for every row.
const maxWarnings = 10

// Flags holds the flags that say how files are read.
type Flags struct{}

// Summary counts rows. Headers and blank lines are not rows, and each item of a line with several is one.
type Summary struct {
	Read      int64
	Published int64 // acknowledged by Kafka
	Rejected  int64
	Skipped   int64 // repeated headers, and rows of separators alone
}

func (s Summary) String() string {
	rows := "rows"
	if s.Read == 1 {
		rows = "row"
	}
	return fmt.Sprintf("%d %s read: %d published, %d rejected, %d skipped", s.Read, rows, s.Published, s.Rejected, s.Skipped)
}

// Files is Open and then Publish.
func Files(ctx context.Context, publisher *publish.Publisher, flags Flags, paths []string, stderr io.Writer) (Summary, error) {
	job, err := Open(ctx, flags, paths)
	if err != nil {
		return Summary{}, err
	}
	defer job.Close()
	return job.Publish(ctx, publisher, stderr)
}

// Job is a list of files that exist and are of known formats.
type Job struct {
	sources []*source
}

// Open checks the start of every file; "-" is standard input. The context governs the reading of pipes until Close.
func Open(ctx context.Context, _ Flags, paths []string) (*Job, error) {
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return nil, errors.New("standard input (-) can be read only once")
	}
	job := new(Job)
	for _, path := range paths {
		s := &source{path: path}
		job.sources = append(job.sources, s)
		if err := s.open(ctx); err != nil {
			job.Close()
			return nil, err
		}
		if s.size >= 0 {
			s.close()
		}
	}
	return job, nil
}

// Close closes the files.
func (j *Job) Close() {
	for _, s := range j.sources {
		s.close()
	}
}

// Publish publishes the files' rows in order. A bad row is no error: it is counted, reported on stderr and sent to
// the dead letters.
func (j *Job) Publish(ctx context.Context, publisher *publish.Publisher, stderr io.Writer) (Summary, error) {
	writer, err := publisher.NewWriter(ctx)
	if err != nil {
		return Summary{}, err
	}
	r := run{writer: writer, stderr: stderr}
	for _, s := range j.sources {
		if err = r.file(ctx, s); err != nil {
			break
		}
	}
	// Even after a failure, the rows that were reported as rejected belong in the dead letters.
	if flushErr := writer.Flush(ctx); err == nil {
		err = flushErr
	}
	writer.Close()
	r.summary.Published = writer.Published()
	if err != nil && r.summary.Read > 0 {
		err = fmt.Errorf("%w (at least %d of the %d rows read were published; sending them again counts nothing twice)",
			err, r.summary.Published, r.summary.Read)
	}
	return r.summary, err
}

type run struct {
	writer  *publish.Writer
	stderr  io.Writer
	summary Summary
}

func (r *run) file(ctx context.Context, s *source) error {
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	screen := newProgress(r.stderr, s.name, s.size)
	defer screen.clear()
	s.tick = func() error {
		if screen.show(s.position); s.size < 0 {
			return r.writer.Flush(ctx)
		}
		return nil
	}
	screen.show(s.position)
	for warnings := 0; ; {
		row, err := s.rows.Next()
		if errors.Is(err, io.EOF) {
			if warnings > maxWarnings {
				screen.printf("%s: %d more warnings are not shown\n", s.name, warnings-maxWarnings)
			}
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, warning := range row.Warnings {
			if warnings++; warnings <= maxWarnings {
				screen.printf("%s:%d: warning: %s\n", s.name, row.Line, warning)
			}
		}
		if row.Err != nil {
			screen.printf("%s:%d: %v\n", s.name, row.Line, row.Err)
		}
		if err := r.row(ctx, s.name, row); err != nil {
			return err
		}
	}
}

func (r *run) row(ctx context.Context, file string, row *orderfile.Row) error {
	records := int64(len(row.Orders) + len(row.Items))
	r.summary.Read += max(1, records)
	if row.Err != nil {
		r.summary.Rejected++
		return r.writer.DeadLetter(ctx, pipeline.DeadLetter{
			Value: []byte(row.Text), Truncated: row.Truncated, Reason: row.Err.Error(), File: file, Line: row.Line,
		})
	}
	if records == 0 {
		r.summary.Skipped++
	}
	for _, o := range row.Orders {
		if err := r.writer.Order(ctx, o); err != nil {
			return err
		}
	}
	for _, item := range row.Items {
		if err := r.writer.Item(ctx, item); err != nil {
			return err
		}
	}
	return nil
}
