package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// tempPrefix starts with a dot so that Hadoop and shell patterns pass over unfinished files.
const tempPrefix = ".ordertally.tmp."

// tempPath needs no random part, since only the holder of the lock writes.
func tempPath(dir, name string) string {
	return filepath.Join(dir, tempPrefix+strings.ReplaceAll(name, "/", "."))
}

// writeTemp durably writes what will become the file name, and returns its size.
func writeTemp(dir, name string, fill func(io.Writer) error) (size int64, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777); err != nil {
		return 0, err
	}
	out, err := os.OpenFile(tempPath(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	if err := fill(out); err != nil {
		return 0, err
	}
	if err := out.Sync(); err != nil {
		return 0, err
	}
	return out.Seek(0, io.SeekCurrent)
}

// publish durably renames temporary files to their names.
func publish(dir string, names ...string) error {
	folders := map[string]bool{}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.Rename(tempPath(dir, name), path); err != nil {
			return err
		}
		folders[filepath.Dir(path)] = true
	}
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	for folder := range folders {
		f, err := os.Open(folder)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// settle clears away a write that was cut short, and returns the folder's manifest. If that write has put a file in
// place, its manifest follows: the one before would let a writer with older offsets replace the file. The files that it
// did not get to then count as damaged.
func settle(dir string) (manifest, error) {
	old, err := readManifest(dir)
	if err != nil {
		return manifest{}, err
	}
	inPlace := func(e entry) bool { return !slices.Contains(old.Files, e) && e.matches(filepath.Join(dir, e.Name)) }
	next, torn := manifestAt(tempPath(dir, manifestName))
	if torn != nil || !slices.ContainsFunc(next.Files, inPlace) {
		return old, removeTemps(dir)
	}
	if err := publish(dir, manifestName); err != nil {
		return manifest{}, err
	}
	return next, removeTemps(dir)
}

func removeTemps(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), tempPrefix) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return err
}
