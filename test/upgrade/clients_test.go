package upgrade

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

func TestReleasedIngestFeedsANewPipeline(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		p := newPipeline(t, current)
		p.catchUp()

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
		p.start(release, "ingest", "orders.jsonl", "items.jsonl").Expect(exitDone)
		p.catchUp()
	})
}

// The follower goes on from its offsets through the upgrade, since the result topics stay the same ones.
func TestReleasedExamplesWorkThroughAnUpgrade(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		p := newPipeline(t, release)
		p.workload.Days, p.oracle.Currency = false, "EUR" // the upgrade then adds the currency to every result
		p.feed(100)
		p.run(release, "--currency", "EUR")
		follower := p.start(release, "consumer", "--follow")
		awaitTotals := func() {
			t.Helper()
			p.await("the follower", follower, func() error { return p.diffPrinted(follower.Stdout()) })
		}
		awaitTotals()

		p.upgrade()
		p.feed(100)
		p.start(release, "producer").Expect(exitDone)
		p.oracle.AddOrders(oracle.Order{ID: "go-1", Total: "248.6", Address: "上海"})
		p.oracle.AddItems(oracle.Item{OrderID: "go-1", GoodsID: "kettle", Cost: "222.8"})
		p.catchUp()
		awaitTotals()
		p.must(p.diffPrinted(p.start(release, "consumer").Expect(exitDone).Stdout()))
	})
}

func TestAReleasedConsumerStopsWhereCurrenciesAreMixed(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		p := newPipeline(t, current)
		p.Producer().Send(p.prefix+".orders", []witness.Message{
			{Key: []byte("1"), Value: []byte(`{"orderId":"1","total":1,"address":"mixed","currency":"EUR"}`)},
			{Key: []byte("2"), Value: []byte(`{"orderId":"2","total":20,"address":"mixed","currency":"JPY"}`)},
		})
		p.run(current)
		p.expectContains(p.start(release, "consumer").Expect(exitFailed).Stderr(), "total is missing")
	})
}

// diffPrinted compares the last line that the example consumer has printed for each address with the oracle.
func (p *pipeline) diffPrinted(output string) error {
	last := map[string]string{}
	for line := range strings.Lines(output) {
		address, figures, _ := strings.Cut(line, "\t")
		last[address] = figures
	}
	for address, total := range p.oracle.Results().Totals {
		if want := fmt.Sprintf("%s\t%d\n", total.Total, total.Orders); last[address] != want {
			return fmt.Errorf("the consumer printed %q for %q, want %q", last[address], address, want)
		}
	}
	return nil
}

func TestReleasedExamplesCompileAgainstTodaysPackages(t *testing.T) {
	t.Parallel()
	current.dir(t) // tells the test cache that the outcome depends on pkg/
	for _, release := range []binaries.Release{binaries.Format1, binaries.Format2} {
		for _, pattern := range []string{"examples/go/producer/main.go", "examples/go/consumer/main.go", "pkg/order/example*", "pkg/stream/example*"} {
			files, err := filepath.Glob(filepath.Join(release.Source(t), pattern))
			if err != nil || len(files) == 0 {
				t.Fatalf("release %s has no %s: %v", release, pattern, err)
			}
			// Files that are named outright take their imports from the working folder's module. Vet checks their types.
			cmd := exec.Command("go", append([]string{"vet"}, files...)...)
			cmd.Dir = checkout.Path(t, ".")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s of release %s: %v\n%s", pattern, release, err, out)
			}
		}
	}
}
