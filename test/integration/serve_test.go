package integration

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

var pageAddress = regexp.MustCompile(`Page: http://(\S+)\n`)

// served is a running `ordertally serve --data`.
type served struct {
	*binaries.Command
	t     *testing.T
	addr  string
	token string
}

// serveData starts one under the limit that ulimit takes as that option, if any.
func serveData(t *testing.T, sh *binaries.Shell, limit string, args ...string) served {
	t.Helper()
	script := `exec "$@"`
	if limit != "" {
		script = "ulimit " + limit + " && " + script
	}
	s := served{t: t, Command: sh.StartFrom("/bin", "sh", append([]string{
		"-c", script, "sh", filepath.Join(binaries.Dir(t), "ordertally"), "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", "data", "--partitions", "1",
	}, args...)...)}
	s.awaitOutput("Page: ")
	s.addr = pageAddress.FindStringSubmatch(s.Stdout())[1]
	return s
}

func (s served) awaitOutput(text string) {
	s.t.Helper()
	poll.Until(s.t, text, func() error {
		if s.MustBeRunning(); !strings.Contains(s.Stdout(), text) {
			return errors.New("it is not printed")
		}
		return nil
	})
}

func (s served) call(method, path, body string) (string, error) {
	request, _ := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, strings.NewReader(body))
	request.Close = true
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := (&http.Client{Timeout: poll.Patience}).Do(request)
	if err != nil {
		return "", err
	}
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), errors.Join(err, response.Body.Close())
}

func (s served) post(id, total int) error {
	_, err := s.call("POST", "/v1/orders", fmt.Sprintf(`{"orderId":"%d","total":"%d","address":"x"}`, id, total))
	return err
}

func (s served) awaitTotal(total int) {
	s.t.Helper()
	poll.Until(s.t, "the total", func() error {
		s.MustBeRunning()
		if got, err := s.call("GET", "/v1/addresses/x", ""); !strings.Contains(got, fmt.Sprintf(`"total":"%d"`, total)) {
			return fmt.Errorf("got %s (%w), want %d", got, err, total)
		}
		return nil
	})
}

func (s served) set(id, total int) {
	s.t.Helper()
	if err := s.post(id, total); err != nil {
		s.t.Fatal(err)
	}
}

