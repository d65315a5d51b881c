package upgrade

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

var nothingReplayed = regexp.MustCompile(`msg=restored .*\brecords=0\b`)

// expectStateReused checks that an aggregator took every shard and the view as it found them on disk.
func (p *pipeline) expectStateReused(c *binaries.Command) {
	p.t.Helper()
	if n := len(nothingReplayed.FindAllString(c.Stderr(), -1)); n < shards || strings.Contains(c.Stderr(), "rebuilding") {
		p.t.Errorf("the state folder was not reused whole: %d of %d shards replayed nothing", n, shards)
	}
}

func TestReleasedStateAndOutFoldersOpenWhole(t *testing.T) {
	t.Parallel()
	p := releasedPipeline(t, 1)
	p.feed(2000)
	p.expectStateReused(p.catchUp(current))
	p.expectFormat(1)
}

func TestReleasedTopicsRestoreAnEmptyStateFolder(t *testing.T) {
	t.Parallel()
	p := releasedPipeline(t, 2)
	p.Dir = t.TempDir()
	p.feed(2000)
	p.catchUp(current)
}

func TestReleasedDataFolderOpensWhole(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*binaries.Command){
		"after a stop": func(c *binaries.Command) { stop(c) },
		"after a kill": (*binaries.Command).Crash,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr, err := loopback.Free()
			if err != nil {
				t.Fatal(err)
			}
			p := pipelineAt(t, addr, 3)
			serveMore := func(b build) *binaries.Command {
				serve := p.start(b, "ordertally", "serve", "--listen", addr, "--http", "127.0.0.1:0", "--data", "data", "--out", "out")
				running := []*binaries.Command{serve}
				p.await("the broker to listen", running, func() error {
					conn, err := net.Dial("tcp", addr)
					if err != nil {
						return err
					}
					return conn.Close()
				})
				p.await("the aggregator to join", running, func() error { return p.diffMembers(1) })
				p.producer = p.Producer(witness.CRC32())
				p.feed(2000)
				p.await("the files", running, p.diffFiles)
				p.await("the result topics", running, p.diffTopics)
				return serve
			}
			end(serveMore(released))
			stop(serveMore(current))
		})
	}
}
