package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/results/view"
)

// Finding is how a file of a folder compares with the result topics.
type Finding struct {
	Name  string
	Equal bool
	// Moving says that the topics went on changing, so that a file which differs may only be a moment behind.
	Moving bool
}

// Check compares the files that the folder's manifest describes with those that the view would write. It writes
// nothing. While a file differs it looks again until patience runs out, since an aggregator may be about to flush.
func Check(ctx context.Context, dir string, v *view.View, patience time.Duration) (findings []Finding, err error) {
	first := map[string]string{} // each file's right sum at the first look
	for deadline := time.Now().Add(patience); ; {
		if err := v.CatchUp(ctx, kafka.HighWatermark); err != nil {
			return nil, err
		}
		findings = nil
		err := v.Read(func(s view.Snapshot) error {
			sums, err := rightSums(ctx, dir, s)
			for _, e := range sums {
				first[e.Name] = cmp.Or(first[e.Name], e.SHA256)
				findings = append(findings, Finding{e.Name, e.matches(filepath.Join(dir, e.Name)), first[e.Name] != e.SHA256})
			}
			return err
		})
		if err != nil || time.Now().After(deadline) || !slices.ContainsFunc(findings, func(f Finding) bool { return !f.Equal }) {
			return findings, err
		}
		_ = kafka.Sleep(ctx, shortestPause) // CatchUp sees the context end
	}
}

func rightSums(ctx context.Context, dir string, s view.Snapshot) (sums []entry, err error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	} else if m.Version == 0 {
		return nil, fmt.Errorf("%s has no %s, so it holds no results", dir, manifestName)
	}
	files, err := m.Format.files(whole(s.Results()))
	for _, f := range files {
		sum := sha256.New()
		if _, err := f.encode(ctx, sum); err != nil {
			return nil, err
		}
		sums = append(sums, entry{Name: f.name, SHA256: hex.EncodeToString(sum.Sum(nil))})
	}
	// The file of a dropped tally has no right sum.
	for _, e := range m.Files {
		if e.Name != "" && !slices.ContainsFunc(files, func(f file) bool { return f.name == e.Name }) {
			sums = append(sums, entry{Name: e.Name})
		}
	}
	return sums, err
}