func TestServeLoadsAFileOnlyOnce(t *testing.T) {
	t.Parallel()
	sh, runs := binaries.NewShell(t), 0
	write := func(name, rows string) { writeFile(t, filepath.Join(sh.Dir, name), "order,total,address\n"+rows) }
	// Each run adds a million behind whatever it has loaded, so that the total cannot be an earlier one.
	run := func(says string, total int, args ...string) served {
		t.Helper()
		s := serveData(t, sh, "", args...)
		s.awaitOutput(says)
		runs++
		s.set(0, runs*1_000_000)
		s.awaitTotal(runs*1_000_000 + total)
		return s
	}
	stop := func(s served) { s.Terminate().Expect(exitDone) }
	write("a.csv", "1,1,x\n2,10,x\n")
	write("b.csv", "2,20,x\n3,100,x\n")
	s := run("4 published", 121, "a.csv", "b.csv")
	s.set(3, 300)
	s.Crash()
	stop(run("b.csv: skipped", 321, "a.csv", "b.csv"))

	// b.csv still corrects order 2, and order 3 keeps its correction.
	write("a.csv", "1,2,x\n2,10,x\n")
	stop(run("3 published", 322, "a.csv", "b.csv"))
	write("a.csv", "1,1,x\n2,10,x\n")
	stop(run("3 published", 321, "a.csv", "b.csv"))
	if err := os.Rename(filepath.Join(sh.Dir, "b.csv"), filepath.Join(sh.Dir, "c.csv")); err != nil {
		t.Fatal(err)
	}
	stop(run("--reload", 321, "c.csv"))
	stop(run("2 published", 121, "--reload", "c.csv"))
	s = run("2 published", 241, "--id-prefix", "other-", "--retention", "1h", "c.csv")
	stop(s)
	expectContains(t, "the output", s.Stdout()+s.Stderr(), "Loading over earlier input", "--retention expires nothing")

	for content, words := range map[string]string{`{"version":2}`: "format version 2", `{"vers`: "is damaged"} {
		writeFile(t, filepath.Join(sh.Dir, "data", "loaded.json"), content)
		refused := sh.Start("ordertally", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", "data", "c.csv")
		expectContains(t, "the refusal", refused.Expect(exitFailed).Stderr(), words)
	}
}

func TestServeKeepsItsTalliesOverStarts(t *testing.T) {
	t.Parallel()
	sh := binaries.NewShell(t)
	writeFile(t, filepath.Join(sh.Dir, "a.csv"), "order,total,address,Channel,Payment,created\n1,3,x,web,card,2024-01-31 23:30\n2,4,x,web,cash,2024-01-05\n")
	writeFile(t, filepath.Join(sh.Dir, "tallies.yaml"), "paying: {by: [payment], sum: [total]}\n")
	run := func(says, result, want string, args ...string) {
		t.Helper()
		s := serveData(t, sh, "", append(args, "--label", "payment=Payment", "--tallies", "tallies.yaml")...)
		s.awaitOutput(says)
		poll.Until(t, want, func() error {
			s.MustBeRunning()
			if got, err := s.call("GET", "/v1/downloads/"+result+".csv", ""); !strings.Contains(got, want) {
				return fmt.Errorf("got %s (%w)", got, err)
			}
			return nil
		})
		s.Terminate().Expect(exitDone)
	}
	run("2 published", "by", "web,,2,7", "--daily", "America/New_York", "--by", "Channel", "a.csv")
	run("a.csv: skipped", "paying", "cash,,1,4", "--by", "Channel", "a.csv")
	run("Page:", "by", "web,,2,7", "--by", "Channel")
	// Another --by replaces the tally, and its months are those of the pipeline's zone.
	run("2 published", "by", "2024-01,,2,7", "--by", "month", "a.csv")
}

func TestServeStopsWhenItsBrokerCannotWrite(t *testing.T) {
	t.Parallel()
	sh := binaries.NewShell(t)
	s, sent := serveData(t, sh, "-f 128"), 0 // no file may pass 64 KiB
	for s.post(sent, 1) == nil {
		if sent++; sent > 10_000 {
			t.Fatal("every order is acknowledged")
		}
	}
	expectContains(t, "the error", s.Expect(exitFailed).Stderr(), "the embedded broker failed", "file too large")

	s = serveData(t, sh, "")
	s.set(sent, 1) // it may or may not have been written
	s.awaitTotal(sent + 1)
	expectContains(t, "the log", s.Terminate().Expect(exitDone).Stderr(), "rebuilding the results")
}

func TestMoreIdleConnectionsThanFilesDoNoHarm(t *testing.T) {
	t.Parallel()
	s := serveData(t, binaries.NewShell(t), "-n 256")
	var idle []net.Conn
	for range 300 {
		conn, err := net.Dial("tcp", s.addr)
		if err != nil {
			t.Fatal(err)
		}
		idle = append(idle, conn)
	}
	s.set(1, 5)
	s.awaitTotal(5)
	for _, conn := range idle {
		_ = conn.Close()
	}
	if log := s.Terminate().Expect(exitDone).Stderr(); strings.Contains(log, "too many open files") {
		t.Error(log)
	}
}

func TestServeWithATokenHasNoKafkaPortAndKeepsWhatItTook(t *testing.T) {
	t.Parallel()
	sh, temporary := binaries.NewShell(t), t.TempDir()
	sh.Vars = []string{"TMPDIR=" + temporary, "ORDERTALLY_HTTP_TOKEN=" + strings.Repeat("t", 32)}
	start := func(args ...string) served {
		s := served{t: t, Command: sh.Start("ordertally", append([]string{"serve", "--http", "127.0.0.1:0", "--partitions", "1"}, args...)...)}
		s.awaitOutput("Page: ")
		s.awaitOutput("Kafka: closed")
		s.addr, s.token = pageAddress.FindStringSubmatch(s.Stdout())[1], strings.Repeat("t", 32)
		return s
	}
	writeFile(t, filepath.Join(sh.Dir, "a.csv"), "order,total,address\n1,1,x\n")
	s := start("a.csv")
	s.awaitTotal(1)
	s.Terminate().Expect(exitDone)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("with no client, it left %v", left)
	}

	s = start("a.csv")
	s.set(2, 20)
	s.awaitTotal(21)
	s.Terminate().Expect(exitDone)
	_, kept, _ := strings.Cut(strings.TrimSpace(s.Stdout()), ": --data ")
	if err := os.Chmod(kept, 0o755); err != nil { //nolint:gosec // as an earlier release left it
		t.Fatal(err)
	}
	start("--data", kept).Crash()
	start("--data", kept).awaitTotal(21)
	for _, name := range []string{".", "kfake", "state"} {
		if info, err := os.Stat(filepath.Join(kept, name)); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: got %v and %v, want a private folder", name, info, err)
		}
	}
}
