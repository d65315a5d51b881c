package ingest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/natefinch/atomic"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
	"github.com/ordertally/ordertally/internal/tally"
)

const loadsVersion = 1

// Load is a file's content, the way it is read, and where it goes.
type Load struct {
	Name    string          `json:"-"`
	Path    string          `json:"path"`
	SHA256  string          `json:"sha256"` // blank for a stream, which cannot be known beforehand
	Options mapping.Options `json:"options"`
	Source  string          `json:"source,omitempty"`
	Target  string          `json:"target"`
	Time    time.Time       `json:"time"`
}

// Repeats reports whether both publish the same records to the same place, whatever the files are called.
func (l Load) Repeats(other Load) bool {
	return l.SHA256 != "" && l.SHA256 == other.SHA256 && l.Target == other.Target && l.Source == other.Source && reflect.DeepEqual(l.Options, other.Options)
}

// Loads describes the job's inputs, in order.
func (j *Job) Loads(target string) (loads []Load, err error) {
	for _, input := range j.inputs {
		load := Load{Name: input.Name, Options: j.options, Target: target, Time: time.Now().UTC()}
		load.Options.Purpose.Calendar, load.Options.Purpose.Layouts = tally.Calendar{}, nil // they are not stored
		if spec := input.JSON.Source; spec != nil {
			load.Source = spec.String()
		}
		if load.Path, err = filepath.Abs(input.Name); err == nil && input.Stream == nil {
			err = input.Open(func(file *io.SectionReader) error {
				hash := sha256.New()
				_, err := io.Copy(hash, file)
				load.SHA256 = hex.EncodeToString(hash.Sum(nil))
				return err
			})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.Name, err)
		}
		loads = append(loads, load)
	}
	return loads, nil
}

// Omit leaves out the inputs at these places. They are still read, since a row's meaning can depend on earlier files.
func (j *Job) Omit(places map[int]bool) { j.omitted = places }

// wanted returns the filter of one pass. A row of an omitted file is published all the same if its order has just been:
// it may correct that order, or hold lines that it replaced.
func (j *Job) wanted() func(*records.Row) bool {
	if len(j.omitted) == 0 {
		return func(*records.Row) bool { return true }
	}
	sent := map[string]bool{}
	return func(row *records.Row) bool {
		var ids []string
		for _, o := range row.Orders {
			ids = append(ids, o.ID)
		}
		for _, item := range row.Items {
			ids = append(ids, item.OrderID)
		}
		if j.omitted[row.Input] {
			return slices.ContainsFunc(ids, func(id string) bool { return sent[id] })
		}
		for _, id := range ids {
			sent[id] = true
		}
		return true
	}
}

// History is the loads that have been made.
type History struct {
	Version int    `json:"version"`
	Loads   []Load `json:"loads"`
}

// ReadHistory returns an empty history if there is no such file.
func ReadHistory(path string) (h History, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	} else if err != nil {
		return h, err
	}
	if err := json.Unmarshal(data, &h); h.Version > loadsVersion {
		return h, fmt.Errorf("%s has format version %d and this program knows up to %d: upgrade it", path, h.Version, loadsVersion)
	} else if err != nil || h.Version < 1 {
		return h, fmt.Errorf("%s is damaged, so it is not known which files were loaded: start without files, or delete it to load them all", path)
	}
	return h, nil
}

// Add records a load. The file's earlier content is forgotten, so that going back to it is a change too.
func (h *History) Add(load Load) {
	if load.SHA256 == "" {
		return
	}
	h.Loads = append(slices.DeleteFunc(h.Loads, func(old Load) bool {
		return old.Path == load.Path && old.Target == load.Target && (old.SHA256 != load.SHA256 || old.Repeats(load))
	}), load)
}

// Write replaces the file in one step.
func (h History) Write(path string) error {
	h.Version = loadsVersion
	content, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(content))
}
