package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ordertally/ordertally/internal/failpoint"
	"github.com/ordertally/ordertally/internal/ops/status"
	"github.com/ordertally/ordertally/internal/results/view"
)

// ErrBehind means that a result was not written although the folder needs it, because the folder is ahead of the
// source in some partition. Write again once the source has caught up.
var ErrBehind = errors.New("the folder holds newer offsets")

const (
	lockName  = ".ordertally.lock"
	lockRetry = 20 * time.Millisecond
)

// Write brings the files in dir up to source, waiting for other writers. It rewrites only the results that advanced or
// whose files are damaged, and never replaces newer offsets of the same pipeline. Each file is replaced atomically,
// and the manifest last. Files of another format are left as they are. That of a result which the pipeline no longer
// has is removed, and a tally that is being filled has none yet. During a rebuild no file changes but the manifest.
func Write(ctx context.Context, dir string, format Format, source Source) error {
	if err := write(ctx, dir, format, source); err != nil {
		return fmt.Errorf("write the results to %s: %w", dir, err)
	}
	return nil
}

func write(ctx context.Context, dir string, format Format, source Source) error {
	source.Results = whole(source.Results)
	files, err := format.files(source.Results)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("lock the folder: %w", err)
	}
	defer func() { _ = lock.Unlock() }()

	found, err := settle(dir)
	if err != nil {
		return err
	}
	if source.Rebuilding {
		return source.markCatchingUp(ctx, dir, found)
	}
	old, err := source.vet(ctx, found)
	if err != nil {
		return err
	}
	next := manifest{Version: manifestVersion, Pipeline: source.Pipeline, Format: format, Offsets: map[string][]int64{}, Tallies: source.tallies()}
	// A manifest has one set of tallies, so a change to that takes all results or none.
	otherTallies := !maps.Equal(old.Tallies, next.Tallies)
	if _, behind := compare(source.offsets(), old.Offsets); behind && otherTallies {
		return ErrBehind
	}
	due, behind := plan(dir, old, &next, files, source.Fresh || otherTallies)
	next.Status = old.Status
	restated := false
	if source.Standing != nil && behind == nil {
		next.Status, restated = source.Standing.After(old.Status), source.Standing.Outdates(old.Status)
	}
	// A manifest has one format, so a change of format takes all results or none.
	if len(due) == 0 && !restated || behind != nil && old.Format != format {
		return behind
	}
	// This comes first, since the next manifest forgets the file.
	if err := source.removeDropped(dir, found); err != nil {
		return err
	}
	if err := replace(ctx, dir, next, due); err != nil {
		_, unsettled := settle(dir)
		return errors.Join(err, unsettled)
	}
	return behind
}

// markCatchingUp has the manifest of an earlier generation's files say that their successors are on the way.
func (s Source) markCatchingUp(ctx context.Context, dir string, old manifest) error {
	// Files of this generation are from a writer that has already seen the rebuild end.
	if old.Version == 0 || old.Pipeline == s.Pipeline {
		return nil
	}
	standing := *cmp.Or(s.Standing, old.Status, &status.Standing{Warnings: []string{}})
	standing.CatchingUp, standing.WholeUpTo = true, time.Time{}
	if !standing.Outdates(old.Status) {
		return nil
	}
	if s.Ends != nil {
		if _, err := s.Ends(ctx); err != nil { // the files may be a later generation's
			return err
		}
	}
	old.Status = standing.After(old.Status)
	return replace(ctx, dir, old, nil)
}

