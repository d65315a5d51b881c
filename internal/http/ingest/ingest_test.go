package ingest

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/publish"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/internal/testkit/witness"
	"github.com/ordertally/ordertally/pkg/order"
)

const one = `{"orderId":"1","total":"5","address":"a"}`

type rig struct {
	*handler
	t       *testing.T
	cluster *kfake.Cluster
	mux     *http.ServeMux
}

func start(t *testing.T, q *queue, tallies ...tally.Declaration) rig {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	client := kafka.NewClient(kafka.Options{Brokers: cluster.ListenAddrs()})
	t.Cleanup(client.Close)
	if len(tallies) > 0 {
		shape := pipeline.Options{TopicOptions: pipeline.TopicOptions{Partitions: 1}, Tallies: tallies}
		if _, err := pipeline.Ensure(t.Context(), client, pipeline.Names{Prefix: "p"}, shape); err != nil {
			t.Fatal(err)
		}
	}
	publisher, err := publish.New(t.Context(), client, pipeline.Names{Prefix: "p"}, pipeline.TopicOptions{Partitions: 1})
	if err != nil {
		t.Fatal(err)
	}
	s := &handler{publisher, q, poll.Patience, newMetrics(prometheus.NewRegistry()), slog.New(slog.DiscardHandler)}
	r := rig{s, t, cluster, http.NewServeMux()}
	s.register(r.mux)
	return r
}

func (r rig) post(body io.Reader) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.mux.ServeHTTP(w, httptest.NewRequest("POST", "/v1/orders", body))
	return w
}

func (r rig) expect(body string, status int, text string) {
	r.t.Helper()
	w := r.post(strings.NewReader(body))
	if w.Code != status || !strings.Contains(w.Body.String(), text) || (w.Header().Get("Retry-After") != "") != (status == 503) {
		r.t.Errorf("got %d %v %s, want %d with %q", w.Code, w.Header(), w.Body, status, text)
	}
}

func TestOnlyWhatARetryCanMendIsA503(t *testing.T) {
	for _, c := range []struct {
		err     *kerr.Error
		timeout time.Duration
		status  int
		text    string
	}{
		{kerr.NotEnoughReplicas, 200 * time.Millisecond, 503, "send it again"},
		{kerr.UnknownProducerID, poll.Patience, 503, "send it again"},
		{kerr.TopicAuthorizationFailed, poll.Patience, 502, "an ACL is missing"},
		{kerr.MessageTooLarge, poll.Patience, 502, "p.orders[0]"},
	} {
		t.Run(c.err.Message, func(t *testing.T) {
			r := start(t, newQueue(1, 1000))
			fault := r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: c.err, Count: -1})
			r.timeout = c.timeout
			r.expect(one, c.status, c.text)
			fault.Remove()
			r.timeout = poll.Patience
			r.expect(one, 200, `{"published":1}`)
		})
	}
}

func TestAFullQueueRefusesAndRecovers(t *testing.T) {
	for name, q := range map[string]*queue{"requests": newQueue(1, 1000), "bytes": newQueue(10, len(one)+10)} {
		t.Run(name, func(t *testing.T) {
			r := start(t, q)
			_, leave, err := q.admit(httptest.NewRecorder(), httptest.NewRequest("POST", "/", strings.NewReader(one)))
			if err != nil {
				t.Fatal(err)
			}
			r.expect(one, 503, "too much is waiting")
			leave()
			// Whatever the answer, a request gives back its place and its writer.
			for range 10 {
				r.expect(`{"orderId":"1"}`, 400, "total is missing")
				r.expect(one, 200, `{"published":1}`)
			}
		})
	}
}

