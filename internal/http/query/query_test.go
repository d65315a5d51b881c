package query

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/xuri/excelize/v2"

	"github.com/ordertally/ordertally/internal/aggregator"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/ops/deadletters"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/pkg/order"
)

type rig struct {
	t          *testing.T
	aggregator *aggregator.Aggregator
	witness    *witness.Witness
	mux        *http.ServeMux
	url        string
	brokers    []string
	stopKafka  func()
}

// prepare serves an aggregator that does not run yet.
func prepare(t *testing.T) rig {
	t.Helper()
	return prepareWith(t, pipeline.Options{}, false)
}

func prepareWith(t *testing.T, shape pipeline.Options, indexed bool) rig {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second))
	stopKafka := sync.OnceFunc(cluster.Close)
	t.Cleanup(stopKafka)
	client := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	t.Cleanup(client.Close)
	shape.Partitions = 2
	p, err := pipeline.Ensure(t.Context(), client, pipeline.Names{Prefix: "p"}, shape)
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	a, err := aggregator.New(p, aggregator.Options{State: t.TempDir(), View: true, IndexOrders: indexed, SessionTimeout: 10 * time.Second, StuckAfter: poll.Patience, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Close(); err != nil {
			t.Error(err)
		}
	})
	mux := http.NewServeMux()
	Register(mux, a, Options{Version: "test", Scratch: t.TempDir()}, log)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return rig{t, a, witness.New(t, cluster.ListenAddrs()...), mux, server.URL, cluster.ListenAddrs(), stopKafka}
}

