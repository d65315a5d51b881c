package plain

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

// serve is a registry with those answers, by path.
func serve(answers map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
		answer, ok := answers[r.URL.EscapedPath()]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
			answer = `{"error_code":40403,"message":"Schema not found"}`
		}
		fmt.Fprint(w, answer)
	}
}

func decoderAt(t testing.TB, options RegistryOptions) *Decoder {
	t.Helper()
	registry, err := NewRegistry(options)
	if err != nil {
		t.Fatal(err)
	}
	return &Decoder{Registry: registry}
}

func decoderOf(t testing.TB, registry http.HandlerFunc) *Decoder {
	t.Helper()
	server := httptest.NewServer(registry)
	t.Cleanup(server.Close)
	return decoderAt(t, RegistryOptions{URL: server.URL})
}

// answer is a registry's answer. Each reference is to version 1 of the subject of that name.
func answer(kind, text string, references ...string) string {
	d := document{Type: kind, Text: text}
	for _, name := range references {
		d.References = append(d.References, sr.SchemaReference{Name: name, Subject: name, Version: 1})
	}
	data, _ := json.Marshal(d)
	return string(data)
}

func framed(id uint32, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), body...)
}

// expect decodes a body of schema 1. What is wanted is JSON, or a part of an error after "error: ", "away: " or "stop: ".
func expect(t *testing.T, d *Decoder, body []byte, want string) {
	t.Helper()
	got, _, err := d.Decode(t.Context(), framed(1, body))
	_, away := errors.AsType[*AwayError](err)
	if kind, part, _ := strings.Cut(want, ": "); kind == "error" || kind == "away" || kind == "stop" {
		rightKind := away == (kind == "away") && lifecycle.Stops(err) == (kind == "stop")
		if err == nil || !rightKind || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), secret) {
			t.Errorf("%.40x: got %.200s, %v (away: %t); want %s", body, got, err, away, want)
		}
	} else if err != nil || unmarked(got) != want {
		t.Errorf("%.40x:\n got %.999s, %v\nwant %.999s", body, got, err, want)
	}
}

const secret = "s3cret"

var (
	longs = map[string]string{"/schemas/ids/1": answer("", `"long"`)}
	seven = []byte{14}
)

func TestLogsInOverTLSUnderAPath(t *testing.T) {
	server := httptest.NewUnstartedServer(http.StripPrefix("/apis/ccompat/v7", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password == "ann:"+secret || r.Header.Get("Authorization") == "Bearer "+secret {
			serve(longs)(w, r)
		} else {
			http.Error(w, `{"error_code":401,"message":"not `+secret+`"}`, http.StatusUnauthorized)
		}
	})))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	url, trust := server.URL+"/apis/ccompat/v7", server.Client().Transport.(*http.Transport).TLSClientConfig
	for options, want := range map[RegistryOptions]string{
		{URL: url, TLS: trust, User: "ann", Password: secret}: "7",
		{URL: url + "/", TLS: trust, Token: secret}:           "7",
		{URL: url, TLS: trust, User: "bob", Password: secret}: "away: check the login",
		{URL: url, TLS: trust}:                                "away: check the login",
		{URL: url, TLS: trust, Token: secret + "\n"}:          "away: Authorization",
		{URL: url, Token: secret}:                             "away: certificate",
		{URL: server.URL, TLS: trust, Token: secret}:          "stop: /apis/ccompat/v7",
	} {
		expect(t, decoderAt(t, options), seven, want)
	}
}

