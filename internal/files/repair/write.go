package repair

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/files/shape"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/spill"
)

var (
	// A dead letter's file name is whatever its producer wrote, so only plain characters of it name a new file.
	unsafeInName = regexp.MustCompile(`[^\pL\pN_-]+`)
	// Its reading is too, so what could end that cell or string is left out.
	unsafeInReading = regexp.MustCompile(`[^\w%+=&.~-]`)
	oneLine         = strings.NewReplacer("\r", " ", "\n", " ")
)

// heading is what the letters of one repair file share.
type heading struct {
	name, reading, columns string
	isJSON                 bool
}

func headingOf(in pipeline.Inputs, d pipeline.DeadLetter) heading {
	if d.Partition.Topic == "" {
		isJSON := strings.Contains("&"+d.Reading, "&"+records.CarriedJSON+"=") ||
			d.Reading == "" && (records.MarkOf([]byte(d.Columns)) != "" || d.Columns == "" && strings.HasPrefix(string(d.Value), "{"))
		return heading{d.File, d.Reading, d.Columns, isJSON}
	}
	mark := records.UpstreamMark
	if d.Partition.Topic == in.Orders.Name && !in.Foreign.Orders {
		mark = records.OrdersMark
	} else if d.Partition.Topic == in.Items.Name && !in.Foreign.Items {
		mark = records.ItemsMark
	}
	return heading{d.Partition.Topic, records.CarriedJSON + "=", mark.Line(), true}
}

func (h heading) isUpstream() bool { return h.columns == records.UpstreamMark.Line() }

// separator parts the first column from the rest, as the others are parted. Reading takes any.
func (h heading) separator(row string) string {
	for _, separator := range []string{"\t", ";", "|", ","} {
		if strings.Contains(h.columns, separator) || h.columns == "" && strings.Contains(row, separator) {
			return separator
		}
	}
	return " "
}

// top returns the lines above the rows.
func (h heading) top() string {
	reading := unsafeInReading.ReplaceAllString(h.reading, "")
	if h.isJSON {
		return strings.TrimSpace(records.Mark(fmt.Sprintf("repair file %d - keep the lines like this one - %s", version, reading)).Line()+"\n"+oneLine.Replace(h.columns)) + "\n"
	}
	top := fmt.Sprintf("# ordertally repair file %d - keep this line and the first column - %s\n", version, reading)
	header, partial := strings.CutPrefix(h.columns, shape.PartialMark+"\n")
	if partial {
		top += shape.PartialMark + "\n"
	}
	if header != "" {
		top += records.LetterColumn + h.separator("") + guard(header, header) + "\n"
	}
	return top
}

func (h heading) row(d pipeline.DeadLetter) string {
	if h.isJSON {
		return records.Mark(d.ID()).Line() + "\n" + oneLine.Replace(string(d.Value)) + "\n"
	}
	return d.ID() + h.separator(string(d.Value)) + guard(string(d.Value), h.columns) + "\n"
}

func (h heading) fileName(number int) string {
	extension := ".csv"
	if h.isUpstream() {
		extension = "-correct-upstream.jsonl"
	} else if h.isJSON {
		extension = ".jsonl"
	}
	return fmt.Sprintf("%03d-%.50s%s", number, unsafeInName.ReplaceAllString(filepath.Base(h.name), "-"), extension)
}

// Output is a repair file that has been written.
type Output struct {
	Path string
	Rows int

	heading heading
}

// Written is what has been made of the open letters.
type Written struct {
	Files   []Output
	LeftOut int // letters that are empty or were cut short
}

// write sorts the open letters by their files, in a temporary file under scratch, and then passes each file to create.
func write(ctx context.Context, index *deadletters.Index, in pipeline.Inputs, scratch string, create func(name string, content func(io.Writer) error) error) (all Written, err error) {
	sorter, numbers := spill.Sorter{Dir: scratch}, map[heading]int{}
	defer sorter.Close()
	err = index.Each(ctx, func(d pipeline.DeadLetter) error {
		// A message that reads as a mark holds no record, and would send the lines below it astray.
		if d.Truncated || len(d.Value) == 0 || records.MarkOf(d.Value) != "" {
			all.LeftOut++
			return nil
		}
		h := headingOf(in, d)
		if numbers[h] == 0 {
			numbers[h] = len(all.Files) + 1
			all.Files = append(all.Files, Output{Path: h.fileName(numbers[h]), heading: h})
		}
		all.Files[numbers[h]-1].Rows++
		sorter.Add(fmt.Sprintf("%09d", numbers[h]), []byte(h.row(d)))
		return sorter.Err()
	})
	if err != nil || all.Files == nil {
		return all, err
	}
	return all, sorter.Groups(ctx, func(_, _ int64) {}, func(key string, rows iter.Seq[[]byte]) error {
		number, _ := strconv.Atoi(key) // it was made from one
		file := all.Files[number-1]
		return create(file.Path, func(w io.Writer) error {
			out := bufio.NewWriter(w)
			_, _ = out.WriteString(file.heading.top()) // Flush repeats an error
			for row := range rows {
				_, _ = out.Write(row)
			}
			return out.Flush()
		})
	})
}

// Write puts the open letters in a folder, in a file for each way of reading them. It never replaces a file, which may hold corrections.
func Write(ctx context.Context, index *deadletters.Index, in pipeline.Inputs, dir string) (Written, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // MkdirAll reports a folder that cannot be used
		return Written{}, fmt.Errorf("%s is not empty: name a new folder, so that no correction is overwritten", dir)
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return Written{}, err
	}
	all, err := write(ctx, index, in, dir, func(name string, content func(io.Writer) error) error {
		out, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
		if err != nil {
			return err
		}
		return errors.Join(content(out), out.Close())
	})
	for i := range all.Files {
		all.Files[i].Path = filepath.Join(dir, all.Files[i].Path)
	}
	return all, err
}

// Zip sends w an archive of the files that Write makes. It gets nothing until the topic has been read.
func Zip(ctx context.Context, index *deadletters.Index, in pipeline.Inputs, scratch string, w io.Writer) error {
	archive := zip.NewWriter(w)
	all, err := write(ctx, index, in, scratch, func(name string, content func(io.Writer) error) error {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return err
		}
		return content(entry)
	})
	if err != nil {
		return err
	} else if all.LeftOut > 0 {
		_ = archive.SetComment(fmt.Sprintf("Left out, being empty or cut short: %d.", all.LeftOut)) // it is not too long
	}
	return archive.Close()
}
