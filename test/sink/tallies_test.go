package sink

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/poll"
)

func TestLiveTablesAndFilesFollowTheTalliesWithNoRestart(t *testing.T) {
	p := newPipeline(t, database(t))
	p.tally()
	p.send(`{"orderId":"1","address":"Oslo","total":"5","labels":{"shop":"a"},"amounts":{"tax":"1"}}`)
	p.tally()
	sink := p.sink(p.db.URL())
	sink.await("/readyz", "200")
	declare := func(text string) {
		must(t, os.WriteFile(filepath.Join(p.Dir, "tallies.yaml"), []byte(text), 0o600))
		p.Start("aggregator", "tallies", "tallies.yaml", "--yes").Expect(exitDone)
	}
	await := func(name, want string) {
		t.Helper()
		poll.Until(t, "the table and the file of "+name, func() error {
			sink.MustBeRunning()
			file, _ := os.ReadFile(filepath.Join(p.Dir, "out", name+".csv")) // a missing one has no rows
			_, inFile, _ := strings.Cut(string(file), "\n")
			if table := p.rows(name); !reflect.DeepEqual(table, parseCSV(t, want)) || inFile != want {
				return fmt.Errorf("the table holds %q, and the file %q", table, file)
			}
			return nil
		})
	}

	// With no aggregator, the tally stays partial.
	declare("shops: {by: [shop], sum: [total]}")
	p.Start("aggregator", "export", "--out", "out").Expect(exitDone)
	if strings.Contains(p.file("out/manifest.json"), "shops") {
		t.Error("a partial tally has a file")
	}
	p.sinkOnce("--postgres-schema", "once").Expect(exitDone)
	expectEqual(t, "the schema", p.sql("select to_regclass('once.shops') is null"), "t")
	p.tally("--out", "out")
	await("shops", "a,,1,5\n")

	aggregator := p.listen("--out", "out")
	aggregator.await("/readyz", "200")
	declare("shops: {by: [address, shop], sum: [tax]}")
	await("shops", "Oslo,a,,1,1\n")
	declare("places: {by: [address]}")
	await("places", "Oslo,,1\n")
	await("shops", "")
	expectEqual(t, "the schema", p.sql("select to_regclass('shops') is null"), "t")
	p.Start("aggregator", "verify", "--out", "out").Expect(exitDone)
}
