package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

const module = "github.com/ordertally/ordertally/"

func TestReleasedIngestFeedsANewPipeline(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, 21)
	p.catchUp(current)
	p.expectFormat(2)

	// A file cannot hold tombstones.
	g := workload.New(workload.Config{Seed: workload.Seed(t, 22), IDs: 300, AnyOrder: true})
	var orders, items []byte
	for _, r := range g.Orders(1000) {
		orders = fmt.Appendf(orders, "%s\n", workload.OrderJSON(r))
		p.oracle.AddOrders(r)
	}
	for _, r := range g.Items(1000) {
		items = fmt.Appendf(items, "%s\n", workload.ItemJSON(r))
		p.oracle.AddItems(r)
	}
	p.writeFile("orders.jsonl", orders)
	p.writeFile("items.jsonl", items)
	p.start(released, "ingest", "orders.jsonl", "items.jsonl").Expect(exitDone)
	p.catchUp(current)
}

func TestReleasedExamplesWorkWithANewPipeline(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, 23)
	p.catchUp(current)
	p.expectFormat(2)

	p.start(released, "producer").Expect(exitDone)
	p.oracle.AddOrders(oracle.Order{ID: "go-1", Total: "248.6", Address: "上海"})
	p.oracle.AddItems(oracle.Item{OrderID: "go-1", GoodsID: "kettle", Cost: "222.8"})
	p.catchUp(current)
	if got, want := p.start(released, "consumer").Expect(exitDone).Stdout(), "上海\t248.6\t1\n"; got != want {
		t.Errorf("the consumer printed %q, want %q", got, want)
	}
}

func TestReleasedExamplesCompileAgainstTodaysPackages(t *testing.T) {
	t.Parallel()
	source := binaries.Format1.Source(t)
	current(t) // tells the test cache that the outcome depends on pkg/
	for _, example := range []string{"producer", "consumer"} {
		// A file that is named outright takes its imports from the working folder's module.
		run(t, checkout.Path(t, "."), "go", "build", "-o", os.DevNull, filepath.Join(source, "examples/go", example, "main.go"))
	}
}

func TestPublicAPIHasNoBreak(t *testing.T) {
	t.Parallel()
	source, root := binaries.Format1.Source(t), checkout.Path(t, ".")
	current(t) // tells the test cache that the outcome depends on pkg/
	apidiff := strings.TrimSpace(run(t, root, "go", "tool", "-n", "apidiff"))
	for _, pkg := range []string{"pkg/order", "pkg/stream"} {
		api := filepath.Join(t.TempDir(), "api")
		run(t, source, apidiff, "-w", api, module+pkg)
		// apidiff exits with 0 whatever it finds.
		if breaks := run(t, root, apidiff, "-incompatible", api, module+pkg); breaks != "" {
			t.Errorf("%s would break released programs:\n%s", pkg, breaks)
		}
	}
}

// run returns a tool's standard output. It has no time limit, since the tool may have much to compile.
func run(t *testing.T, dir, tool string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(tool, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}
