// Package checkout finds what tests need around the source tree.
package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the folder that holds go.mod.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("find the checkout: no go.mod above the working directory")
}

// Path returns the absolute path of a file in the checkout.
func Path(t testing.TB, name string) string {
	t.Helper()
	root, err := Root()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(root, name)
}

// Data returns the path of a reference file, such as "in/tmall.csv". These
// files are not ours to distribute; TEST_DATA names the folder that holds them.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("TEST_DATA"), Path(t, "../shared/data")), name)
	if _, err := os.Stat(path); err != nil {
		unavailable(t, "the reference file %s is absent (TEST_DATA names its folder): %v", name, err)
	}
	return path
}

// Tool returns the path of an installed program.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		unavailable(t, "%s is not installed: %v", name, err)
	}
	return path
}

// unavailable skips the test, except in CI, where a skip would pass unnoticed.
func unavailable(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}
