package files

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/results/view"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

// A limit on file size stands in for a full disk. This one lets both results through and stops the manifest.
func TestFullDiskLeavesTheOldFiles(t *testing.T) {
	if os.Getenv(limitedChild) == "" {
		rerunAlone(t)
		return
	}
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, CSV, labelled("OLD", nil, nil)))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100, Max: limit.Max}))
	err := Write(t.Context(), dir, CSV, labelled("NEW", []int64{1}, []int64{1}))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v", err)
	}
	wantFolder(t, dir, "OLD", "OLD")
}

const limitedChild = "RESULTFILE_TEST_CHILD"

// rerunAlone runs the test in a process of its own, since a limit would also hit the log that go test keeps.
func rerunAlone(t *testing.T) {
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), limitedChild+"=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestFilesFollowTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, CSV, labelled("a", nil, nil)))
	for _, name := range []string{"max-cost.csv", manifestName} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Mode() != 0o664 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}

func TestAFolderThatIsFullFromTheStartGetsItsFilesLater(t *testing.T) {
	if os.Getenv(limitedChild) == "" {
		rerunAlone(t)
		return
	}
	r, folder := rig.New(t, pipeline.Options{}), Folder{Dir: t.TempDir(), Format: CSV}
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	var told []error
	must(t, view.Temporary(r.Context, r.Pipeline, rig.Log, func(ctx context.Context, v *view.View) error {
		must(t, v.CatchUp(ctx, kafka.HighWatermark))
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 10, Max: limit.Max}))
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		return folder.KeepFlushed(ctx, v, func(err error) {
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
			if told = append(told, err); err == nil {
				stop()
			}
		})
	}))
	if len(told) != 2 || !errors.Is(told[0], syscall.EFBIG) || read(t, folder.Dir, "max-cost.csv") == "" {
		t.Errorf("it told of %v", told)
	}
}
