package integration

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

var printedAddress = regexp.MustCompile(`(127\.0\.0\.1:[1-9]\d*)\D`)

func startEmbeddedBroker(t *testing.T, sh *binaries.Shell) (broker *binaries.Command, addr string) {
	t.Helper()
	broker = sh.Start("ordertally", "broker", "--listen", "127.0.0.1:0", "--data", "data")
	poll.Until(t, "the broker's address", func() error {
		broker.MustBeRunning()
		match := printedAddress.FindStringSubmatch(broker.Stdout())
		if match == nil {
			return errors.New("none is printed")
		}
		addr = match[1]
		return nil
	})
	return broker, addr
}

func TestEmbeddedBrokerKeepsItsDataOverARestart(t *testing.T) {
	t.Parallel()
	sh := binaries.NewShell(t)
	broker, addr := startEmbeddedBroker(t, sh)
	p := pipelineAt(t, addr)
	p.createInputs(3)
	g := workload.New(workload.Config{Seed: workload.Seed(t, 61), IDs: 500})
	p.feed(p.Producer(), g, 500)
	p.catchUp().Expect(exitDone)
	broker.Terminate().Expect(exitDone)

	_, p.broker = startEmbeddedBroker(t, sh)
	p.Witness = witness.New(t, p.broker)
	p.feed(p.Producer(), g, 500)
	p.catchUp().Expect(exitDone)
	p.expectResults()
}

func TestServeCarriesOnAfterAStopAndAfterAKill(t *testing.T) {
	t.Parallel()
	addr, err := loopback.Free()
	if err != nil {
		t.Fatal(err)
	}
	p := pipelineAt(t, addr)
	p.prefix, p.orders, p.items = "ordertally", "ordertally.orders", "ordertally.items"
	g := workload.New(workload.Config{Seed: workload.Seed(t, 62), IDs: 500})

	serveMore := func() *binaries.Command {
		serve := p.Start("ordertally", "serve", "--listen", addr, "--http", "127.0.0.1:0", "--data", "data", "--out", "out")
		running := []*binaries.Command{serve}
		p.await("the broker to listen", running, func() error {
			conn, err := net.Dial("tcp", addr)
			if err != nil {
				return err
			}
			return conn.Close()
		})
		p.awaitMembers(serve)
		p.feed(p.Producer(), g, 500)
		want := p.oracle.Results()
		p.await("the files", running, func() error { return diffFiles(p.path("out"), "csv", want) })
		p.expectResults()
		return serve
	}
	serveMore().Terminate().Expect(exitDone)
	serveMore().Crash()
	serveMore().Terminate().Expect(exitDone)
}

func TestInterruptedRunLeavesTheLastFilesAlone(t *testing.T) {
	t.Parallel()
	sh := binaries.NewShell(t)
	totals, pipe := filepath.Join(sh.Dir, "out", "address-totals.csv"), filepath.Join(sh.Dir, "pipe")
	sh.Start("ordertally", "run", "--out", "out", checkout.Path(t, "samples/orders.csv")).Expect(exitDone)
	before := readFile(t, totals)

	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	run := sh.Start("ordertally", "run", "--out", "out", "pipe")
	input, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	// This is more than all buffers hold, so the write returns only once orders are being published.
	orders := strings.Repeat(`{"orderId":"1","total":"5","address":"a"}`+"\n", 50_000)
	_ = input.SetWriteDeadline(time.Now().Add(poll.Patience)) // not every system has deadlines on pipes
	if _, err := input.WriteString(orders); err != nil {
		t.Fatal(err)
	}
	run.Terminate().Expect(exitFailed)
	if after := readFile(t, totals); input.Close() != nil || after != before {
		t.Errorf("the totals became\n%s", after)
	}
}
