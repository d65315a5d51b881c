package binaries

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

// Release is the commit of an earlier release.
type Release string

// The releases, by the newest format that each stores.
const (
	Format1 Release = "b5801c1"
	Format2 Release = "619e7ab"
)

var releasing sync.Mutex

// Source returns a folder that holds the release's files.
func (r Release) Source(t testing.TB) string {
	t.Helper()
	return filepath.Join(r.folder(t), "src")
}

// Dir returns the folder of the release's commands, and of its Go examples, producer and consumer.
func (r Release) Dir(t testing.TB) string {
	t.Helper()
	return filepath.Join(r.folder(t), "bin")
}

// folder builds the release from git history, unless an earlier run has.
func (r Release) folder(t testing.TB) string {
	t.Helper()
	releasing.Lock()
	defer releasing.Unlock()
	root, dir := checkout.Path(t, "."), checkout.Path(t, ".cache/release-"+string(r))
	if exists(dir) {
		return dir
	}
	if err := runIn(root, exec.Command("git", "cat-file", "-e", string(r)+"^{commit}")); err != nil {
		// As in package checkout: in CI a skip would pass unnoticed.
		if os.Getenv("CI") == "true" {
			t.Fatalf("git history lacks the release: %v", err)
		}
		t.Skipf("git history lacks the release: %v", err)
	}
	if err := r.build(root, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

// build works beside dir and then renames, so that an interrupted build is never reused.
func (r Release) build(root, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	archive := filepath.Join(draft, "src.tar")
	if err := runIn(root, exec.Command("git", "archive", "--prefix=src/", "--output="+archive, string(r))); err != nil {
		return err
	}
	if err := runIn(draft, exec.Command("tar", "-xf", archive)); err != nil {
		return err
	}
	// Go would stamp the commands with the revision of the checkout around them.
	if err := goInstall(filepath.Join(draft, "src"), filepath.Join(draft, "bin"), false, "-buildvcs=false", "./cmd/...", "./examples/go/..."); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); err != nil && !exists(dir) { // another process may have been first
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
