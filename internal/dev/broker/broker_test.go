package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/testkit/child"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

const childData = "BROKER_TEST_DATA"

// TestMain doubles as a broker process for the tests that kill one.
func TestMain(m *testing.M) {
	if dir := os.Getenv(childData); dir != "" {
		b, err := Start(context.Background(), Options{Data: dir})
		if err != nil {
			panic(err)
		}
		fmt.Println(b.Addr())
		time.Sleep(poll.Patience)
		return
	}
	m.Run()
}

func mustStart(t *testing.T, opts Options) *Broker {
	t.Helper()
	b, err := Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, opts Options, words string) {
	t.Helper()
	b, err := Start(t.Context(), opts)
	if err == nil {
		_ = b.Close()
	}
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}

func messages(values ...string) (all []witness.Message) {
	for _, v := range values {
		all = append(all, witness.Message{Key: []byte(v), Value: []byte(v)})
	}
	return all
}

func wantValues(t *testing.T, addr, topic string, want ...string) {
	t.Helper()
	var got []string
	for _, r := range witness.New(t, addr).Read(topic) {
		got = append(got, string(r.Value))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("%s holds %q, want %q", topic, got, want)
	}
}

func noRecovery(context.Context, Endpoint) error { return errors.New("recovery after a clean stop") }

func TestCleanRestartKeepsTransactions(t *testing.T) {
	opts := Options{Data: filepath.Join(t.TempDir(), "new"), Recover: noRecovery}
	b := mustStart(t, opts)
	w := witness.New(t, b.Addr())
	w.CreateTopic("t", 2, nil)
	p := w.Producer(kgo.TransactionalID("id"))
	for i, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
		p.Begin()
		p.Send("t", messages(fmt.Sprint(i)))
		p.End(end)
	}
	must(t, b.Close())
	wantValues(t, mustStart(t, opts).Addr(), "t", "0", "2")
}

func TestEmptiedPartitionKeepsItsOffsets(t *testing.T) {
	opts := Options{Data: t.TempDir()}
	b := mustStart(t, opts)
	w := witness.New(t, b.Addr())
	w.CreateTopic("t", 1, nil)
	w.Producer().Send("t", messages("a", "b", "c"))
	client := kafka.NewClient(kafka.Options{Brokers: []string{b.Addr()}})
	defer client.Close()
	for range 2 {
		must(t, client.DeleteRecords(t.Context(), kafka.Partition{Topic: "t"}, 3))
	}
	must(t, b.Close())

	b = mustStart(t, opts)
	if ends := witness.New(t, b.Addr()).Ends("t"); ends[0] != 3 {
		t.Fatalf("the partition ends at %d after a restart, want 3", ends[0])
	}
	wantValues(t, b.Addr(), "t", "c")
}

func TestKill(t *testing.T) {
	dir := t.TempDir()
	var want []string
	// The second kill finds a snapshot from the clean stop in between, older than the segments.
	for round := range 2 {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(child.Environ(), childData+"="+dir)
		process, err := child.Start(cmd)
		must(t, err)
		defer process.Kill()
		poll.Until(t, "the address", func() error {
			if !strings.HasSuffix(process.Stdout(), "\n") {
				return errors.New(process.Report())
			}
			return nil
		})
		wantRefusal(t, Options{Data: dir}, "in use by another broker")
		w := witness.New(t, strings.TrimSpace(process.Stdout()))
		if round == 0 {
			w.CreateTopic("input", 3, nil)
		}
		w.CreateTopic(fmt.Sprint("empty", round), 5, nil)
		for i := range 500 {
			want = append(want, fmt.Sprintf("%d-%03d", round, i))
		}
		w.Producer().Send("input", messages(want[500*round:]...))
		process.Kill()

		// Neither a start without Recover nor a failed Recover may clear the mark.
		must(t, mustStart(t, Options{Data: dir}).Close())
		wantRefusal(t, Options{Data: dir, Recover: func(context.Context, Endpoint) error { return errors.New("no luck") }}, "no luck")

		public, err := loopback.Free()
		must(t, err)
		derived := fmt.Sprint("derived", round)
		b := mustStart(t, Options{Data: dir, Listen: public, Recover: func(_ context.Context, e Endpoint) error {
			addr := e.Addr()
			l, err := net.Listen("tcp", public)
			if err != nil {
				return fmt.Errorf("the public port is open during recovery: %w", err)
			}
			wantValues(t, addr, "input", want...)
			witness.New(t, addr).CreateTopic(derived, 1, nil)
			witness.New(t, addr).Producer().Send(derived, messages("rebuilt"))
			return l.Close()
		}})
		wantValues(t, public, "input", want...)
		wantValues(t, public, derived, "rebuilt")
		if ends := witness.New(t, public).Ends(fmt.Sprint("empty", round)); len(ends) != 5 {
			t.Fatalf("the empty topic has %d partitions, want 5", len(ends))
		}
		must(t, b.Close())
		must(t, mustStart(t, Options{Data: dir, Recover: noRecovery}).Close())
	}
}