func TestRefusesWrongOptionsWithoutQuotingThem(t *testing.T) {
	for _, options := range []RegistryOptions{
		{}, {URL: "127.0.0.1:1"}, {URL: "http://ann:" + secret + "@127.0.0.1"}, {URL: "http://ann:" + secret + "%@127.0.0.1"},
		{URL: "http://127.0.0.1?key=" + secret}, {URL: "http://127.0.0.1", User: "ann", Token: secret},
		{URL: "http://127.0.0.1", User: "ann", Password: secret, Cluster: "lsrc-1"},
	} {
		if _, err := NewRegistry(options); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestOnlyTheRegistrysOwnWordBlamesTheMessage(t *testing.T) {
	huge := strings.Repeat(" ", maxAnswerBytes)
	for _, c := range []struct {
		status           int
		form, body, want string
	}{
		{404, "json", `{"error_code":40403}`, "error: has no schema 1"},
		{200, "json", answer("", `{"type":"rekord"}`), "error: schema 1 cannot be read"},
		{200, "json", answer("PROTOBUF", `message {`), "error: schema 1 cannot be read"},
		{200, "json", answer("PROTOBUF", `AAAA`), "error: schema 1 cannot be read"},
		{200, "json", answer("XSD", `<a/>`), "error: is not AVRO"},
		{200, "json", answer("", `"long"`+huge[:MaxSchemaBytes-6]), "7"},
		{200, "json", answer("", `"long"`+huge[:MaxSchemaBytes-5]), "error: larger than"},
		{200, "json", answer("", `"long"`+huge), "error: larger than"},
		{200, "html", "<html>" + huge, "away: not a schema"},
		{200, "html", "<html>" + secret, "away: not a schema"},
		{200, "json", `{}`, "away: not a schema"},
		{404, "html", secret, "stop: HTTP 404"},
		{404, "json", `{"error_code":404}`, "stop: HTTP 404"},
		{404, "json", `{"error_code":40401}`, "error: has no schema 1"},
		{404, "json", `{"error_code":40402}`, "error: has no schema 1"},
		{500, "json", `{"error_code":40403}`, "away: HTTP 500"},
		{503, "json", huge + huge, "away: HTTP 503"},
		{403, "json", `{"error_code":40301,"message":"` + secret + `"}`, "away: check the login"},
		{302, "html", "", "away: HTTP 302"},
	} {
		expect(t, decoderOf(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/"+c.form)
			w.Header().Set("Location", "/login")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}), seven, c.want)
	}
	expect(t, decoderOf(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), seven, "away: EOF")
}

func TestFollowsReferencesWithinLimits(t *testing.T) {
	answers := map[string]string{}
	names := func(n int) (all []string) {
		for i := range n {
			all = append(all, fmt.Sprint("wide", i))
		}
		return all
	}
	for _, name := range names(maxReferences + 1) {
		answers["/subjects/"+name+"/versions/1"] = answer("", `"int"`)
	}
	answers["/subjects/deep1/versions/1"] = answer("", `"int"`)
	for i := range maxReferenceDepth {
		answers[fmt.Sprintf("/subjects/deep%d/versions/1", i+2)] = answer("", `"int"`, fmt.Sprint("deep", i+1))
	}
	answers["/subjects/loop/versions/1"] = answer("", `"int"`, "loop")
	for _, c := range []struct {
		references []string
		want       string
	}{
		{names(maxReferences), "7"},
		{names(maxReferences + 1), "error: references"},
		{[]string{fmt.Sprint("deep", maxReferenceDepth)}, "7"},
		{[]string{fmt.Sprint("deep", maxReferenceDepth+1)}, "error: references"},
		{[]string{"loop"}, "7"},
	} {
		root := serve(map[string]string{"/schemas/ids/1": answer("", `"long"`, c.references...)})
		expect(t, decoderOf(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("deleted") == "true" {
				serve(answers)(w, r)
			} else {
				root(w, r)
			}
		}), seven, c.want)
	}
}

func TestSendsConfluentCloudsHeadersWithAToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Target-Sr-Cluster") == "lsrc-1" && r.Header.Get("Confluent-Identity-Pool-Id") == "pool-1" {
			serve(longs)(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	options := RegistryOptions{URL: server.URL, Token: secret}
	expect(t, decoderAt(t, options), seven, "away: check the login")
	options.Cluster, options.IdentityPool = "lsrc-1", "pool-1"
	expect(t, decoderAt(t, options), seven, "7")
}