func TestStalledUploadsHoldNothingThatOthersNeed(t *testing.T) {
	const room = 4 * pieceBytes
	r := start(t, newQueue(1, room))
	stall := func(size int) (finish func() int) {
		upload, feed := io.Pipe()
		status := make(chan int)
		go func() { status <- r.post(upload).Code }()
		// A write returns once it is read, so after the second the first is paid for.
		fmt.Fprint(feed, one+strings.Repeat(" ", size-len(one)))
		fmt.Fprint(feed, " ")
		return func() int {
			_ = feed.Close()
			return <-status
		}
	}
	tiny, older, newer := stall(len(one)), stall(room/2), stall(room/2)
	r.expect(one, 200, `{"published":1}`)
	if got := fmt.Sprint(tiny(), older(), newer()); got != "200 503 200" {
		t.Errorf("the stalled uploads got %s, and only the older large one had to make room", got)
	}
	if r.queue.bytes != room || r.queue.requests != 1 {
		t.Errorf("%d bytes and %d places are free", r.queue.bytes, r.queue.requests)
	}
}

func TestABrokenUploadPublishesNothing(t *testing.T) {
	r := start(t, newQueue(1, 1000))
	upload, feed := io.Pipe()
	_ = feed.CloseWithError(io.ErrUnexpectedEOF)
	if w := r.post(io.MultiReader(strings.NewReader(one+"\n"), upload)); w.Code != 400 {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
	if end := r.cluster.PartitionInfo("p.orders", 0).HighWatermark; end != 0 {
		t.Errorf("%d records were published", end)
	}
}

func TestABodyOfUnknownLengthIsLimitedToo(t *testing.T) {
	r := start(t, newQueue(1, maxBodyBytes))
	for _, c := range [][2]int{{maxBodyBytes + 1, 413}, {maxBodyBytes, 200}} {
		padding := strings.NewReader(strings.Repeat(" ", c[0]-len(one)))
		if w := r.post(io.MultiReader(strings.NewReader(one), padding)); w.Code != c[1] {
			t.Errorf("%d bytes: got %d %s, want %d", c[0], w.Code, w.Body, c[1])
		}
	}
}

func TestWhatTalliesNeedIsPassedOnOrAskedFor(t *testing.T) {
	r := start(t, newQueue(1, 1000), tally.Declaration{Name: "goods", From: "lines", By: []string{"goods-id"}})
	const item = `{"orderId":"1","goodsId":"g","cost":"2"`
	const whole = item + `,"lineId":"7","quantity":"1.5","labels":{"size":"L"},"amounts":{"tax":"0.3"}}`
	for body, want := range map[string]string{whole: `"published":1`, item + "}": "lineId is missing", item + `,"lineId":1,"labels":[]}`: "labels"} {
		w := httptest.NewRecorder()
		r.mux.ServeHTTP(w, httptest.NewRequest("POST", "/v1/items", strings.NewReader(body)))
		if !strings.Contains(w.Body.String(), want) || (w.Code == http.StatusBadRequest) == (body == whole) {
			t.Errorf("%s: got %d %s", body, w.Code, w.Body)
		}
	}
	records := witness.New(t, r.cluster.ListenAddrs()...).Read("p.items")
	if len(records) != 1 || string(records[0].Value) != whole {
		t.Errorf("the topic holds %v", records)
	}
}

// The aggregators count such records, and so refuse a later tally that would have put them under (none).
func TestLabelsThatCannotBeReadStaySoOnTheTopic(t *testing.T) {
	r := start(t, newQueue(1, 1000))
	r.expect(`{"orderId":"1","total":"5","address":"a","labels":{"payment":"card"},"amounts":{"tax":"1,90"}}`, 200, `"published":1`)
	r.expect(`{"orderId":"2","total":"5","address":"a","labels":{"a":"b"},"items":[{"goodsId":"g","cost":1,"quantity":"two"}]}`, 200, `"published":1`)
	for _, record := range witness.New(t, r.cluster.ListenAddrs()...).Read("p.orders") {
		var sent order.Order
		if err := sent.UnmarshalJSON(record.Value); err != nil || sent.Unread() == nil {
			t.Errorf("the topic holds %s: %v", record.Value, err)
		}
	}
}
