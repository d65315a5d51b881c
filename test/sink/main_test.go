// Package sink tests the installed sink on PostgreSQL, and on the broker that TEST_BROKER names.
package sink

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/postgres"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitRejected
)

func TestMain(m *testing.M) {
	status := m.Run()
	if err := errors.Join(testbroker.Close(), binaries.Remove()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func database(t *testing.T) *postgres.Server {
	t.Helper()
	if os.Getenv("TEST_CONNECT") == "" {
		t.Skip("`make test-connect` runs this")
	}
	t.Parallel()
	return postgres.New(t)
}

// pipeline is a prefix on a broker, and its schema in a database.
type pipeline struct {
	*binaries.Shell
	*witness.Witness
	t              *testing.T
	db             *postgres.Server
	broker, prefix string
}

func newPipeline(t *testing.T, db *postgres.Server) *pipeline {
	broker := testbroker.Addr(t)
	p := &pipeline{binaries.NewShell(t), witness.New(t, broker), t, db, broker, testbroker.Prefix()}
	p.Vars = []string{"ORDERTALLY_BROKERS=" + broker, "ORDERTALLY_PREFIX=" + p.prefix, "ORDERTALLY_PARTITIONS=3", "PGPASSWORD="}
	return p
}

func (p *pipeline) tally(flags ...string) {
	p.t.Helper()
	p.Start("aggregator", append(flags, "--until-caught-up")...).Expect(exitDone)
}

func (p *pipeline) sinkOnce(flags ...string) *binaries.Command {
	return p.Start("aggregator", slices.Concat([]string{"sink", "--until-caught-up", "--postgres", p.db.URL()}, flags)...)
}

// listener is a running command that serves HTTP.
type listener struct {
	*binaries.Command
	t    *testing.T
	http string
}

func (p *pipeline) sink(url string) listener {
	return p.listen("sink", "--postgres", url, "--log-level", "info")
}

func (p *pipeline) listen(args ...string) listener {
	addr, err := loopback.Free()
	must(p.t, err)
	return listener{p.Start("aggregator", append(args, "--http", addr)...), p.t, addr}
}

// await waits until a path's status and body hold a text.
func (s listener) await(path, want string) {
	s.t.Helper()
	poll.Until(s.t, path+" to say "+want, func() error {
		s.MustBeRunning()
		response, err := http.Get("http://" + s.http + path)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		if got := response.Status + " " + string(body); !strings.Contains(got, want) {
			err = errors.New(got)
		}
		return errors.Join(err, response.Body.Close())
	})
}

// sql runs statements in the pipeline's schema.
func (p *pipeline) sql(statements string) string {
	p.t.Helper()
	return p.db.SQL(fmt.Sprintf("set search_path = %q; %s", p.prefix, statements))
}

func (p *pipeline) rows(table string) [][]string {
	p.t.Helper()
	return parseCSV(p.t, p.sql(fmt.Sprintf("select to_regclass('%s') is not null as there \\gset\n\\if :there\nselect * from %[1]s;\n\\endif", table)))
}

// tables reads the tables that exist.
func (p *pipeline) tables() oracle.Results {
	p.t.Helper()
	results, err := oracle.FromRows(p.rows("max_cost"), p.rows("address_totals"), p.rows("daily_totals"))
	must(p.t, err)
	return results
}

func (p *pipeline) awaitTables(want oracle.Results) {
	p.t.Helper()
	poll.Until(p.t, "the tables", func() error { return oracle.Diff(p.tables(), want.InRows()) })
}

func days(t *testing.T, rows [][]string) map[string]oracle.Day {
	t.Helper()
	results, err := oracle.FromRows(nil, nil, rows)
	must(t, err)
	return results.Days
}

// send publishes orders in JSON, with no keys.
func (p *pipeline) send(orders ...string) {
	var messages []witness.Message
	for _, order := range orders {
		messages = append(messages, witness.Message{Value: []byte(order)})
	}
	p.Producer().Send(p.prefix+".orders", messages)
}

// latest returns the last value of a key in one of the pipeline's topics.
func (p *pipeline) latest(topic, key string) (value string) {
	for _, record := range p.Read(p.prefix + "." + topic) {
		if string(record.Key) == key {
			value = string(record.Value)
		}
	}
	return value
}

func (p *pipeline) file(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, name))
	must(p.t, err)
	return string(content)
}

func expectEqual(t *testing.T, what, got, want string) {
	t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("%s holds\n%s\nwant\n%s", what, got, want)
	}
}

func parseCSV(t *testing.T, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	must(t, err)
	return rows
}

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
