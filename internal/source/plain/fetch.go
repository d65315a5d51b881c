package plain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/ordertally/ordertally/internal/lifecycle"
)

const (
	requestTimeout    = 5 * time.Second
	maxReferences     = 100
	maxReferenceDepth = 16

	// maxAnswerBytes has room for the largest schema with every byte escaped.
	maxAnswerBytes = 8 * MaxSchemaBytes

	// A registry's own 404 has one of these codes.
	codeNoSuchSubject = 40401
	codeNoSuchVersion = 40402
	codeNoSuchSchema  = 40403
)

// document is a schema as a registry gives it. Unlike sr.Schema it takes any type, so that one that is not known is
// not mistaken for a broken answer.
type document struct {
	Name       string               `json:"-"` // by which others refer to it
	Subject    string               `json:"subject"`
	Text       string               `json:"schema"`
	Type       string               `json:"schemaType"`
	References []sr.SchemaReference `json:"references"`
}

func newClient(o RegistryOptions) (*sr.Client, error) {
	// These errors do not quote the URL, since a wrong one may hold a password.
	switch u, err := url.Parse(o.URL); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the schema registry's address must be a URL such as http://registry:8081")
	case u.User != nil:
		return nil, errors.New("the schema registry's URL cannot hold a login")
	case o.User != "" && o.Token != "":
		return nil, errors.New("the schema registry takes a user or a token, not both")
	case o.Token == "" && o.Cluster+o.IdentityPool != "":
		return nil, errors.New("the schema registry's cluster and identity pool go with a bearer token")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: o.TLS.Clone(), IdleConnTimeout: time.Minute}
	options := []sr.ClientOpt{sr.URLs(o.URL), sr.UserAgent("ordertally"), sr.HTTPClient(&http.Client{
		Transport: boundedTransport{transport},
		Timeout:   requestTimeout,
		// A redirect could take the login to another port, or out of TLS.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})}
	if o.User != "" {
		options = append(options, sr.BasicAuth(o.User, o.Password))
	} else if o.Token != "" {
		options = append(options, sr.BearerToken(o.Token), sr.PreReq(o.addCloudHeaders))
	}
	return sr.NewClient(options...)
}

func (o RegistryOptions) addCloudHeaders(request *http.Request) error {
	if o.Cluster != "" {
		request.Header.Set("Target-Sr-Cluster", o.Cluster)
	}
	if o.IdentityPool != "" {
		request.Header.Set("Confluent-Identity-Pool-Id", o.IdentityPool)
	}
	return nil
}

// boundedTransport cuts answers off, which sr would read whole. Only one that claims to be a schema ends with an
// *http.MaxBytesError.
type boundedTransport struct{ http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK && strings.Contains(response.Header.Get("Content-Type"), "json") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	} else {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, maxAnswerBytes), response.Body}
	}
	return response, nil
}

// fetch returns a schema and all that it refers to, each after those that it needs.
func (r *Registry) fetch(ctx context.Context, key schemaKey) (root document, references []document, err error) {
	id := key.id
	if root, err = r.getByID(ctx, key); err != nil {
		return root, nil, err
	}
	ctx = sr.WithParams(ctx, sr.ShowDeleted) // old messages outlive their subjects
	seen := map[string]bool{}
	var follow func(from document, depth int) error
	follow = func(from document, depth int) error {
		for _, ref := range from.References {
			if seen[ref.Name] {
				continue
			}
			if seen[ref.Name] = true; len(seen) > maxReferences || depth > maxReferenceDepth {
				return fmt.Errorf("schema %d has more than %d references, or they nest more than %d deep", id, maxReferences, maxReferenceDepth)
			}
			version := "latest"
			if ref.Version != -1 {
				version = strconv.Itoa(ref.Version)
			}
			subject := inContextOf(from.Subject, ref.Subject)
			what := fmt.Sprintf("subject %.100q version %s, which schema %d refers to", subject, version, id)
			d, _, err := r.get(ctx, what, "/subjects/"+url.PathEscape(subject)+"/versions/"+version)
			if err == nil {
				d.Subject = subject
				err = follow(d, depth+1)
			}
			if err != nil {
				return err
			}
			d.Name = ref.Name
			references = append(references, d)
		}
		return nil
	}
	err = follow(root, 1)
	return root, references, err
}

// inContextOf gives a subject that names no context that of its parent. A subject names one as :.context:name.
func inContextOf(parent, subject string) string {
	rest, qualified := strings.CutPrefix(parent, ":.")
	if !qualified || strings.HasPrefix(subject, ":.") {
		return subject
	}
	name, _, _ := strings.Cut(rest, ":")
	return ":." + name + ":" + subject
}

// getByID asks under the topic's subject, as Confluent's deserializers do, so that the registry looks in the context
// that has it. A producer may name its subjects after its records instead, and then the id must do alone.
func (r *Registry) getByID(ctx context.Context, key schemaKey) (document, error) {
	what, path := fmt.Sprintf("schema %d", key.id), fmt.Sprintf("/schemas/ids/%d", key.id)
	if key.subject != "" {
		d, status, err := r.get(sr.WithParams(ctx, sr.Subject(key.subject)), what, path)
		if status != http.StatusNotFound && status != http.StatusForbidden {
			return d, err
		}
	}
	d, _, err := r.get(ctx, what, path)
	return d, err
}

// get fetches one document, or returns the HTTP status of the refusal if there was one.
// Its errors never quote an answer, since a proxy's may repeat the login.
func (r *Registry) get(ctx context.Context, what, path string) (d document, status int, err error) {
	var body []byte
	err = r.client.Do(ctx, http.MethodGet, path, nil, &body)
	if err == nil && (json.Unmarshal(body, &d) != nil || d.Text == "") {
		err = errors.New("the answer is not a schema: is this the registry's URL?")
	}
	if _, cut := errors.AsType[*http.MaxBytesError](err); cut || err == nil && len(d.Text) > MaxSchemaBytes {
		return d, 0, fmt.Errorf("%s is larger than %d bytes", what, MaxSchemaBytes)
	}
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		if status = refusal.StatusCode; status == http.StatusNotFound {
			return d, status, r.notFound(what, refusal.ErrorCode)
		}
		err = fmt.Errorf("HTTP %d %s%s", refusal.StatusCode, http.StatusText(refusal.StatusCode), advice(refusal))
	} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("no answer in %s", requestTimeout) // net/http words this in several ways
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the rest repeats the URL
	}
	if err != nil {
		return d, status, &AwayError{r.url, fmt.Errorf("%s: %w", what, err)}
	}
	return d, 0, nil
}

// notFound explains a 404. Without a registry's code it comes from a wrong URL. Waiting would not mend that, and
// the message may be good, so the pipeline stops.
func (r *Registry) notFound(what string, code int) error {
	if code == codeNoSuchSubject || code == codeNoSuchVersion || code == codeNoSuchSchema {
		return fmt.Errorf("the schema registry has no %s", what)
	}
	return lifecycle.Stopf("%s is not a schema registry's API: asked for %s, it answers HTTP 404 without a registry's error code. "+
		"Give the right URL in --schema-registry; Apicurio's ends in /apis/ccompat/v7", r.url, what)
}

func advice(refusal *sr.ResponseError) string {
	switch status := refusal.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return ": check the login"
	case refusal.ErrorCode >= 1000:
		return fmt.Sprintf(" (error code %d)", refusal.ErrorCode)
	case status < http.StatusBadRequest:
		return ": is this the registry's URL?"
	}
	return ""
}
