package ingest

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/ordertally/ordertally/internal/orderfile"
)

// pipeDelay is the longest that rows from a slow pipe wait for their batch to fill.
const pipeDelay = 250 * time.Millisecond

// source is one input file. A regular file is closed between its check and its turn, so that there can be any
// number of them; a pipe can be read only once, and stays open.
type source struct {
	path, name string
	size       int64 // -1 for a pipe

	file     *os.File
	rows     *orderfile.Reader
	position int64
	// tick is called now and then during reading, even while a pipe is silent.
	tick func() error
}

func (s *source) open(ctx context.Context) (err error) {
	if s.file != nil {
		return nil
	}
	s.name, s.file, s.size, s.position = "stdin", os.Stdin, -1, 0
	if s.path != "-" {
		s.name = s.path
		if s.file, err = os.Open(s.path); err != nil {
			return err
		}
		if info, err := s.file.Stat(); err != nil {
			return err
		} else if info.IsDir() {
			return fmt.Errorf("%s is a folder: name the files in it", s.name)
		} else if info.Mode().IsRegular() {
			s.size = info.Size()
		}
	}
	if s.rows, err = orderfile.NewReader(&input{source: s, ctx: ctx, ticks: time.Tick(pipeDelay)}); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

func (s *source) close() {
	if s.file != nil && s.path != "-" {
		_ = s.file.Close() // it was only read
	}
	s.file, s.rows = nil, nil
}

// input reads a source's file, and gives up when its context ends.
type input struct {
	source *source
	ctx    context.Context
	ticks  <-chan time.Time
}

func (in *input) Read(p []byte) (int, error) {
	s := in.source
	if err := in.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	var err error
	done, file := make(chan struct{}), s.file
	// Nothing can interrupt a read of standard input. After a failure it is left behind, with a buffer that is not
	// used again.
	go func() {
		defer close(done)
		n, err = file.Read(p)
	}()
	for {
		select {
		case <-done:
			s.position += int64(n)
			return n, err
		case <-in.ctx.Done():
			return 0, in.ctx.Err()
		case <-in.ticks:
			if s.tick == nil {
				continue
			}
			if err := s.tick(); err != nil {
				return 0, err
			}
		}
	}
}
