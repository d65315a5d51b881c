package query

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const downloadPath = "/stalling/max-cost.jsonl"

// stallDownloads takes every place that one client may have, and reads no more than the headers.
func stallDownloads(t *testing.T, stall time.Duration) (r rig, bodies []io.Reader) {
	t.Helper()
	r = prepare(t).run()
	var items []string
	for i := range 10_000 {
		items = append(items, fmt.Sprintf(`{"orderId":"%d","goodsId":"%s","cost":"1"}`, i, strings.Repeat("x", 100)))
	}
	r.send("p.items", items...)
	for i := range 20 { // the last of each shard
		r.await(fmt.Sprint("/v1/max-cost/", 9999-i), 200, "")
	}
	s := newHandler(r.aggregator, Options{DownloadStall: stall}, slog.New(slog.DiscardHandler))
	r.mux.HandleFunc("GET /stalling/{file}", s.handle(s.download))
	r.mux.HandleFunc("GET /stalling/dead-letters.zip", s.handle(s.downloadDeadLetters))
	narrow := httptest.NewUnstartedServer(r.mux)
	narrow.Config.ConnState = func(conn net.Conn, _ http.ConnState) { _ = conn.(*net.TCPConn).SetWriteBuffer(4096) }
	narrow.Start()
	t.Cleanup(narrow.Close)
	for range mostDownloadsOfClient {
		conn, err := net.Dial("tcp", narrow.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", downloadPath)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // that would read it
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("got %v and %v", response, err)
		}
		bodies = append(bodies, response.Body)
	}
	return r, bodies
}

func TestOneDownloadTooManyIsToldToTryAgain(t *testing.T) {
	r, _ := stallDownloads(t, time.Hour)
	r.expect(downloadPath, 503, "downloads are under way")
	r.expect("/stalling/dead-letters.zip", 503, "downloads are under way")
	r.expect("/v1/max-cost/1", 200, "")
}

func TestAStalledDownloadIsCutAndLosesItsPlace(t *testing.T) {
	r, bodies := stallDownloads(t, 2*time.Second)
	r.await(downloadPath, 200, `"9999"`)
	if _, err := io.Copy(io.Discard, bodies[0]); err == nil {
		t.Error("the download looks whole")
	}
}

func TestOneClientLeavesPlacesForOthers(t *testing.T) {
	var places downloadPlaces
	takeAll := func(host string) (leaves []func()) {
		for port := range 2 * mostDownloads {
			if leave, err := places.take(fmt.Sprint(host, ":", port)); err == nil {
				leaves = append(leaves, leave)
			}
		}
		return leaves
	}
	first, second := takeAll("192.0.2.1"), takeAll("192.0.2.2")
	first[0]()
	if third := takeAll("192.0.2.3"); len(first) != 6 || len(second) != 2 || len(third) != 1 {
		t.Errorf("the clients got %d, %d and %d places", len(first), len(second), len(third))
	}
}
