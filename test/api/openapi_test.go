package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/http/query"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/loopback"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/internal/testkit/witness"
)

// A ServeMux cannot list its routes, so they are read from the calls that register them.
func TestOpenAPIHasEveryRouteOfTheCode(t *testing.T) {
	s, found := loadSpec(t), 0
	registration := regexp.MustCompile(`"(GET|POST|PUT|PATCH|DELETE) (/[^"]*)"`)
	for _, pattern := range []string{"cmd/*/*.go", "internal/http/*/*.go"} {
		paths, _ := filepath.Glob(filepath.Join(checkout.Path(t, "."), pattern)) // the pattern is well formed
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, route := range registration.FindAllStringSubmatch(string(source), -1) {
				found++
				if _, err := s.find(strings.ToLower(route[1]), strings.TrimSuffix(route[2], "{$}")); err != nil {
					t.Errorf("%s: %s: %v", path, route[0], err)
				}
			}
		}
	}
	if found < len(s.Paths) {
		t.Errorf("the code has %d routes and openapi.yaml %d", found, len(s.Paths))
	}
}

// The client holds each answer to the file; this test also wants each answer of the file to have been given,
// but for the default one: a 500 takes a failing disk.
func TestEveryAnswerOfOpenAPIIsGiven(t *testing.T) {
	t.Parallel()
	s := loadSpec(t)
	connect := func(url string) client { return client{t, url, s, map[string]string{}} }
	provokeGuards(t, connect)
	provokeRefusals(t, connect)
	provokeConflicts(t, connect)
	provokeOutage(t, connect)
	provokeResults(t, connect)
	provokeLoading(t, connect)
	provokeMending(t, connect)
	for path, operations := range s.Paths {
		for method, operation := range operations {
			for status := range operation.Responses {
				if name := strings.ToUpper(method) + " " + path + " " + status; !s.seen[name] && status != "default" {
					t.Errorf("no server gave %s", name)
				}
			}
		}
	}
}

var writes = [][3]string{{"POST", "/v1/orders", "[" + anOrder + "]"}, {"POST", "/v1/items", "[" + anItem + "]"}, {"DELETE", "/v1/orders/2", ""}}

func (c client) await(status int, path string) {
	c.t.Helper()
	poll.Until(c.t, path, func() error {
		if a := c.send("GET", path, ""); a.status != status {
			return fmt.Errorf("%d %s", a.status, a.body)
		}
		return nil
	})
}

