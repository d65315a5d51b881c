package sources

import (
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// Exit statuses of the commands.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitRejected = 3
)

// pipeline is one test's prefix on a broker, and the topics of an upstream system.
type pipeline struct {
	*binaries.Shell
	*witness.Witness
	t              *testing.T
	broker, prefix string
	orders, items  string
}

func newPipeline(t *testing.T) *pipeline { return pipelineAt(t, testbroker.Addr(t)) }

func pipelineAt(t *testing.T, broker string) *pipeline {
	prefix := testbroker.Prefix()
	return &pipeline{
		Shell: binaries.NewShell(t), Witness: witness.New(t, broker), t: t,
		broker: broker, prefix: prefix, orders: prefix + "-shop.public.orders", items: prefix + "-shop.public.order_items",
	}
}

// upstream creates both topics and fills them, with Java's partitioner.
func (p *pipeline) upstream(partitions int, orders, items []witness.Message) {
	p.t.Helper()
	p.CreateTopic(p.orders, partitions, nil)
	p.CreateTopic(p.items, partitions, nil)
	producer := p.Producer()
	producer.Send(p.orders, orders)
	producer.Send(p.items, items)
}

// folder fills the topics from a folder of recorded messages, serves its schemas if it has any, and returns its path.
func (p *pipeline) folder(name string, partitions int) string {
	p.t.Helper()
	dir := checkout.Data(p.t, "upstream/"+name)
	var items []witness.Message
	if exists(dir + "/items.jsonl") {
		items = recorded(p.t, "upstream/"+name+"/items.jsonl")
	}
	p.upstream(partitions, recorded(p.t, "upstream/"+name+"/orders.jsonl"), items)
	if exists(dir + "/schemas") {
		mux := http.NewServeMux()
		mux.HandleFunc("GET /schemas/ids/{id}", func(w http.ResponseWriter, r *http.Request) {
			http.ServeFile(w, r, filepath.Join(dir, "schemas", r.PathValue("id")+".json"))
		})
		server := httptest.NewServer(mux)
		p.t.Cleanup(server.Close)
		p.Vars = append(p.Vars, "ORDERTALLY_SCHEMA_REGISTRY="+server.URL)
	}
	return dir
}

func (p *pipeline) aggregator(args ...string) *binaries.Command {
	p.t.Helper()
	return p.Start("aggregator", slices.Concat(args, []string{"--brokers", p.broker, "--prefix", p.prefix})...)
}

// run starts an aggregator on the upstream topics, with a session short enough to wait out after a kill.
func (p *pipeline) run(shards int, args ...string) *binaries.Command {
	p.t.Helper()
	return p.aggregator(append(args, "--orders-topic", p.orders, "--items-topic", p.items, "--partitions", strconv.Itoa(shards), "--session-timeout", "3s")...)
}

func (p *pipeline) catchUp(shards int, args ...string) *binaries.Command {
	p.t.Helper()
	return p.run(shards, append(args, "--until-caught-up")...)
}

// inspect returns what `aggregator inspect` prints.
func (p *pipeline) inspect(status int, args ...string) string {
	p.t.Helper()
	c := p.aggregator(append([]string{"inspect"}, args...)...).Expect(status)
	return c.Stdout() + c.Stderr()
}

type status struct {
	Warning string
	Lag     int64
	Counts  struct{ Orders, Items, Dead int }
	Shards  []struct{}
}

func (p *pipeline) status() (s status) {
	p.t.Helper()
	must(p.t, json.Unmarshal([]byte(p.aggregator("status", "--json").Expect(exitDone).Stdout()), &s))
	return s
}

// differs compares the result topics with want, apart from the sums of what was paid and refunded, and the currency's name.
func (p *pipeline) differs(want oracle.Results) error {
	p.t.Helper()
	got := p.Results(p.prefix)
	for address, row := range got.Totals {
		row.Paid, row.Refund, row.Currency = "", "", ""
		got.Totals[address] = row
	}
	return oracle.Diff(got.InRows(), want)
}

// expect checks the result topics, and that `aggregator verify` agrees with them.
func (p *pipeline) expect(want oracle.Results) {
	p.t.Helper()
	if err := p.differs(want); err != nil {
		p.t.Error(err)
	}
	p.aggregator("verify").Expect(exitDone)
}

// write puts a file in the commands' working folder, and returns its name.
func (p *pipeline) write(name, content string) string {
	p.t.Helper()
	must(p.t, os.WriteFile(filepath.Join(p.Dir, name), []byte(content), 0o600))
	return name
}

// results reads CSV rows with no header: address, total and orders; and order id, goods id and cost.
func results(t *testing.T, totals, maxCosts string) oracle.Results {
	t.Helper()
	rows := func(text string) [][]string {
		all, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		must(t, err)
		return all
	}
	want := oracle.NewResults()
	for _, row := range rows(totals) {
		orders, err := strconv.ParseInt(row[2], 10, 64)
		must(t, err)
		want.Totals[row[0]] = oracle.Total{Address: row[0], Total: decimal.RequireFromString(row[1]).String(), Orders: orders}
	}
	for _, row := range rows(maxCosts) {
		want.MaxCosts[row[0]] = oracle.MaxCost{OrderID: row[0], GoodsID: row[1], Cost: decimal.RequireFromString(row[2]).String()}
	}
	return want
}

// expectedIn returns the results that a folder of recorded messages holds.
func expectedIn(t *testing.T, dir string) oracle.Results {
	t.Helper()
	_, totals, _ := strings.Cut(readFile(t, dir+"/address-totals.csv"), "\n")
	_, maxCosts, _ := strings.Cut(readFile(t, dir+"/max-cost.csv"), "\n")
	return results(t, totals, maxCosts)
}

// recorded reads a reference file of messages.
func recorded(t *testing.T, name string) (messages []witness.Message) {
	t.Helper()
	for line := range strings.Lines(readFile(t, checkout.Data(t, name))) {
		var fields map[string]*string
		must(t, json.Unmarshal([]byte(line), &fields))
		part := func(name string) []byte {
			if text := fields[name]; text != nil {
				return []byte(*text)
			} else if digits := fields[name+"_hex"]; digits != nil {
				decoded, err := hex.DecodeString(*digits)
				must(t, err)
				return decoded
			}
			return nil
		}
		messages = append(messages, witness.Message{Key: part("key"), Value: part("value")})
	}
	return messages
}

// typed reads lines of KEY|VALUE, as kcat does. An empty value is a tombstone.
func typed(text string) (messages []witness.Message) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "|")
		messages = append(messages, witness.Message{Key: []byte(key), Value: append([]byte(nil), value...)})
	}
	return messages
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}