func TestOneIDIsAnotherSchemaInAnotherContext(t *testing.T) {
	const inEurope = `{"subject":":.eu:orders-value","schema":"{\"type\":\"record\",\"name\":\"O\",\"fields\":[{\"name\":\"m\",\"type\":\"M\"}]}",
		"references":[{"name":"M","subject":"money","version":1}]}`
	money := func(field string) string {
		return answer("", `{"type":"record","name":"M","fields":[{"name":"`+field+`","type":"long"}]}`)
	}
	answers := map[string]string{
		"/schemas/ids/1":                  answer("", `"long"`),
		"/contexts/.us/schemas/ids/1":     answer("", `{"type":"int","logicalType":"date"}`),
		"/subjects/money/versions/1":      money("dollars"),
		"/subjects/:.eu:money/versions/1": money("euros"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("subject") {
		case "":
			serve(answers)(w, r)
		case "orders-value":
			fmt.Fprint(w, inEurope)
		case "closed-value":
			w.WriteHeader(http.StatusForbidden)
		case "failing-value":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			serve(nil)(w, r)
		}
	}))
	defer server.Close()
	d := decoderAt(t, RegistryOptions{URL: server.URL})
	for subject, want := range map[string]string{
		"orders-value": `{"m":{"euros":7}}`, "items-value": "7", "closed-value": "7", "failing-value": "away: HTTP 500",
	} {
		d.Subject = subject
		expect(t, d, seven, want)
	}
	expect(t, decoderAt(t, RegistryOptions{URL: server.URL + "/contexts/.us"}), seven, `"1970-01-08"`)
}

func TestJSONFollowsItsHeader(t *testing.T) {
	d := decoderOf(t, serve(map[string]string{"/schemas/ids/1": answer("JSON", `{}`)}))
	if got, encoding, err := d.Decode(t.Context(), framed(1, []byte(`{"id":1}`))); string(got) != `{"id":1}` || encoding != JSONSchema || err != nil {
		t.Errorf("got %s, %s, %v", got, encoding, err)
	}
}

type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if h(w, r); r.Context().Err() != nil {
		return nil, r.Context().Err()
	}
	return w.Result(), nil
}

// inBubble is a registry with no socket, which synctest's clock needs. It counts its requests.
func inBubble(t *testing.T, handler http.HandlerFunc) (*Registry, *atomic.Int32) {
	r, requests := decoderAt(t, RegistryOptions{URL: "http://127.0.0.1"}).Registry, new(atomic.Int32)
	r.client.OptValue(sr.HTTPClient).(*http.Client).Transport = handlerTransport(func(w http.ResponseWriter, request *http.Request) {
		requests.Add(1)
		handler(w, request)
	})
	return r, requests
}

func TestOneFetchServesAllAndOutlivesACaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r, requests := inBubble(t, func(w http.ResponseWriter, request *http.Request) {
			select {
			case <-release:
				serve(longs)(w, request)
			case <-request.Context().Done():
			}
		})
		ctx, cancel := context.WithCancel(t.Context())
		var all sync.WaitGroup
		for range 2 { // the one that fetches, and one that waits
			all.Go(func() {
				_, err := r.schema(ctx, schemaKey{id: 1})
				if _, away := errors.AsType[*AwayError](err); !away || !errors.Is(err, context.Canceled) {
					t.Errorf("a cancelled caller got %v", err)
				}
			})
			synctest.Wait()
		}
		for range 8 {
			all.Go(func() { expect(t, &Decoder{Registry: r}, seven, "7") })
		}
		synctest.Wait()
		cancel()
		synctest.Wait()
		close(release)
		all.Wait()
		if expect(t, &Decoder{Registry: r}, seven, "7"); requests.Load() != 1 {
			t.Errorf("%d requests, want 1", requests.Load())
		}
	})
}

func TestRemembersAMissingSchemaBrieflyAndSilenceNever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
		r, requests := inBubble(t, func(w http.ResponseWriter, r *http.Request) { handler(w, r) })
		d := &Decoder{Registry: r}
		expect(t, d, seven, "away: no answer in 5s")
		handler = serve(nil)
		expect(t, d, seven, "error: has no schema 1")
		handler = serve(longs)
		expect(t, d, seven, "error: has no schema 1")
		time.Sleep(failureLife)
		expect(t, d, seven, "7")
		if _, err := r.schema(t.Context(), schemaKey{id: 1 << 31}); err == nil || requests.Load() != 3 {
			t.Errorf("%d requests, want 3; an impossible id gave %v", requests.Load(), err)
		}
		for id := range uint32(2 * maxFailures) {
			if _, err := r.schema(t.Context(), schemaKey{id: 2 + id}); err == nil || len(r.failures) > maxFailures {
				t.Fatalf("%d failures are held after %v", len(r.failures), err)
			}
		}
	})
}