// provokeGuards tries every route on each server that should have it, first with a token and then with none.
func provokeGuards(t *testing.T, connect func(string) client) {
	const token = "correct-horse-battery"
	p := newStack(t)
	if err := os.WriteFile(filepath.Join(p.Dir, "token"), []byte(token), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, guard := range []string{"--http-token-file=token", "--http-hosts=shop"} {
		for tag, server := range map[string]*binaries.Command{
			"ingest":     p.start("ingest", "serve", "--http", ":0", guard, "--log-level=debug"),
			"aggregator": p.start("aggregator", "--http", ":0", guard, "--log-level=debug"),
			"serve":      p.Start("ordertally", "serve", "--listen", "127.0.0.1:0", "--http", ":0", guard, "--log-level=debug"),
		} {
			c := connect(printed(t, server, `(http://127\.0\.0\.1:\d+)\n`))
			for template, operations := range c.spec.Paths {
				for method, operation := range operations {
					method, path := strings.ToUpper(method), regexp.MustCompile(`\{.*\}`).ReplaceAllString(template, "x")
					if !slices.Contains(operation.Tags, tag) {
						continue
					}
					_, needsToken := operation.Responses["401"]
					_, checksHost := operation.Responses["403"]
					if strings.Contains(guard, "token") && needsToken {
						c.with("Authorization", "Bearer wrong").expect(401, method, path, "")
						if a := c.with("Authorization", "Bearer "+token).send(method, path, ""); a.status == 401 {
							t.Errorf("%s %s refuses the token", method, path)
						}
					} else if strings.Contains(guard, "hosts") && checksHost {
						c.with("Host", "other.example").expect(403, method, path, "")
					} else if a := c.send(method, path, ""); a.status == 401 || a.status == 403 {
						t.Errorf("%s %s is guarded, which openapi.yaml does not say", method, path)
					}
				}
			}
			if server.Terminate().Expect(0); strings.Contains(server.Stdout()+server.Stderr(), token) {
				t.Errorf("%s printed its token", tag)
			}
		}
	}
}

func provokeRefusals(t *testing.T, connect func(string) client) {
	p := newStack(t)
	for _, topic := range []string{".orders", ".items"} {
		p.CreateTopic(p.prefix+topic, 3, map[string]string{"max.message.bytes": "20"})
	}
	_, server := p.serve()
	c := connect(server.url)
	for _, w := range writes {
		c.expect(502, w[0], w[1], w[2]).has("Too Large")
	}
	for _, path := range []string{"/v1/orders", "/v1/items"} {
		c.expect(400, "POST", path, "{}").is(`{"error":"orderId is missing","index":0}`)
	}
	c.expect(400, "DELETE", "/v1/orders/%20", "").is(`{"error":"orderId is blank"}`)
	for _, path := range []string{"/v1/orders", "/v1/items"} {
		c.with("Expect", "100-continue").expect(413, "POST", path, strings.Repeat(" ", 16<<20+1))
	}
}

// provokeOutage uses the embedded broker on every tier, since it is quick to kill and to start again.
func provokeOutage(t *testing.T, connect func(string) client) {
	addr, err := loopback.Free()
	if err != nil {
		t.Fatal(err)
	}
	p := stack{Shell: binaries.NewShell(t), t: t, broker: addr, prefix: testbroker.Prefix()}
	startBroker := func() *binaries.Command {
		broker := p.Start("ordertally", "broker", "--listen", addr, "--data", "data")
		printed(t, broker, `(127\.0\.0\.1:\d+)\n`)
		return broker
	}
	broker := startBroker()
	_, server := p.serve()
	c := connect(server.url)
	reader := connect(printed(t, p.start("aggregator", "--http", ":0"), `Page: (\S+)\n`))
	all := func(status int) {
		var group sync.WaitGroup
		for _, w := range writes {
			group.Go(func() { c.expect(status, w[0], w[1], w[2]) })
		}
		group.Go(func() { c.expect(status, "GET", "/readyz", "") })
		group.Wait()
		c.expect(200, "GET", "/healthz", "")
	}
	all(200)
	reader.await(200, "/v1/max-cost/1")
	reader.expect(501, "GET", "/v1/results/address-totals/orders", "")
	reader.expect(200, "GET", "/v1/status", "").has(`"connect":{"brokers":["` + addr + `"],"prefix":"` + p.prefix + `","ingest":false}`)
	broker.Terminate().Expect(0)
	all(503)
	reader.expect(503, "GET", "/v1/status", "")
	reader.expect(503, "GET", "/v1/dead-letters", "")
	reader.expect(503, "GET", "/v1/dead-letters.zip", "")
	reader.expect(200, "GET", "/v1/max-cost/1", "")
	startBroker()
	c.await(200, "/readyz")
	all(200)
}

func provokeResults(t *testing.T, connect func(string) client) {
	server := binaries.NewShell(t).Start("ordertally", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--daily", "UTC")
	c := connect(printed(t, server, `Page: (\S+)\n`))
	c.await(200, "/readyz")
	for _, path := range []string{"/v1/addresses", "/v1/daily", "/v1/status", "/v1/dead-letters", "/", "/assets/page.js", "/assets/page.css", "/assets/icon.svg"} {
		c.expect(200, "GET", path, "") // while there is nothing to list
	}
	for _, w := range writes {
		c.expect(200, w[0], w[1], w[2])
	}
	witness.New(t, printed(t, server, `Kafka: (\S+)\n`)).Producer().Send("ordertally.orders", []witness.Message{{Value: []byte("{\xff")}})
	for path, part := range map[string]string{
		"/v1/addresses/a":                     `{"address":"a","total":"5","orders":1,"paid":"0","refund":"0"}`,
		"/v1/max-cost/1":                      anItem,
		"/v1/addresses":                       `"count":1`,
		"/v1/results":                         `"name":"daily-totals"`,
		"/v1/results/daily-totals":            `"rows":[{"day":"(none)","address":"a",`,
		"/v1/results/daily-totals/currencies": `[{"currency":"","total":"5"`,
		"/v1/results/daily-totals/orders":     `"shares":[{"currency":"","total":"5"`,
		"/v1/daily":                           `"undated":[{"currency":"","total":"5"`,
		"/v1/orders/1":                        `"dearest":{`,
		"/v1/addresses/a/orders":              `"count":1`,
		"/v1/status":                          `"dead":1`,
		"/v1/dead-letters":                    "not valid UTF-8",
	} {
		c.awaitText(path, part)
	}
	c.expect(200, "GET", "/v1/downloads/address-totals.csv", "").has("a,5,1,0,0")
	c.expect(200, "GET", "/v1/downloads/daily-totals.csv", "").has("(none),,a,5,1,0,0")
	c.expect(200, "GET", "/v1/downloads/address-totals.xlsx", "").has("xl/workbook.xml")
	c.expect(400, "GET", "/v1/downloads/address-totals.csv?from=2026-03-01", "").has("for all time")
	c.expect(400, "GET", "/v1/results/daily-totals/currencies?to=2026-03-01", "").has("for all time")
	c.expect(200, "GET", "/v1/dead-letters.zip", "").has("001-ordertally-orders.jsonl")
	c.expect(200, "GET", "/v1/status", "").has(`"connect":{"brokers":["` + printed(t, server, `Kafka: (\S+)\n`) + `"],"prefix":"ordertally","ingest":true}`)
	c.expect(200, "GET", "/v1/downloads/max-cost.jsonl", "").is(anItem)
	for _, path := range []string{
		"/v1/addresses?sort=x", "/v1/addresses/%FF", "/v1/max-cost/%20", "/v1/dead-letters?limit=101", "/v1/daily?by=x", "/v1/orders/%20", "/v1/addresses/a/orders?to=x",
		"/v1/results/address-totals?by=x", "/v1/results/address-totals/orders?x=y",
	} {
		c.expect(400, "GET", path, "")
	}
	for _, path := range []string{
		"/v1/addresses/x", "/v1/max-cost/x", "/v1/orders/x", "/v1/downloads/x", "/v1/results/x", "/v1/results/x/currencies", "/v1/results/x/orders", "/assets/x",
	} {
		c.expect(404, "GET", path, "")
	}

	manual, err := os.ReadFile(checkout.Path(t, "docs/reference/http.md"))
	if err != nil {
		t.Fatal(err)
	}
	metrics := c.expect(200, "GET", "/metrics", "")
	for _, name := range regexp.MustCompile(`ordertally_\w+`).FindAllString(string(manual), -1) {
		metrics.has("# TYPE " + name + " ")
	}
	for _, name := range regexp.MustCompile(`# TYPE (ordertally_\w+)`).FindAllStringSubmatch(metrics.body, -1) {
		if !strings.Contains(string(manual), "`"+name[1]+"`") {
			t.Errorf("docs/reference/http.md lacks %s", name[1])
		}
	}
}

// provokeLoading serves an aggregator that is never run, since a command is past loading too soon to be caught at it.
func provokeLoading(t *testing.T, connect func(string) client) {
	kafka, log := kafka.NewClient(kafka.Options{Brokers: []string{testbroker.Addr(t)}}), slog.New(slog.DiscardHandler)
	defer kafka.Close()
	p, err := pipeline.Ensure(t.Context(), kafka, pipeline.Names{Prefix: testbroker.Prefix()}, pipeline.Options{Daily: new("UTC")})
	if err != nil {
		t.Fatal(err)
	}
	options := aggregator.Options{State: t.TempDir(), Log: log}
	options.IndexOrders = true
	a, err := aggregator.New(p, options)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = a.Close() }()
	mux := http.NewServeMux()
	query.Register(mux, a, query.Options{Version: "test"}, log)
	server := httptest.NewServer(mux)
	defer server.Close()
	for _, path := range []string{
		"/readyz", "/v1/addresses", "/v1/addresses/a", "/v1/max-cost/1", "/v1/downloads/max-cost.csv", "/v1/daily", "/v1/orders/1", "/v1/addresses/a/orders",
		"/v1/results/daily-totals", "/v1/results/daily-totals/currencies", "/v1/results/daily-totals/orders",
	} {
		connect(server.URL).expect(503, "GET", path, "")
	}
}
