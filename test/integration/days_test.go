package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

func TestServeReadsFilesInTheZoneOfItsData(t *testing.T) {
	t.Parallel()
	sh := binaries.NewShell(t)
	// An updated time with no zone cannot be read at all until the zone is known.
	writeFile(t, filepath.Join(sh.Dir, "a.csv"), "order,total,address,created at,updated at\n1,1,x,2024-03-01 23:30,2024-03-02 08:00\n")
	writeFile(t, filepath.Join(sh.Dir, "b.csv"), "order,total,address,created at\n2,10,x,2024-03-01 23:30\n")
	run := func(says, row string, args ...string) {
		t.Helper()
		s := serveData(t, sh, "", append(args, "--out", "out")...)
		s.awaitOutput(says)
		poll.Until(t, "the daily totals", func() error {
			s.MustBeRunning()
			if got, _ := os.ReadFile(filepath.Join(sh.Dir, "out", "daily-totals.csv")); !strings.HasSuffix(string(got), "refund\n"+row+"\n") {
				return fmt.Errorf("got %q, want %s", got, row)
			}
			return nil
		})
		s.Terminate().Expect(exitDone)
	}
	run("1 published", "2024-03-01,,x,1,1,0,0", "--daily", "Asia/Shanghai", "a.csv")
	run("a.csv: skipped", "2024-03-01,,x,1,1,0,0", "a.csv")
	run("1 published", "2024-03-01,,x,11,2,0,0", "--daily-if-new", "UTC", "b.csv")

	refused := sh.Start("ordertally", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--partitions", "1", "--data", "no-days", "a.csv")
	expectContains(t, "the refusal", refused.Expect(exitFailed).Stderr(), "has no time zone", "--timezone")
}

func TestACurrencyIsInUseUntilItsLastOrderGoes(t *testing.T) {
	t.Parallel()
	s := serveData(t, binaries.NewShell(t), "")
	send := func(order, wantMetrics string) {
		t.Helper()
		if _, err := s.call("POST", "/v1/orders", order); err != nil {
			t.Fatal(err)
		}
		poll.Until(t, "the currencies in use", func() error {
			s.MustBeRunning()
			metrics, _ := s.call("GET", "/metrics", "")
			got := ""
			for line := range strings.Lines(metrics) {
				if rest, ok := strings.CutPrefix(line, "ordertally_currency_in_use{currency="); ok {
					got += strings.TrimSpace(rest) + ";"
				}
			}
			status, err := s.call("GET", "/v1/status", "")
			if got != wantMetrics || !strings.Contains(status, `"warning":""`) {
				return fmt.Errorf("the metric is %s, and the status %s", got, status)
			}
			return err
		})
	}
	const usd, both = `"USD"} 1;`, `"JPY"} 1;"USD"} 1;`
	send(`{"orderId":"1","total":"1","address":"x","currency":"USD"}`, usd)
	send(`{"orderId":"2","total":"1","address":"x","currency":"JPY"}`, both)
	send(`{"orderId":"2","total":"1","address":"x","currency":"USD"}`, usd)
	send(`{"orderId":"3","total":"1","address":"x","currency":"JPY"}`, both)
	send(`{"orderId":"3","deleted":true}`, usd)
	s.Terminate().Expect(exitDone)
}
