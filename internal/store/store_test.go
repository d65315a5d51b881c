package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// use opens the folder's one store for an owner, and closes both afterwards.
func use(t *testing.T, root, owner string, visit func(*Store)) {
	t.Helper()
	folder := smallFolder(root)
	s := must(folder.Open("shard-0", owner))
	visit(s)
	if err := s.Close(); err != nil && !Corrupt(err) {
		t.Fatal(err)
	}
	if err := folder.Close(); err != nil {
		t.Fatal(err)
	}
}

func fill(s *Store) {
	batch := s.NewBatch()
	batch.Set(1, []byte("a"), []byte("kept"))
	batch.Set(2, []byte("a"), []byte("deleted"))
	batch.Set(2, []byte("a"), nil)
	must(0, batch.Commit(Meta{Offsets: map[string]map[int32]int64{"t": {0: 7}}}))
}

func TestAStoreOpensWholeOrEmpty(t *testing.T) {
	for name, c := range map[string]struct {
		owner  string
		damage string // a pattern of files to overwrite
		whole  bool
	}{
		"its own":          {owner: "mine", whole: true},
		"another's":        {owner: "other"},
		"damaged run":      {owner: "mine", damage: "*.run"},
		"damaged manifest": {owner: "mine", damage: "manifest"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			use(t, root, "mine", fill)
			if c.damage != "" {
				paths := must(filepath.Glob(filepath.Join(root, "member-0", "shard-0", c.damage)))
				if len(paths) == 0 {
					t.Fatal("nothing to damage")
				}
				for _, path := range paths {
					must(0, os.WriteFile(path, []byte(strings.Repeat("x", int(must(os.Stat(path)).Size()))), 0o600))
				}
			}
			use(t, root, c.owner, func(s *Store) {
				keys, offset := countKeys(s), s.Meta().Offsets["t"][0]
				if whole, empty := keys == 1 && offset == 7, keys == 0 && offset == 0; whole != c.whole || empty == c.whole {
					t.Errorf("%+v keys at offset %d", keys, offset)
				}
			})
		})
	}
}

func TestProcessesShareAStateFolder(t *testing.T) {
	root := t.TempDir()
	use(t, root, "mine", func(first *Store) {
		use(t, root, "mine", func(second *Store) {
			if first.path == second.path {
				t.Errorf("both hold %s", first.path)
			}
		})
	})
}

func TestANewerFolderIsRefusedAndKept(t *testing.T) {
	root := t.TempDir()
	use(t, root, "mine", fill)
	marker := filepath.Join(root, "member-0", "format-2")
	must(0, os.WriteFile(marker, nil, 0o600))
	if _, err := OpenFolder(root, nil); err == nil || !strings.Contains(err.Error(), "newer ordertally") {
		t.Fatalf("got %v", err)
	}
	must(0, os.Remove(marker))
	use(t, root, "mine", func(s *Store) {
		if s.Meta().Offsets["t"][0] != 7 {
			t.Error("the refusal lost the store")
		}
	})
}

func countKeys(s *Store) (n int) {
	must(0, s.Walk(func(byte, []byte, []byte) { n++ }))
	return n
}
