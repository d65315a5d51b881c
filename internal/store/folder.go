// Package store keeps copies of changelogs on disk. A store is only a cache: it holds committed records and the offsets
// they reflect, and anything wrong with it is mended by reading Kafka again.
//
// A store is a stack of sorted runs, one for each batch, which are merged as they gather. A filter in memory says
// which run may hold a key, so a new key, the usual case, costs no read.
package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
)

const (
	formatVersion = 1
	formatPrefix  = "format-" // an empty file's name holds the version, so a crash cannot tear it
)

// Folder is the part of a state folder that one process holds.
type Folder struct {
	path      string
	lock      *flock.Flock
	log       *slog.Logger
	temporary bool
	// memoryBytes is how much each store keeps in memory, and so the most that a crash makes it replay.
	memoryBytes int64

	opened   sync.Map    // the names of stores
	sweeping atomic.Bool // one of them is
}

// OpenFolder takes the first subfolder of root that no live process holds, so that several can share one root.
// With no root it makes a temporary folder, which Close removes.
func OpenFolder(root string, log *slog.Logger) (*Folder, error) {
	f := &Folder{log: log, temporary: root == "", memoryBytes: 512 << 10}
	var err error
	if f.temporary {
		f.path, err = os.MkdirTemp("", "ordertally-state-")
	} else {
		err = f.claim(root)
	}
	if err != nil {
		return nil, fmt.Errorf("state folder %s: %w", root, err)
	}
	return f, nil
}

func (f *Folder) claim(root string) error {
	for n, locked := 0, false; !locked; n++ {
		f.path = filepath.Join(root, "member-"+strconv.Itoa(n))
		err := os.MkdirAll(f.path, 0o700)
		if err == nil {
			f.lock = flock.New(filepath.Join(f.path, "lock"))
			locked, err = f.lock.TryLock()
		}
		if err != nil {
			return err
		}
	}
	if err := f.checkFormat(); err != nil {
		return errors.Join(err, f.lock.Unlock())
	}
	return nil
}

func (f *Folder) checkFormat() error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, marked := strings.CutPrefix(entry.Name(), formatPrefix)
		if version, _ := strconv.Atoi(text); marked && version > formatVersion {
			return fmt.Errorf("it was written by a newer ordertally (format %d; this one reads up to %d): upgrade this one, or delete the folder to restore from Kafka",
				version, formatVersion)
		}
	}
	return os.WriteFile(filepath.Join(f.path, formatPrefix+strconv.Itoa(formatVersion)), nil, 0o600)
}

// Close gives the folder up. Its stores must have been closed.
func (f *Folder) Close() error {
	if f.temporary {
		return os.RemoveAll(f.path)
	}
	return f.lock.Unlock()
}

// Path returns where the holder may keep a file of its own.
func (f *Folder) Path(name string) string { return filepath.Join(f.path, name) }

// Stores lists the names of the folder's stores.
func (f *Folder) Stores() (names []string, err error) {
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
