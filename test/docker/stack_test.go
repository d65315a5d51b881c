package docker

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/child"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// dockerPatience allows for pulling images and compiling from nothing.
const dockerPatience = 8 * time.Minute

// stack is the real compose file under a project name, image name, ports and folders of its own.
type stack struct {
	*witness.Witness
	t                         *testing.T
	env                       []string
	kafka, page, ingest, demo string // HOST:PORT
	results, demoResults      string
}

func newStack(t *testing.T) *stack {
	if testbroker.Kind() != testbroker.Container {
		t.Skip("run by `make test-docker`")
	}
	if err := testbroker.LocalEngine(); err != nil {
		t.Fatal(err)
	}
	name, dir := "ordertally-"+testbroker.Prefix(), t.TempDir()
	s := &stack{t: t, results: filepath.Join(dir, "results"), demoResults: filepath.Join(dir, "results-demo")}
	s.env = append(child.Environ(),
		"COMPOSE_FILE="+checkout.Path(t, "docker-compose.yml"), "COMPOSE_PROJECT_NAME="+name, "COMPOSE_PROFILES=",
		"COMPOSE_DISABLE_ENV_FILE=true", "ORDERTALLY_IMAGE="+name,
		"RESULTS_DIR="+s.results, "DEMO_RESULTS_DIR="+s.demoResults, "RESULTS_FORMAT=", "DEMO_RATE=")
	for variable, addr := range map[string]*string{"KAFKA_PORT": &s.kafka, "PAGE_PORT": &s.page, "INGEST_PORT": &s.ingest, "DEMO_PORT": &s.demo} {
		var err error
		if *addr, err = loopback.Free(); err != nil {
			t.Fatal(err)
		}
		_, port, _ := net.SplitHostPort(*addr)
		s.env = append(s.env, variable+"="+port)
	}
	s.Witness = witness.New(t, s.kafka)

	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.compose("--profile", "demo", "logs", "--tail", "40"))
		}
		s.stop(0)
		s.compose("--profile", "demo", "down", "--volumes", "--timeout", "0")
		s.docker("", "image", "rm", "--force", "--no-prune", name) // its layers speed up the next run
	})
	return s
}

// docker runs the client to a good end, and returns its standard output.
func (s *stack) docker(stdin string, args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), dockerPatience) // the test's own has ended by clean-up time
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = s.env, strings.NewReader(stdin), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func (s *stack) compose(args ...string) string {
	s.t.Helper()
	return s.docker("", append([]string{"compose"}, args...)...)
}

func (s *stack) containers(services ...string) []string {
	s.t.Helper()
	return strings.Fields(s.compose(append([]string{"--profile", "demo", "ps", "--quiet"}, services...)...))
}

// stop ends the containers of some services, or of all, one at a time: Docker 20.10 can deadlock when several leave a
// network at once.
func (s *stack) stop(graceSeconds int, services ...string) {
	s.t.Helper()
	for _, container := range s.containers(services...) {
		s.docker("", "stop", "-t", strconv.Itoa(graceSeconds), container)
	}
}

// request returns the body of a successful answer.
func (s *stack) request(method, addr, path, body string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), poll.Patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, "http://"+addr+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Close = true // the container may be another one next time
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, answer)
	}
	return string(answer), errors.Join(err, resp.Body.Close())
}

func (s *stack) mustRequest(method, addr, path, body string) string {
	s.t.Helper()
	answer, err := s.request(method, addr, path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func (s *stack) awaitMembers(want int) {
	s.t.Helper()
	poll.Until(s.t, "the group to settle", func() error {
		if n := s.Members("ordertally"); n != want {
			return fmt.Errorf("%d aggregators hold shards, want %d", n, want)
		}
		return nil
	})
}

// readResults reads a folder of CSV results.
func readResults(dir string) (oracle.Results, error) {
	costs, costsErr := readRows(filepath.Join(dir, "max-cost.csv"))
	totals, totalsErr := readRows(filepath.Join(dir, "address-totals.csv"))
	results, err := oracle.FromRows(costs, totals, nil)
	return results, errors.Join(costsErr, totalsErr, err)
}

// readRows returns the rows below the header.
func readRows(path string) ([][]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows[min(1, len(rows)):], nil
}