func (r rig) run() rig {
	done := make(chan error, 1)
	go func() { done <- r.aggregator.Run(r.t.Context(), nil) }()
	r.t.Cleanup(func() {
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
	r.await("/readyz", 200, "ok")
	return r
}

func (r rig) send(topic string, values ...string) {
	var messages []witness.Message
	for _, value := range values {
		messages = append(messages, witness.Message{Value: []byte(value)})
	}
	r.witness.Producer().Send(topic, messages)
}

// head is a response without its body.
type head struct {
	StatusCode int
	Header     http.Header
}

func (r rig) get(path string) (head, string) {
	r.t.Helper()
	response, err := http.Get(r.url + path)
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return head{response.StatusCode, response.Header}, string(body)
}

func (r rig) check(path string, status int, text string) error {
	response, body := r.get(path)
	if response.StatusCode != status || !strings.Contains(body, text) || (response.Header.Get("Retry-After") != "") != (status == 503) {
		return fmt.Errorf("%s gave %d %s, want %d with %s", path, response.StatusCode, body, status, text)
	}
	return nil
}

func (r rig) expect(path string, status int, text string) {
	r.t.Helper()
	if err := r.check(path, status, text); err != nil {
		r.t.Error(err)
	}
}

func (r rig) await(path string, status int, text string) {
	r.t.Helper()
	poll.Until(r.t, path, func() error { return r.check(path, status, text) })
}

type addressAnswer struct {
	Addresses []order.AddressTotal
	Count     int
	Overall   struct{ Total string }
	Currency  *string
}

func decode[T any](r rig, path string) (result T) {
	r.t.Helper()
	response, body := r.get(path)
	if err := json.Unmarshal([]byte(body), &result); err != nil || response.StatusCode != 200 {
		r.t.Fatalf("%s gave %d %s: %v", path, response.StatusCode, body, err)
	}
	return result
}

func TestNoResultsUntilTheViewIsWhole(t *testing.T) {
	r := prepare(t)
	for _, path := range []string{"/readyz", "/v1/addresses", "/v1/addresses/a", "/v1/max-cost/1", "/v1/downloads/max-cost.csv"} {
		r.expect(path, 503, `{"error":`)
	}
	r.expect("/v1/status", 200, `"ready":false`)
	r.run()
	r.expect("/v1/addresses", 200, `{"addresses":[],"count":0,"offset":0,"limit":100,"overall":{"total":"0","orders":0,"paid":"0","refund":"0"}}`)
	r.expect("/v1/dead-letters", 200, `{"deadLetters":[],"total":0,"matching":0,"causes":[]}`)
	r.expect("/v1/status", 200, `"ready":true,"version":`)
	r.expect("/metrics", 200, "ordertally_restores_total")
	r.expect("/metrics", 200, "go_goroutines")
}

func TestAddressesAreSortedExactlyAndPaged(t *testing.T) {
	r := prepare(t).run()
	r.send("p.orders", // as floats, the first two totals are equal
		`{"orderId":1,"total":"9007199254740992.01","address":"a","paid":"3"}`, `{"orderId":2,"total":"9007199254740992.02","address":"b","refund":"0.5"}`,
		`{"orderId":3,"total":"-1","address":"c","paid":"10"}`, `{"orderId":4,"total":"4","address":"d"}`, `{"orderId":5,"total":"5","address":"d"}`)
	r.await("/v1/addresses", 200, `"overall":{"total":"18014398509481992.03","orders":5,"paid":"13","refund":"0.5"}`)
	for query, want := range map[string]string{
		"": "badc", "order=asc": "cdab", "sort=address": "abcd", "sort=address&order=desc": "dcba", "sort=orders": "dabc",
		"sort=paid": "cabd", "sort=refund&order=asc": "acdb", "limit=2&offset=1": "ad", "limit=1000": "badc", "offset=4": "", "offset=999999": "", "offset=100000000": "",
	} {
		page, got := decode[addressAnswer](r, "/v1/addresses?"+query), ""
		for _, row := range page.Addresses {
			got += row.Address
		}
		if got != want || page.Count != 4 || page.Addresses == nil {
			t.Errorf("%q gave %q of %d, want %q of 4", query, got, page.Count, want)
		}
	}
	for _, query := range []string{"sort=cost", "order=up", "limit=0", "limit=1001", "limit=x", "offset=-1", "offset=100000001", "offset=9223372036854775807"} {
		name, _, _ := strings.Cut(query, "=")
		r.expect("/v1/addresses?"+query, 400, name+" must be")
	}
	r.send("p.orders", `{"orderId":"3","deleted":true,"updatedAt":"2020-01-01T00:00:00Z"}`)
	r.await("/v1/addresses", 200, `"count":3`)
	r.expect("/v1/addresses/c", 404, "no orders")
}

func TestEveryKeyIsReachable(t *testing.T) {
	r := prepare(t).run()
	for _, key := range []string{"/", "a/b", "a//b/", "#1", "50%", "%2F", ".", "..", "a/../b", "a?b", "上海", "\u00e9"} {
		r.send("p.orders", fmt.Sprintf(`{"orderId":%q,"total":"1.50","address":%[1]q}`, key))
		r.send("p.items", fmt.Sprintf(`{"orderId":%q,"goodsId":"g","cost":2}`, key))
		escaped := strings.ReplaceAll(url.PathEscape(key), ".", "%2E")
		r.await("/v1/addresses/"+escaped, 200, fmt.Sprintf(`{"address":%q,"total":"1.5","orders":1,"paid":"0","refund":"0"}`, key))
		r.await("/v1/max-cost/"+escaped, 200, fmt.Sprintf(`{"orderId":%q,"goodsId":"g","cost":"2"}`, key))
	}
	for _, route := range []string{"/v1/addresses/", "/v1/max-cost/"} {
		r.expect(route+url.PathEscape(" e\u0301 "), 200, "\u00e9")
		r.expect(route+"a", 404, `{"error":`) // only the start of a key
		r.expect(route+"%FF", 400, "UTF-8")
	}
}

func TestDeadLettersAreNewestFirstAndOnceEach(t *testing.T) {
	r := prepare(t)
	var records []*kgo.Record
	for i, line := range []string{"1", "2", "1", "3"} {
		records = append(records, &kgo.Record{Topic: "p.dead-letters", Value: []byte(strings.Repeat("x", int(line[0]-'1')*deadletters.SampleBytes)), Headers: []kgo.RecordHeader{
			{Key: "reason", Value: fmt.Append(nil, "r", i)}, {Key: "file", Value: []byte("f")}, {Key: "line", Value: []byte(line)},
		}})
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(r.brokers...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	r.await("/v1/dead-letters", 200, `"total":3,"matching":3,"causes":[{"cause":"r1","count":1},{"cause":"r2","count":1},{"cause":"r3","count":1}]}`)
	r.expect("/v1/dead-letters?offset=100000001", 400, "offset must be")
	for query, want := range map[string]string{"": "f:3 r3 true;f:1 r2 false;f:2 r1 false;", "limit=1": "f:3 r3 true;", "offset=2": "f:2 r1 false;", "cause=r2": "f:1 r2 false;", "offset=100000000": ""} {
		got := ""
		for _, d := range decode[deadletters.Page](r, "/v1/dead-letters?"+query).Letters {
			got += fmt.Sprintf("%s %s %t;", d.Origin, d.Reason, d.Truncated)
		}
		if got != want {
			t.Errorf("%q gave %s, want %s", query, got, want)
		}
	}
	r.expect("/v1/dead-letters?limit=0", 400, "limit must be")
}

type brokenWriter struct{ http.ResponseWriter }

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestDownloads(t *testing.T) {
	r := prepare(t).run()
	r.send("p.orders", `{"orderId":1,"total":2,"address":"上海"}`)
	r.send("p.items", `{"orderId":1,"goodsId":"g","cost":2}`)
	r.await("/v1/downloads/address-totals.csv", 200, "address,total,orders,paid,refund,currency\n上海,2,1,0,0,\n")
	r.await("/v1/downloads/max-cost.csv", 200, "order_id,goods_id,cost\n1,g,2\n")
	r.expect("/v1/downloads/address-totals.jsonl", 200, `{"address":"上海","total":"2","orders":1,"paid":"0","refund":"0"}`+"\n")
	r.expect("/v1/downloads/max-cost.jsonl", 200, `{"orderId":"1","goodsId":"g","cost":"2"}`+"\n")
	for file, sheets := range map[string]int{"results.xlsx": 2, "address-totals.xlsx": 1} {
		_, body := r.get("/v1/downloads/" + file)
		book, err := excelize.OpenReader(strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		if rows, err := book.GetRows("address-totals"); book.SheetCount != sheets || fmt.Sprint(rows) != "[[address total orders paid refund currency] [上海 2 1 0 0]]" {
			t.Errorf("%s has %d sheets, and %v (%v)", file, book.SheetCount, rows, err)
		}
	}
	r.expect("/v1/downloads/max-cost.hadoop", 404, `{"error":`)

	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.mux.ServeHTTP(brokenWriter{w}, request) }))
	defer failing.Close()
	if response, err := http.Get(failing.URL + "/v1/downloads/max-cost.csv"); err == nil {
		_ = response.Body.Close()
		t.Errorf("a failed export ended as a whole answer, with status %d", response.StatusCode)
	}
}

func TestAnAbsentKafkaIsA503(t *testing.T) {
	r := prepare(t)
	r.expect("/v1/status", 200, `"prefix":"p"`)
	r.stopKafka()
	r.await("/v1/status", 503, `{"error":`)
	r.expect("/v1/dead-letters", 503, `{"error":`)
}

func TestAnAnswerOutlivesTheRequestThatAskedForIt(t *testing.T) {
	var shared recent[int]
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := shared.get(gone, func(ctx context.Context) (int, error) { return 1, ctx.Err() }); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		age  time.Duration
		want int
	}{{-time.Hour, 1}, {2 * answerLife, 2}} {
		shared.at = time.Now().Add(-c.age)
		if got, _ := shared.get(t.Context(), func(context.Context) (int, error) { return 2, nil }); got != c.want {
			t.Errorf("at the age of %v the answer is %d, want %d", c.age, got, c.want)
		}
	}
}
