package upgrade

import (
	"net"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

func TestAReleasedBackupOpens(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T) *pipeline{
		"format 1": func(t *testing.T) *pipeline { return releasedPipeline(t, first) },
		"format 2": func(t *testing.T) *pipeline { return releasedPipeline(t, second) },
		"rows":     rowsPipeline,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := create(t)
			p.start(second, "aggregator", "backup", "shop.backup").Expect(exitDone)
			p.expireInput()
			p.upgrade()
			p.feed(1500)
			p.catchUp()
			p.verify("--from", "shop.backup")

			p.start(current, "aggregator", "reset", "--yes", "--from", "shop.backup", "--partitions", "2").Expect(exitDone)
			p.catchUp()
			p.verify("--from", "shop.backup")
		})
	}
}

// Format 1 stored no currencies. This is the changelog's way to give its orders one, and it needs none of the input.
func TestABackupGivesEarlyOrdersTheirCurrency(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, first)
	p.workload.Days = false
	p.feed(1500)
	p.run(first)
	p.expireInput()
	p.upgrade()
	p.catchUp()
	p.start(current, "aggregator", "backup", "shop.backup").Expect(exitDone)
	p.start(current, "aggregator", "reset", "--yes", "--from", "shop.backup", "--currency", "EUR").Expect(exitDone)
	p.oracle.Currency = "EUR"
	p.catchUp()
}

func TestAReleasedDataFolderIsUpgradedByServe(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release build) {
		for _, end := range []string{"stop", "kill"} {
			t.Run("after a "+end, func(t *testing.T) {
				t.Parallel()
				addr, err := loopback.Free()
				if err != nil {
					t.Fatal(err)
				}
				p := pipelineAt(t, addr, release)
				p.plain = true // after a kill, all the input is read again
				older := p.serveMore(release, addr)
				p.start(release, "aggregator", "verify").Expect(exitDone) // it waits until the input is tallied
				if end == "kill" {
					older.Crash()
				} else {
					older.Terminate().Expect(exitDone)
				}

				p.format = newestFormat
				newer := p.serveMore(current, addr)
				p.await("the result topics", newer, p.diffTopics)
				p.verify()
				newer.Terminate().Expect(exitDone)
			})
		}
	})
}

// serveMore starts serve on the folder data, and sends it more input.
func (p *pipeline) serveMore(b build, addr string) *binaries.Command {
	p.t.Helper()
	serve := p.start(b, "ordertally", "serve", "--listen", addr, "--http", "127.0.0.1:0", "--data", "data", "--out", "out")
	p.await("the broker to listen", serve, func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	p.await("the aggregator to join", serve, func() error { return p.diffMembers(1) })
	p.producer = p.Producer(witness.CRC32())
	p.feed(1500)
	return serve
}
