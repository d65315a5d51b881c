package manual

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

var update = flag.Bool("update", false, "write docs/reference/flags.md again")

func TestFlagsPageIsCurrent(t *testing.T) {
	var commands []command
	for _, program := range []string{"ordertally", "ingest", "aggregator"} {
		var own []command
		model := binaries.NewShell(t).Start(program, "--flag-model").Expect(0).Stdout()
		if err := json.Unmarshal([]byte(model), &own); err != nil {
			t.Fatal(err)
		}
		for _, c := range own {
			c.program = program
			commands = append(commands, c)
		}
	}
	path, want := checkout.Path(t, "docs/reference/flags.md"), flagsPage(commands)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("docs/reference/flags.md is out of date: run `go test ./test/manual -run Flags -update` (read error: %v)", err)
	}
}
