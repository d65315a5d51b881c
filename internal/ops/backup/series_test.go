package backup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/ops/backup"
	"github.com/ordertally/ordertally/internal/ops/reset"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/rig"
)

// expectKept expects a backup to fail, and to leave both the file and the time of the last backup as they were.
func (s *shop) expectKept(p *pipeline.Pipeline, path string, options backup.Options, cause string) {
	s.t.Helper()
	state := func() string {
		content, _ := os.ReadFile(path) // there may be none
		noted, err := p.LastBackup(s.Context)
		must(s.t, err)
		return fmt.Sprint(string(content), noted)
	}
	before := state()
	if _, err := backup.Write(s.Context, p, path, options, rig.Log); err == nil || !strings.Contains(err.Error(), cause) {
		s.t.Errorf("got %v, want %q", err, cause)
	}
	if state() != before {
		s.t.Errorf("%s or its time has changed, in spite of %q", path, cause)
	}
}

func TestABackupFailsRatherThanLeaveOutInput(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	s.tallyMore(10)
	s.Send("p.orders", "late", `{"orderId":"late","total":10}`)
	s.expectKept(s.Pipeline, filepath.Join(t.TempDir(), "shop.backup"), backup.Options{Force: true}, "1 offsets yet to read")
}

func TestABackupReplacesOnlyOneOfItsOwnPipelineThatHoldsNoMore(t *testing.T) {
	t.Parallel()
	s := newShop(t, nil)
	s.tallyMore(10)
	path, client, force := s.save(), s.Pipeline.Client, backup.Options{Force: true}

	csv := filepath.Join(t.TempDir(), "orders.csv")
	must(t, os.WriteFile(csv, []byte("id,total\n"), 0o600))
	s.expectKept(s.Pipeline, csv, force, "not a backup")
	beside, err := pipeline.Ensure(s.Context, client, pipeline.Names{Prefix: "q", Orders: "p.orders", Items: "p.items"}, pipeline.Options{})
	must(t, err)
	s.expectKept(beside, path, force, "another pipeline")
	s.expectKept(rig.New(t, pipeline.Options{}).Pipeline, path, backup.Options{}, "another cluster")

	resetAll := func() {
		must(t, reset.Run(s.Context, client, pipeline.Names{Prefix: "p"}, reset.Options{Force: true}))
		s.Pipeline, err = pipeline.Open(s.Context, client, pipeline.Names{Prefix: "p"})
		must(t, err)
	}
	resetAll()
	s.expectKept(s.Pipeline, path, backup.Options{}, "yet to read")
	s.tallyMore(10)
	_, err = backup.Write(s.Context, s.Pipeline, path, backup.Options{}, rig.Log)
	must(t, err)

	ends, err := s.Pipeline.InputEnds(s.Context)
	must(t, err)
	for partition, end := range ends {
		must(t, client.DeleteRecords(s.Context, partition, end))
	}
	resetAll()
	s.expectKept(s.Pipeline, path, backup.Options{Keep: 3}, "has only 0")
	_, err = backup.Write(s.Context, s.Pipeline, path, force, rig.Log)
	must(t, err)
}

func TestTheNewestBackupsAreKept(t *testing.T) {
	t.Parallel()
	s, folder := newShop(t, nil), t.TempDir()
	path, keep := filepath.Join(folder, "b"), backup.Options{Keep: 3}
	var written []string
	for range 4 {
		s.tallyMore(2)
		_, err := backup.Write(s.Context, s.Pipeline, path, keep, rig.Log)
		must(t, err)
		content, err := os.ReadFile(path)
		must(t, err)
		written = append(written, string(content))
	}
	for name, want := range map[string]string{"b": written[3], "b.1": written[2], "b.2": written[1], "b.3": ""} {
		if got, _ := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("%s is not the backup of its age", name)
		}
	}
	must(t, os.WriteFile(path+".2", []byte("notes"), 0o600))
	s.expectKept(s.Pipeline, path, keep, "b.2 is not a backup")
}
