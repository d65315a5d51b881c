// Package backup saves all that a pipeline needs to go on without its earlier input, and reads that back.
package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/ordertally/ordertally/internal/migrate"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
)

// A file is a line with its version, and then one zstd frame, whose checksum covers the rest. That is pairs of a key
// and a message, each a uvarint length and its bytes. The last pair has no key, and its message is the origin in JSON.
const (
	heading      = "ordertally backup %d\n"
	version      = 2        // a release that knows only version 1 could not read messages of format 3
	mostBytes    = 64 << 20 // of a key, a message, or zstd's window
	stageChecked = "checking the backup"
)

func appendPair(dst []byte, key string, message []byte) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(key))), key...)
	return append(binary.AppendUvarint(dst, uint64(len(message))), message...)
}

// File is a backup that has been read once and found whole. It must be closed.
type File struct {
	Origin
	Currencies []string // the first few that its orders name

	orders   int64 // with the remembered deletes and the joined rows
	file     *os.File
	progress pipeline.Progress
}

// mostCurrencies bounds File.Currencies. Two are enough to contradict any one currency.
const mostCurrencies = 256

// Open refuses a file that is damaged, or of a newer version.
func Open(ctx context.Context, path string, progress pipeline.Progress) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, undated := &File{file: file, progress: progress}, false
	var row tally.Row
	var last []byte
	err = f.read(ctx, stageChecked, func(key, message []byte) error {
		if !bytes.Equal(key, last) { // an order's messages follow each other
			f.orders++
			last = append(last[:0], key...)
		}
		undated = undated || migrate.Undated(message)
		if _, err := f.decode(&row, key, message); err != nil {
			return err
		}
		currency := string(row.Cells.Get(tally.Currency))
		if currency != "" && len(f.Currencies) < mostCurrencies && !slices.Contains(f.Currencies, currency) {
			f.Currencies = append(f.Currencies, currency)
		}
		return nil
	})
	if f.Undated = f.Undated || undated; err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() { _ = f.file.Close() } // it was only read

// Messages passes on what the backup holds, as messages of the shuffle topic in today's format.
func (f *File) Messages(ctx context.Context, stage string, visit func(key, message []byte) error) error {
	var row tally.Row
	return f.read(ctx, stage, func(key, message []byte) error {
		message, err := f.decode(&row, key, message)
		if err != nil {
			return err
		}
		if row.Deleted && row.Section == tally.Head && len(row.Key) == 0 {
			row.Repeated = true // a remembered delete will match nothing, and that is no fault
			message = row.AppendPart(nil)
		}
		return visit(key, message)
	})
}

// decode reads a message of any released format into a row, and returns the message in today's format.
func (f *File) decode(row *tally.Row, key, message []byte) ([]byte, error) {
	message, err := migrate.Message(message)
	switch err = cmp.Or(err, row.Decode(key, message)); {
	case errors.Is(err, tally.ErrNewerFormat):
		return nil, fmt.Errorf("backup %s cannot be read: %w", f.file.Name(), err)
	case err != nil:
		return nil, f.damaged(err)
	}
	return message, nil
}

func (f *File) damaged(cause error) error {
	return fmt.Errorf("backup %s is damaged or cut short: %v", f.file.Name(), cause) //nolint:errorlint // it is not the pipeline that is damaged
}

func (f *File) read(ctx context.Context, stage string, visit func(key, message []byte) error) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	section, found := io.NewSectionReader(f.file, 0, info.Size()), 0
	raw := bufio.NewReaderSize(section, 256<<10)
	if _, err := fmt.Fscanf(raw, heading, &found); err != nil || found < 1 {
		return fmt.Errorf("%s is not a backup of ordertally", f.file.Name())
	} else if found > version {
		return fmt.Errorf("backup %s has version %d, and this ordertally reads up to %d: upgrade it", f.file.Name(), found, version)
	}
	unpacked, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(mostBytes))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	in := bufio.NewReaderSize(unpacked, 256<<10)
	var key, message []byte
	for pairs := 0; ; pairs++ {
		if key, err = readField(in, key); err == nil {
			message, err = readField(in, message)
		}
		if err != nil {
			return f.damaged(err)
		} else if len(key) == 0 {
			return f.finish(in, message)
		} else if err := visit(key, message); err != nil {
			return err
		}
		if pairs%(1<<14) == 0 {
			at, _ := section.Seek(0, io.SeekCurrent) // never fails
			if f.progress.Of(stage)(at, info.Size()); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
}

func readField(in *bufio.Reader, room []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(in)
	if err != nil || size > mostBytes {
		return nil, errors.Join(err, io.ErrUnexpectedEOF)
	}
	room = slices.Grow(room[:0], int(size))[:size]
	_, err = io.ReadFull(in, room)
	return room, err
}

// finish reads to the end, where the checksum is compared.
func (f *File) finish(in io.Reader, origin []byte) error {
	if rest, err := io.Copy(io.Discard, in); err != nil {
		return f.damaged(err)
	} else if rest > 0 {
		return f.damaged(errors.New("it goes on after its end"))
	}
	if err := json.Unmarshal(origin, &f.Origin); err != nil {
		return f.damaged(err)
	} else if f.Format > tally.Format {
		return fmt.Errorf("backup %s is of format %d, which was %w", f.file.Name(), f.Format, tally.ErrNewerFormat)
	}
	f.Flaws = f.Add(migrate.BackupFlaws(f.Format, origin))
	return nil
}
