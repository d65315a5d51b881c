package store

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// model is what a store should hold, by table and key.
type model map[string]string

func (m model) write(s *Store, random *rand.Rand, step int64) {
	batch := s.NewBatch()
	for range random.IntN(1 << random.IntN(10)) {
		table, key := byte(1+random.IntN(3)), randomKey(random)
		value := strings.Repeat(fmt.Sprint(step), random.IntN(3)*random.IntN(80))
		if batch.Set(table, []byte(key), []byte(value)); value == "" {
			delete(m, string(table)+key)
		} else {
			m[string(table)+key] = value
		}
	}
	must(0, batch.Commit(Meta{Offsets: map[string]map[int32]int64{"t": {0: step}}}))
}

func randomKey(random *rand.Rand) string {
	n := random.IntN(400)
	return strings.Repeat("k", n%3*70) + fmt.Sprint(n)
}

func content(s *Snapshot) (model, error) {
	defer s.Close()
	all, last := model{}, ""
	for _, table := range []byte{1, 2, 3} {
		if err := s.Scan(table, "", func(key, value []byte) bool {
			if next := string(table) + string(key); next > last { // one out of order goes missing
				all[next], last = string(value), next
			}
			return true
		}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// smallFolder returns a folder whose stores write files after only a few keys.
func smallFolder(root string) *Folder {
	folder := must(OpenFolder(root, slog.New(slog.DiscardHandler)))
	folder.memoryBytes = 8 << 10
	return folder
}

func TestAStoreEqualsAMapThroughMergesStopsAndCrashes(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		folder := smallFolder(t.TempDir())
		s, history := must(folder.Open("s", "me")), []model{{}}
		old, oldWant := s.Snapshot(), model{}
		for range 300 {
			want := maps.Clone(history[len(history)-1])
			want.write(s, random, int64(len(history)))
			history = append(history, want)
			switch random.IntN(30) {
			case 0:
				must(0, s.Close())
				s = must(folder.Open("s", "me"))
			case 1: // a crash goes back to some earlier commit, and says which
				s.releaseRuns()
				s = must(folder.Open("s", "me"))
				history = history[:s.Meta().Offsets["t"][0]+1]
				want = history[len(history)-1]
			case 2, 3:
				if !maps.Equal(must(content(old)), oldWant) || !maps.Equal(must(content(s.Snapshot())), want) {
					t.Fatalf("seed %d: a snapshot differs", seed)
				}
				old, oldWant = s.Snapshot(), want
			}
			for range 30 {
				table, key := byte(1+random.IntN(3)), randomKey(random)
				if got := must(s.Get(table, []byte(key))); string(got) != want[string(table)+key] {
					t.Fatalf("seed %d: %q is %q", seed, key, got)
				}
			}
			if keys := countKeys(s); keys != len(want) || len(s.runs)-s.firstWaiting() > 7*fanIn {
				t.Fatalf("seed %d: %+v keys in %d runs, want %d keys", seed, keys, len(s.runs), len(want))
			}
		}
		old.Close()
		must(0, s.Close())
		must(0, folder.Close())
	}
}

func TestCommitsAndMergesGoOnBesideALongMerge(t *testing.T) {
	use(t, t.TempDir(), "me", func(s *Store) {
		random, want := rand.New(rand.NewPCG(1, 0)), model{}
		for s.onDisk == 0 {
			want.write(s, random, 1)
		}
		long := &merging{runs: slices.Clone(s.runs[:s.onDisk]), done: make(chan struct{})}
		s.merges = append(s.merges, long)
		for range 400 {
			want.write(s, random, 1)
			for _, m := range s.merges[1:] {
				<-m.done
			}
		}
		if s.onDisk > 4*fanIn {
			t.Errorf("%d files have gathered", s.onDisk)
		}
		long.merged, long.err = mergeRuns(s.path, long.runs, true, &long.abandon)
		close(long.done)
		if want.write(s, random, 1); slices.Contains(s.merges, long) || !maps.Equal(must(content(s.Snapshot())), want) {
			t.Error("the long merge was not taken in as it should be")
		}
	})
}

func TestNoDamageIsReadAsData(t *testing.T) {
	for seed := range uint64(60) {
		root, random, want := t.TempDir(), rand.New(rand.NewPCG(seed, 0)), model{}
		use(t, root, "me", func(s *Store) {
			for step := range int64(8) {
				want.write(s, random, step+1)
			}
		})
		paths := must(filepath.Glob(filepath.Join(root, "member-0", "shard-0", "*")))
		path := paths[random.IntN(len(paths))]
		data := must(os.ReadFile(path))
		if at := random.IntN(len(data)); seed%4 == 0 {
			data = slices.Delete(data, at, len(data))
		} else {
			data[at] ^= 1 << random.IntN(8)
		}
		must(0, os.WriteFile(path, data, 0o600))
		use(t, root, "me", func(s *Store) {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if value, err := s.Get(key[0], []byte(key[1:])); value != nil && (err != nil || string(value) != want[key]) {
					t.Fatalf("seed %d: %q has %q and %v, not %q", seed, key, value, err, want[key])
				}
			}
			got, err := content(s.Snapshot())
			if wiped := s.Meta().Offsets == nil && len(got) == 0; !wiped && !Corrupt(err) {
				t.Errorf("seed %d: damage to %s went unseen: %v", seed, filepath.Base(path), err)
			}
		})
	}
}
