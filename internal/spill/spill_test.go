package spill

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func quiet(_, _ int64) {}

func TestGroupsEqualAMapOfLists(t *testing.T) {
	for _, runBytes := range []int{1, 300, 1 << 20} {
		s := Sorter{runBytes: runBytes}
		defer s.Close()
		random, want := rand.New(rand.NewPCG(1, 2)), map[string][]string{}
		for i := range 2000 {
			key, value := strings.Repeat("\x00", random.IntN(3))+strings.Repeat("k", random.IntN(40)), strings.Repeat(fmt.Sprint(i), random.IntN(3))
			s.Add(key, []byte(value))
			want[key] = append(want[key], value)
		}
		var keys []string
		err := s.Groups(t.Context(), quiet, func(key string, values iter.Seq[[]byte]) error {
			var got []string
			most := 1 + random.IntN(2*len(want[key]))
			for value := range values {
				if got = append(got, string(value)); len(got) == most {
					break
				}
			}
			if keys = append(keys, key); !slices.Equal(got, want[key][:min(most, len(want[key]))]) {
				t.Errorf("%q has %q, not %q", key, got, want[key])
			}
			return nil
		})
		if err != nil || !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
			t.Errorf("got %q and %v", keys, err)
		}
	}
}

func TestAFolderThatCannotBeWrittenIsAnError(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var s Sorter
	s.Add("k", nil)
	if err := s.Groups(t.Context(), quiet, func(string, iter.Seq[[]byte]) error { return nil }); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Error(err)
	}
}
