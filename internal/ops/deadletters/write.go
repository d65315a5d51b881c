package deadletters

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/pipeline"
)

var (
	// A dead letter's file name is whatever its producer wrote, so only plain characters of it name a new file.
	unsafeInName = regexp.MustCompile(`[^\pL\pN_-]+`)
	oneLine      = strings.NewReplacer("\r", " ", "\n", " ")
)

// source is what the dead letters of one output file share.
type source struct{ name, columns string }

// File is a file of dead letters.
type File struct {
	Path string
	Rows int

	first, last int64 // the places of those lines among the sorted ones
	guarded     bool  // some cell has been kept from running as a formula
}

// Repairs is what Write wrote.
type Repairs struct {
	Files   []*File
	LeftOut int // dead letters that are empty or were cut short
}

// Write puts the dead letters in a folder, a file for each source: messages as JSON Lines under their topic's
// mark, and rows under their file's header. It never replaces a file, which may hold corrections.
func Write(ctx context.Context, p *pipeline.Pipeline, dir string) (repairs Repairs, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // MkdirAll reports a folder that cannot be used
		return repairs, fmt.Errorf("%s is not empty: name a new folder, so that no correction is overwritten", dir)
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return repairs, err
	}
	var letters sorted
	if letters.scratch, err = newScratch(dir); err != nil {
		return repairs, err
	}
	defer letters.discard()
	err = letters.sort(p, dir, func(visit func(pipeline.DeadLetter) error) error { return Each(ctx, p, visit) })
	for i := 0; i < len(letters.Files) && err == nil; i++ {
		err = letters.create(letters.Files[i])
	}
	return letters.Repairs, err
}

// sort gives each letter to the file of its source, whose path is in dir.
func (s *sorted) sort(p *pipeline.Pipeline, dir string, each func(visit func(pipeline.DeadLetter) error) error) error {
	bySource, repairs := map[source]*File{}, &s.Repairs
	return each(func(d pipeline.DeadLetter) error {
		// A message that reads as a mark holds no record, and would send the lines below it astray.
		if d.Truncated || len(d.Value) == 0 || records.MarkOf(d.Value) != "" {
			repairs.LeftOut++
			return nil
		}
		from, text, extension := source{d.File, d.Columns}, string(d.Value), ".txt"
		if d.Partition.Topic != "" {
			from, text = source{d.Partition.Topic, markOf(p, d.Partition.Topic).Line()}, oneLine.Replace(text)
		}
		if mark := records.MarkOf([]byte(from.columns)); mark == records.UpstreamMark {
			extension = "-correct-upstream.jsonl"
		} else if mark != "" {
			extension = ".jsonl"
		} else if d.Columns != "" {
			extension = ".csv"
		}
		out := bySource[from]
		if out == nil {
			name := unsafeInName.ReplaceAllString(filepath.Base(from.name), "-")
			out = &File{Path: filepath.Join(dir, fmt.Sprintf("%03d-%.50s%s", len(repairs.Files)+1, name, extension))}
			bySource[from], repairs.Files = out, append(repairs.Files, out)
			if from.columns != "" {
				text = from.columns + "\n" + text
			}
		}
		if extension == ".csv" || extension == ".txt" && !strings.HasPrefix(text, "{") {
			safe := records.Guard(text, from.columns)
			text, out.guarded = safe, out.guarded || safe != text
		}
		return s.add(out, text)
	})
}

func markOf(p *pipeline.Pipeline, topic string) records.Mark {
	switch {
	case topic == p.Orders.Name && !p.Source.Orders:
		return records.OrdersMark
	case topic == p.Items.Name && !p.Source.Items:
		return records.ItemsMark
	}
	return records.UpstreamMark
}

// create writes one of the files.
func (s *sorted) create(file *File) error {
	out, err := os.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	return errors.Join(s.copy(out, file), out.Close())
}

// sorted holds the lines of all the files in one scratch file. Each has before it the place of its file's next line, or 0,
// and its length.
type sorted struct {
	Repairs
	scratch
	size int64
}

const placeBytes, lineHeadBytes = 8, 16

func (s *sorted) add(file *File, text string) error {
	line := binary.LittleEndian.AppendUint64(make([]byte, placeBytes), uint64(len(text)+1))
	_, err := s.WriteAt(append(append(line, text...), '\n'), s.size)
	if file.Rows == 0 {
		file.first = s.size
	} else if err == nil {
		_, err = s.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(s.size)), file.last)
	}
	file.Rows, file.last = file.Rows+1, s.size
	s.size += lineHeadBytes + int64(len(text)+1)
	return err
}

func (s *sorted) copy(w io.Writer, file *File) error {
	out := bufio.NewWriter(w)
	if file.guarded {
		_, _ = out.WriteString(records.GuardMark + "\n") // Flush repeats an error
	}
	var head [lineHeadBytes]byte
	for n, at := 0, file.first; n < file.Rows; n++ {
		if _, err := s.ReadAt(head[:], at); err != nil {
			return err
		}
		if _, err := out.ReadFrom(io.NewSectionReader(s, at+lineHeadBytes, int64(binary.LittleEndian.Uint64(head[placeBytes:])))); err != nil {
			return err
		}
		at = int64(binary.LittleEndian.Uint64(head[:]))
	}
	return out.Flush()
}
