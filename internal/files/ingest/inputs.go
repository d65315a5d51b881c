package ingest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/files/repair"
)

// pipeDelay is the longest that rows from a slow pipe wait for their batch to fill.
const pipeDelay = 250 * time.Millisecond

// sources turns paths into inputs that show progress and stop when the context ends.
type sources struct {
	ctx       context.Context
	screen    Screen
	mayStream bool
	encoding  string // of the names in an archive that does not say
	// idle is called now and then while a pipe is read. It is set once publishing has begun.
	idle    func() error
	cleanUp []func() error
}

func (s *sources) close() {
	for _, do := range s.cleanUp {
		_ = do() // these are pipes that were only read, and temporary files
	}
}

func (s *sources) list(paths []string) (inputs []records.Input, err error) {
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return nil, errors.New("standard input (-) can be read only once")
	}
	for _, path := range paths {
		found, err := s.expand(path)
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, fmt.Errorf("folder %s holds no files", path)
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}

func (s *sources) expand(path string) (inputs []records.Input, err error) {
	if path == "-" {
		return s.pipe("stdin", os.Stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return s.unpack(s.file(path, path, info))
	case !info.IsDir():
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		s.cleanUp = append(s.cleanUp, file.Close)
		return s.pipe(path, file)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !hidden(name) {
			found, err := s.expand(filepath.Join(path, name))
			if err != nil {
				return nil, err
			}
			inputs = append(inputs, found...)
		}
	}
	return inputs, err
}

// hidden holds for Hadoop's markers and checksums, hidden files, and the lock files of spreadsheets.
func hidden(name string) bool {
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")
}

// file returns an input that is open only during a pass, so that a run can have any number of them.
func (s *sources) file(name, path string, first os.FileInfo) records.Input {
	return records.Input{Name: name, Open: func(use func(*io.SectionReader) error) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		defer s.screen.Clear()
		if now, err := file.Stat(); err != nil {
			return err
		} else if now.Size() != first.Size() || !now.ModTime().Equal(first.ModTime()) {
			return errors.New("it changed while it was being read: wait until it is whole")
		}
		return use(io.NewSectionReader(watched{s, file, name, first.Size()}, 0, first.Size()))
	}}
}

type watched struct {
	*sources
	file *os.File
	name string
	size int64
}

func (w watched) ReadAt(p []byte, offset int64) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if w.idle == nil {
		w.screen.Show("checking "+w.name, offset, w.size)
	} else {
		w.screen.Show(w.name, offset, w.size)
	}
	return w.file.ReadAt(p, offset)
}

// pipe streams JSON Lines. Anything else must be surveyed first, so it is copied to a temporary file.
func (s *sources) pipe(name string, file *os.File) ([]records.Input, error) {
	in := bufio.NewReaderSize(&pipeReader{sources: s, file: file, name: name, ticks: time.Tick(pipeDelay)}, 256<<10)
	if start, err := in.Peek(2); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	} else if len(start) == 2 && start[0] == '{' && start[1] != '\n' && start[1] != '\r' && s.mayStream && !isRepair(in) {
		return []records.Input{{Name: name, Stream: in}}, nil
	}
	input, err := s.spool(name, in)
	if err != nil {
		return nil, err
	}
	return s.unpack(input)
}

func isRepair(in *bufio.Reader) bool {
	start, _ := in.Peek(len(repair.JSONStart)) // every record is longer
	return string(start) == repair.JSONStart
}

// spool copies content to a temporary file, whose name owes nothing to the input's.
func (s *sources) spool(name string, in io.Reader) (records.Input, error) {
	spool, err := os.CreateTemp("", "ordertally-input-")
	if err != nil {
		return records.Input{}, err
	}
	s.cleanUp = append(s.cleanUp, func() error { return os.Remove(spool.Name()) })
	_, copyErr := io.Copy(spool, in)
	info, statErr := spool.Stat()
	if err := errors.Join(copyErr, statErr, spool.Close()); err != nil {
		return records.Input{}, fmt.Errorf("%s: %w", name, err)
	}
	return s.file(name, spool.Name(), info), nil
}

// pipeReader reads a pipe, and gives up when the context ends.
type pipeReader struct {
	*sources
	file     *os.File
	name     string
	position int64
	ticks    <-chan time.Time
}

func (r *pipeReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	var err error
	done := make(chan struct{})
	// Nothing can interrupt a read of standard input. After a failure it is left behind, with a buffer that is not
	// used again.
	go func() {
		defer close(done)
		n, err = r.file.Read(p)
	}()
	for {
		select {
		case <-done:
			r.position += int64(n)
			return n, err
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		case <-r.ticks:
			if r.screen.Show(r.name, r.position, -1); r.idle == nil {
				continue
			}
			if err := r.idle(); err != nil {
				return 0, err
			}
		}
	}
}
