package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

const folderVersion = 1

// What a data folder holds.
const (
	lockName    = "broker.lock"
	versionName = "broker.version"
	markerName  = "broker.running" // present from a start until a clean stop
	logsName    = "kfake"
)

// folder is a locked data folder.
type folder struct {
	dir  string
	lock *flock.Flock
}

func openFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	// Checked before locking too, so that no lock file is left in a folder that is refused.
	if _, err := f.check(); err != nil {
		return nil, err
	}
	f.lock = flock.New(f.path(lockName))
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by another broker: stop it or choose another folder", dir)
	}
	fresh, err := f.check()
	if fresh {
		err = f.writeVersion()
	}
	if err == nil {
		err = f.makePrivate()
	}
	if err != nil {
		return nil, errors.Join(err, f.lock.Unlock())
	}
	return f, nil
}

// makePrivate keeps other users out, since the topics hold customers' addresses. A folder that is another user's, as a
// mounted volume may be, stays as it is, and what is in it is closed instead.
func (f *folder) makePrivate() error {
	if err := os.Chmod(f.dir, 0o700); err != nil && !errors.Is(err, fs.ErrPermission) { //nolint:gosec // it is a folder
		return err
	}
	return PrivateFolder(f.path(logsName))
}

// PrivateFolder creates a folder that only this user can enter, or makes it so.
func PrivateFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700) //nolint:gosec // it is a folder
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// check refuses a folder that this program cannot use, and reports whether the folder is yet to be set up.
func (f *folder) check() (fresh bool, err error) {
	content, err := os.ReadFile(f.path(versionName))
	if errors.Is(err, fs.ErrNotExist) {
		entries, err := os.ReadDir(f.dir)
		for _, e := range entries {
			// A new volume holds lost+found, and a start that was killed leaves the lock and a draft of the version file.
			if name := e.Name(); name != "lost+found" && name != lockName && !strings.HasPrefix(name, versionName) {
				return false, fmt.Errorf("%s is not a broker's data folder (it holds %q): choose a new or empty one", f.dir, name)
			}
		}
		return err == nil, err
	}
	if err != nil {
		return false, err
	}
	version, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil || version < 1 {
		return false, fmt.Errorf("%s does not hold a version number", f.path(versionName))
	}
	if version > folderVersion {
		return false, fmt.Errorf("%s has format version %d and this program knows up to %d: upgrade it or choose another folder",
			f.dir, version, folderVersion)
	}
	return false, nil
}

func (f *folder) writeVersion() error {
	return atomic.WriteFile(f.path(versionName), strings.NewReader(fmt.Sprintln(folderVersion)))
}

func (f *folder) marked() (bool, error) {
	_, err := os.Stat(f.path(markerName))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (f *folder) mark() error {
	if err := os.WriteFile(f.path(markerName), nil, 0o666); err != nil {
		return err
	}
	return syncPath(f.dir, true)
}

// forgetSessions drops what a failed kfake saved of its clients. It counts a batch that it could not write as
// received, and would acknowledge a retry without writing it.
func (f *folder) forgetSessions() error {
	logs := f.path(logsName)
	return errors.Join(os.RemoveAll(filepath.Join(logs, "seq_windows.json")), os.RemoveAll(filepath.Join(logs, "session_state.json")))
}

// unmark records a clean stop. The logs are synced first: otherwise a power cut could keep the removal and lose records.
func (f *folder) unmark() error {
	if err := f.syncLogs(); err != nil {
		return err
	}
	return os.Remove(f.path(markerName))
}

// syncLogs writes out the segments, which kfake leaves in the page cache.
func (f *folder) syncLogs() error {
	return filepath.WalkDir(f.path(logsName), func(path string, e fs.DirEntry, err error) error {
		if err == nil {
			err = syncPath(path, e.IsDir())
		}
		if errors.Is(err, fs.ErrNotExist) { // a running broker has trimmed or renamed it
			return nil
		}
		return err
	})
}

func syncPath(path string, isDir bool) error {
	mode := os.O_RDWR
	if isDir {
		if runtime.GOOS == "windows" { // which cannot sync a folder
			return nil
		}
		mode = os.O_RDONLY
	}
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
