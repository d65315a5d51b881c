// Package layering holds the import rules.
package layering

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

const module = "github.com/ordertally/ordertally/"

// list runs `go list`, and gives the module's own packages their short names.
func list(t *testing.T, args ...string) string {
	t.Helper()
	command := exec.Command("go", append([]string{"list"}, args...)...)
	command.Dir = checkout.Path(t, ".")
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return strings.ReplaceAll(string(out), module, "./")
}

// layers lists every package of the product, from the top. One may import only those on later lines.
var layers = [][]string{
	{"cmd/aggregator", "cmd/ingest", "cmd/ordertally"},
	{"pkg/stream"}, // nothing under internal/ may import it
	{"internal/cli/aggregating", "internal/cli/reading", "internal/cli/report"},
	{"internal/cli", "internal/cli/table"},
	{"internal/dev/broker", "internal/dev/demo", "internal/results/postgres"},
	{"internal/http/ingest", "internal/http/load", "internal/http/query"},
	{"internal/http/page", "internal/http/server"},
	{"internal/aggregator"},
	{"internal/ops/expiry", "internal/ops/inspect", "internal/ops/reset", "internal/ops/tallies", "internal/ops/upgrade", "internal/ops/verify"},
	{"internal/ops/backup", "internal/ops/orders", "internal/results/files", "internal/files/ingest"},
	{"internal/migrate", "internal/ops/status", "internal/ops/stored", "internal/files/repair"},
	{"internal/ops/deadletters", "internal/results/view", "internal/files/records", "internal/publish"},
	{"internal/results/rank", "internal/files/mapping", "internal/source/guess"},
	{"internal/source", "internal/files/shape"},
	{"internal/changelog", "internal/cell", "internal/files/rows", "internal/source/plain"},
	{"internal/follow", "internal/inmemory", "internal/pipeline"},
	{"internal/tally"},
	{"pkg/order", "internal/field", "internal/lifecycle"},
	{"internal/kafka", "internal/spill", "internal/store"},
	{"examples/shops", "internal/datetime", "internal/failpoint", "internal/jsonscan", "internal/keysort", "internal/money", "internal/murmur2", "internal/wire"},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) })
}

func TestImportsPointDown(t *testing.T) {
	for line := range strings.Lines(list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/...", "./internal/...", "./pkg/...")) {
		names := strings.Fields(line)
		pkg := strings.TrimPrefix(names[0], "./")
		if strings.HasPrefix(pkg, "internal/testkit") {
			continue
		}
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range names[1:] {
			if name, own := strings.CutPrefix(imported, "./"); own && layerOf(name) <= layerOf(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, name)
			}
			terminal := strings.HasSuffix(imported, "/kong") || strings.Contains(imported, "progressbar") || strings.Contains(imported, "/huh") || strings.HasSuffix(imported, "x/term")
			if terminal && layerOf(pkg) > layerOf("internal/cli") {
				t.Errorf("%s imports %s, but is below the command line", pkg, imported)
			}
		}
	}
}

func TestPackagesLinkOnlyWhatTheyShould(t *testing.T) {
	for pkg, banned := range map[string][]string{
		"cmd/ingest":     {"kfake", "pkg/kgo", "testkit", "internal/aggregator"},
		"cmd/aggregator": {"kfake", "pkg/kgo", "testkit"},
		"cmd/ordertally": {"testkit"},
		"pkg/stream":     {"kfake", "pkg/kgo", "internal/store"},
		"internal/tally": {"kafka", "franz-go", "crypto/tls", "internal/store"},
		"internal/store": {"kafka", "franz-go", "pkg/order"},
		"internal/kafka": {"pkg/order"},
	} {
		for _, dependency := range strings.Fields(list(t, "-deps", "./"+pkg)) {
			if slices.ContainsFunc(banned, func(part string) bool { return strings.Contains(dependency, part) }) {
				t.Errorf("%s links %s", pkg, dependency)
			}
		}
	}
}

func TestOnlyTheCommandLineDeclaresFlagsOrPrints(t *testing.T) {
	sign := regexp.MustCompile("`.*help:\"|os\\.Std(out|err)|fmt\\.Print")
	for _, pkg := range slices.Concat(layers[layerOf("internal/cli")+1:]...) {
		files, _ := filepath.Glob(checkout.Path(t, pkg+"/*.go"))
		for _, file := range files {
			if text, err := os.ReadFile(file); err != nil || sign.Match(text) && !strings.HasSuffix(file, "_test.go") {
				t.Errorf("%s has %q (%v)", file, sign.Find(text), err)
			}
		}
	}
}
