package api

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

// spec is the part of an OpenAPI file that says which answers there are.
type spec struct {
	Paths      map[string]map[string]operation
	Components struct{ Responses map[string]response }

	mu       sync.Mutex
	path     string
	compiler *jsonschema.Compiler
	seen     map[string]bool // such as "GET /healthz 200"
}

type operation struct {
	Tags      []string
	Responses map[string]response
}

type response struct {
	Ref     string `yaml:"$ref"`
	Headers map[string]struct{ Required bool }
	Content map[string]struct{}
}

func loadSpec(t *testing.T) *spec {
	t.Helper()
	s := &spec{path: checkout.Path(t, "api/openapi.yaml"), compiler: jsonschema.NewCompiler(), seen: map[string]bool{}}
	s.compiler.AssertFormat()
	var document any
	data, err := os.ReadFile(s.path)
	if err := errors.Join(err, yaml.Unmarshal(data, s), yaml.Unmarshal(data, &document)); err != nil {
		t.Fatal(err)
	}
	if err := s.compiler.AddResource(s.path, document); err != nil {
		t.Fatal(err)
	}
	return s
}

// find returns the path of the file that a request's escaped path falls under.
func (s *spec) find(method, path string) (string, error) {
	if _, exact := s.Paths[path][method]; exact {
		return path, nil
	}
	for template, operations := range s.Paths {
		_, allowed := operations[method]
		if allowed && slices.EqualFunc(strings.Split(template, "/"), strings.Split(path, "/"), func(want, got string) bool {
			return want == got || strings.HasPrefix(want, "{")
		}) {
			return template, nil
		}
	}
	return "", errors.New("the route is not in openapi.yaml")
}

// check holds an exchange to the file, and notes that it has been seen.
func (s *spec) check(r *http.Response, sent string, body []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	method, status := strings.ToLower(r.Request.Method), strconv.Itoa(r.StatusCode)
	template, err := s.find(method, r.Request.URL.EscapedPath())
	if err != nil {
		return err
	}
	described, listed := s.Paths[template][method].Responses[status]
	if !listed {
		return errors.New("the status is not in openapi.yaml")
	}
	s.seen[r.Request.Method+" "+template+" "+status] = true
	route := "#/paths/" + url.PathEscape(strings.ReplaceAll(template, "/", "~1")) + "/" + method
	place := route + "/responses/" + status
	if described.Ref != "" {
		place, described = described.Ref, s.Components.Responses[strings.TrimPrefix(described.Ref, "#/components/responses/")]
	}
	for name, header := range described.Headers {
		if header.Required && r.Header.Get(name) == "" {
			return fmt.Errorf("header %s is missing", name)
		}
	}
	if r.StatusCode == http.StatusOK && strings.HasPrefix(sent, "[") {
		if err := s.validateAt(route+"/requestBody", []byte(sent)); err != nil {
			return fmt.Errorf("the request was accepted: %w", err)
		}
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // blank is in no list
	if _, listed := described.Content[mediaType]; !listed {
		return fmt.Errorf("the type %q is not in openapi.yaml", mediaType)
	}
	if mediaType != "application/json" {
		return nil
	}
	return s.validateAt(place, body)
}

func (s *spec) validateAt(place string, body []byte) error {
	schema, err := s.compiler.Compile(s.path + place + "/content/application~1json/schema")
	if err != nil {
		return err
	}
	return validate(schema, body)
}

// client talks to one server, and fails its test on any answer that the OpenAPI file does not describe.
type client struct {
	t       *testing.T
	url     string
	spec    *spec
	headers map[string]string
}

func newClient(t *testing.T, url string) client {
	return client{t, url, loadSpec(t), map[string]string{}}
}

func (c client) with(header, value string) client {
	c.headers = maps.Clone(c.headers)
	c.headers[header] = value
	return c
}

type answer struct {
	t      *testing.T
	status int
	body   string
}

func (c client) send(method, path, body string) answer {
	c.t.Helper()
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		panic(err) // the test's own mistake
	}
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	request.Host = c.headers["Host"]
	// An idle connection that the transport dialled and never used would hold up the server's stop.
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Error(err)
		return answer{t: c.t}
	}
	got, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close(), c.spec.check(response, body, got)); err != nil {
		c.t.Errorf("%s %s gave %d %.300s: %v", method, path, response.StatusCode, got, err)
	}
	return answer{c.t, response.StatusCode, strings.TrimSpace(string(got))}
}

func (c client) expect(status int, method, path, body string) answer {
	c.t.Helper()
	a := c.send(method, path, body)
	if a.status != status {
		c.t.Errorf("%s %s %.100s gave %d %.300s, want %d", method, path, body, a.status, a.body, status)
	}
	return a
}

func (a answer) is(want string) {
	a.t.Helper()
	if a.body != want {
		a.t.Errorf("got %s, want %s", a.body, want)
	}
}

func (a answer) has(parts ...string) {
	a.t.Helper()
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			a.t.Errorf("no %s in %s", part, a.body)
		}
	}
}