func TestFailedSaveIsAnUncleanStop(t *testing.T) {
	dir := t.TempDir()
	b, err := Start(t.Context(), Options{Data: dir})
	must(t, err)
	obstacle := filepath.Join(dir, logsName, "topics.json.tmp")
	must(t, os.Mkdir(obstacle, 0o777))
	if err := b.Close(); err == nil {
		t.Fatal("a failed save went unreported")
	}
	must(t, os.Remove(obstacle))
	wantRefusal(t, Options{Data: dir, Recover: noRecovery}, "after an unclean stop")
}

func TestRefusals(t *testing.T) {
	holding := func(name, content string) string {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
		return dir
	}
	foreign := holding("notes.txt", "mine")
	wantRefusal(t, Options{Data: foreign}, `it holds "notes.txt"`)
	if entries, _ := os.ReadDir(foreign); len(entries) != 1 {
		t.Errorf("a refused folder now holds %v", entries)
	}
	wantRefusal(t, Options{Data: holding(versionName, "2\n")}, "format version 2")
	wantRefusal(t, Options{Data: holding(versionName, "x")}, "does not hold a version")
	wantRefusal(t, Options{Data: t.TempDir(), Temporary: true}, "cannot be temporary")
	wantRefusal(t, Options{Listen: "9092"}, `"9092"`)
	for _, wildcard := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := resolve(wildcard); err == nil || !strings.Contains(err.Error(), "wildcard") {
			t.Errorf("%s: got %v", wildcard, err)
		}
	}

	dir, busy := t.TempDir(), loopback.Silent(t)
	wantRefusal(t, Options{Data: dir, Listen: busy}, busy+": bind: address already in use: stop the program")
	mustStart(t, Options{Data: dir, Recover: noRecovery})
}

func TestTemporaryLeavesNothing(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	b := mustStart(t, Options{Temporary: true})
	w := witness.New(t, b.Addr())
	w.CreateTopic("t", 12, nil)
	w.Producer().Send("t", messages("a"))
	wantValues(t, b.Addr(), "t", "a")
	if segments, _ := filepath.Glob(filepath.Join(temp, "*/*/*/*/*.dat")); len(segments) != 1 {
		t.Errorf("the segments on disk are %q, want one", segments)
	}
	must(t, b.Close())
	if entries, _ := os.ReadDir(temp); len(entries) != 0 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestOtherProtocolsAreDropped(t *testing.T) {
	b := mustStart(t, Options{})
	for _, request := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x0a\x7f\x00\x00\x00\x00\x00\x00\x01\xff\xff"} {
		conn, err := net.Dial("tcp", b.Addr())
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(poll.Patience)))
		_, err = io.WriteString(conn, request)
		must(t, err)
		if reply, err := io.ReadAll(conn); len(reply) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q got %q, %v", request, reply, err)
		}
		must(t, conn.Close())
	}
	witness.New(t, b.Addr()).CreateTopic("still-up", 1, nil)
}