// removeDropped removes the files of results that the pipeline no longer has, or they would pass for current. A file
// that the manifest does not list is somebody else's.
func (s Source) removeDropped(dir string, old manifest) error {
	l, fileForEachResult := layouts[old.Format]
	if !fileForEachResult {
		return nil
	}
	for _, e := range old.Files {
		name, ours := strings.CutSuffix(e.Name, l.suffix)
		ours = ours && filepath.IsLocal(name) // an edited manifest must not lead out of the folder
		if ours && !slices.ContainsFunc(s.Results, func(r view.Result) bool { return r.Name == name }) {
			if err := l.remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove removes the files of the result whose path, without the layout's suffix, is given.
func (l layout) remove(path string) error {
	for _, ending := range []string{l.marker, l.suffix} {
		if ending == "" {
			continue
		}
		if err := os.Remove(path + ending); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if l.marker != "" {
		_ = os.Remove(path) // the folder stays if it holds anything else
	}
	return nil
}

// vet returns the folder's manifest if its offsets can be compared with the source's, and otherwise none. The folder
// is locked, so a writer that was frozen across a reset cannot come between this and the next generation's files.
func (s Source) vet(ctx context.Context, old manifest) (manifest, error) {
	same, tallies := old.Pipeline == s.Pipeline, s.tallies()
	if same && s.Amended != nil && !maps.Equal(old.Tallies, tallies) {
		if amended, err := s.Amended(ctx); amended || err != nil {
			return old, cmp.Or(err, ErrBehind)
		}
	}
	for topic, id := range old.Tallies {
		if tallies[topic] != id {
			delete(old.Offsets, topic) // that topic has been deleted
		}
	}
	if _, behind := compare(s.offsets(), old.Offsets); s.Ends != nil && old.Pipeline != "" && (behind || !same) {
		ends, err := s.Ends(ctx)
		if err != nil {
			return old, err
		}
		for p, end := range ends {
			same = same && (int(p.Index) >= len(old.Offsets[p.Topic]) || old.Offsets[p.Topic][p.Index] <= end)
		}
	}
	if !same {
		return manifest{}, nil
	}
	return old, nil
}

// plan returns the files to write, and carries the others over from old to next.
func plan(dir string, old manifest, next *manifest, files []file, fresh bool) (due []file, behind error) {
	for _, f := range files {
		isAhead, isBehind := compare(f.offsets, old.Offsets)
		var kept entry
		var good bool
		if isBehind || !isAhead {
			kept, good = old.intact(dir, f)
			good = good && !isAhead && (isBehind || !fresh)
		}
		if !good && !isBehind {
			due = append(due, f)
			next.Files = append(next.Files, entry{Name: f.name, Columns: f.columns})
			for topic, offsets := range f.offsets {
				next.Offsets[topic] = append([]int64{}, offsets...)
			}
			continue
		}
		if !good {
			behind = fmt.Errorf("%s: %w", f.result, ErrBehind)
			if i := slices.IndexFunc(old.Files, func(e entry) bool { return e.Name == f.name }); i >= 0 {
				kept = old.Files[i]
			}
		}
		next.Files = append(next.Files, kept)
		for topic := range f.offsets {
			next.Offsets[topic] = old.Offsets[topic]
		}
	}
	return due, behind
}

// replace writes every temporary file before the first rename, so that a full disk changes nothing.
func replace(ctx context.Context, dir string, next manifest, due []file) error {
	var names []string
	for _, f := range due {
		e := &next.Files[slices.IndexFunc(next.Files, func(e entry) bool { return e.Name == f.name })]
		sum := sha256.New()
		size, err := writeTemp(dir, f.name, func(w io.Writer) (err error) {
			e.Rows, err = f.encode(ctx, io.MultiWriter(w, sum))
			return err
		})
		if err != nil {
			return err
		}
		e.Bytes, e.SHA256 = size, hex.EncodeToString(sum.Sum(nil))
		names = append(names, f.name)
		if f.marker != "" {
			if _, err := writeTemp(dir, f.marker, func(io.Writer) error { return nil }); err != nil {
				return err
			}
			names = append(names, f.marker)
		}
	}
	if _, err := writeTemp(dir, manifestName, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(next)
	}); err != nil {
		return err
	}
	failpoint.Reach("flush-written")
	if err := publish(dir, names...); err != nil {
		return err
	}
	failpoint.Reach("flush-renamed")
	return publish(dir, manifestName)
}
