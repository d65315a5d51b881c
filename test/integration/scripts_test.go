package integration

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
)

// TestScripts runs the command line scenarios. Each script finds a broker and a
// prefix of its own in ORDERTALLY_BROKERS and ORDERTALLY_PREFIX, and the sample files in $SAMPLES.
func TestScripts(t *testing.T) {
	t.Parallel()
	bin, broker, samples := binaries.Dir(t), testbroker.Addr(t), checkout.Path(t, "samples")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, binaries.Env(env.Getenv("TMPDIR"))...)
			env.Vars = append(env.Vars,
				"PATH="+bin+string(os.PathListSeparator)+env.Getenv("PATH"),
				"ORDERTALLY_BROKERS="+broker,
				"ORDERTALLY_PREFIX="+testbroker.Prefix(),
				"SAMPLES="+samples,
			)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": scriptStatus, "aligned": scriptAligned, "replace": scriptReplace},
	})
}

// scriptReplace is "replace file old new".
func scriptReplace(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: replace file old new")
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(ts.ReadFile(args[0]), args[1], args[2])), 0o600))
}

// scriptStatus is "status N command args...": exec, with an exact exit status.
func scriptStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N command args...")
	}
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("%s: exit status %d, want %s", strings.Join(args[1:], " "), got, args[0])
	}
}

// scriptAligned is "aligned word...": the lines of standard output with these words end in the same column.
func scriptAligned(ts *testscript.TestScript, negated bool, words []string) {
	if negated || len(words) < 2 {
		ts.Fatalf("usage: aligned word word...")
	}
	var widths []int
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		if !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }) {
			continue
		}
		width := 0
		for _, r := range line {
			width++
			if unicode.Is(unicode.Han, r) {
				width++
			}
		}
		widths = append(widths, width)
	}
	if len(widths) != len(words) || slices.Min(widths) != slices.Max(widths) {
		ts.Fatalf("the lines with %q are %v cells wide", words, widths)
	}
}
