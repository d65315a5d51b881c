package files

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/tally"
)

const (
	manifestName    = "manifest.json"
	manifestVersion = 1
)

type manifest struct {
	Version  int                `json:"version"`
	Pipeline string             `json:"pipeline"`
	Format   Format             `json:"format"`
	Files    []entry            `json:"files"`
	Offsets  map[string][]int64 `json:"offsets"`
	// Tallies has the id of each of the pipeline's own, by its topic. A name that is declared anew has another.
	Tallies map[string]tally.TableID `json:"tallies,omitempty"`
	Status  *status.Standing         `json:"status,omitempty"`
}

type entry struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
	Rows   int64  `json:"rows"`
	// Columns tells a file that was written with other columns from a current one at the same offsets.
	Columns string `json:"columns"`
}

// readManifest returns the zero manifest for a folder that has none.
func readManifest(dir string) (manifest, error) { return manifestAt(filepath.Join(dir, manifestName)) }

func manifestAt(path string) (manifest, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return manifest{}, nil
	}
	if err != nil {
		return manifest{}, err
	}
	var m manifest
	err = json.Unmarshal(content, &m) // a newer version's other fields may fail; the version is read all the same
	switch {
	case m.Version > manifestVersion:
		return m, fmt.Errorf("%s has version %d and this program knows up to %d: upgrade it or choose another folder",
			path, m.Version, manifestVersion)
	case err != nil || m.Version < 1 || m.Format == "":
		// Many programs use this file name, so one that is not understood is never replaced.
		return m, fmt.Errorf("%s is not a manifest of results: remove it or choose another folder", path)
	}
	return m, nil
}

// intact returns f's entry if the folder holds f as the manifest describes it, and with f's columns.
func (m manifest) intact(dir string, f file) (entry, bool) {
	if f.marker != "" {
		if _, err := os.Stat(filepath.Join(dir, f.marker)); err != nil {
			return entry{}, false
		}
	}
	for _, e := range m.Files {
		if e.Name == f.name {
			return e, e.Columns == f.columns && e.matches(filepath.Join(dir, f.name))
		}
	}
	return entry{}, false
}

func (e entry) matches(path string) bool {
	in, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = in.Close() }()
	sum := sha256.New()
	_, err = io.Copy(sum, in)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == e.SHA256
}

// compare says whether ours is ahead of theirs in some partition, and whether it is behind in some.
func compare(ours, theirs map[string][]int64) (ahead, behind bool) {
	at := func(offsets []int64, partition int) int64 {
		if partition < len(offsets) {
			return offsets[partition]
		}
		return 0
	}
	for topic := range ours {
		for p := range max(len(ours[topic]), len(theirs[topic])) {
			ahead = ahead || at(ours[topic], p) > at(theirs[topic], p)
			behind = behind || at(ours[topic], p) < at(theirs[topic], p)
		}
	}
	return ahead, behind
}
