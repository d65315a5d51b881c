package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func holds(root, text string) bool {
	for _, path := range must(filepath.Glob(filepath.Join(root, "*", "*", "*"))) {
		if bytes.Contains(must(os.ReadFile(path)), []byte(text)) {
			return true
		}
	}
	return false
}

func set(s *Store, key, value string) {
	batch := s.NewBatch()
	batch.Set(1, []byte(key), []byte(value))
	must(0, batch.Commit(Meta{}))
}

func TestASweepLeavesNoDeletedBytes(t *testing.T) {
	root := t.TempDir()
	use(t, root, "mine", func(s *Store) {
		set(s, "kept", string(make([]byte, 1000))) // so that no merge is due
		set(s, "secret key", "secret value")
	})
	use(t, root, "mine", func(s *Store) { set(s, "secret key", "") })
	use(t, root, "mine", func(s *Store) {
		if must(s.Sweep(time.Hour)) || !holds(root, "secret value") {
			t.Fatal("it was swept before its time")
		}
		s.swept = s.swept.Add(-time.Hour)
	})
	use(t, root, "mine", func(s *Store) {
		if !must(s.Sweep(time.Hour)) {
			t.Fatal("a restart put the sweep off")
		}
		done := s.sweep.done
		set(s, "meanwhile", "new")
		<-done
		if must(s.Sweep(time.Hour)); holds(root, "secret") {
			t.Error("the files still hold the deleted key or its value")
		}
		set(s, "meanwhile", "")
		set(s, "kept", "")
		must(s.Sweep(0))
		<-s.sweep.done
	})
	use(t, root, "mine", func(s *Store) {
		if set(s, "after", "all had gone"); must(s.Sweep(time.Hour)) || countKeys(s) != 1 || must(s.Get(1, []byte("kept"))) != nil {
			t.Errorf("a second sweep began, or there are %d keys", countKeys(s))
		}
	})
}

func TestOnlyAnOldUnopenedStoreIsRemoved(t *testing.T) {
	root := t.TempDir()
	use(t, root, "mine", fill)
	use(t, root, "mine", func(s *Store) { must(0, s.folder.RemoveUnused("shard-0", 0)) })
	folder := must(OpenFolder(root, nil))
	defer func() { must(0, folder.Close()) }()
	if must(0, folder.RemoveUnused("shard-0", time.Hour)); !holds(root, "kept") {
		t.Fatal("an open or recent store was removed")
	}
	if must(0, folder.RemoveUnused("shard-0", 0)); holds(root, "kept") {
		t.Error("it is still there")
	}
}
