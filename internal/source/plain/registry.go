package plain

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/singleflight"
)

const (
	// A schema that is missing or unreadable is not asked for again at once, but may be registered at any time.
	failureLife = 5 * time.Second
	maxFailures = 1024
)

// RegistryOptions says how to reach a schema registry.
type RegistryOptions struct {
	URL            string
	TLS            *tls.Config // nil for the system's authorities
	User, Password string      // a basic login
	Token          string      // or a bearer token

	// Confluent Cloud wants these two with a bearer token.
	Cluster, IdentityPool string
}

// AwayError says that the registry gave no answer about a schema. The message may be good, so it must wait.
type AwayError struct {
	URL string
	Err error
}

func (e *AwayError) Error() string {
	return fmt.Sprintf("waiting for the schema registry at %s: %v", e.URL, e.Err)
}
func (e *AwayError) Unwrap() error { return e.Err }

// Registry fetches schemas and remembers them. It is safe for concurrent use.
type Registry struct {
	url     string
	client  *sr.Client
	schemas sync.Map           // of *schema, by schemaKey; a key's schema never changes
	fetches singleflight.Group // by schemaKey

	mu       sync.Mutex
	failures map[schemaKey]failure
}

// schemaKey names a schema. Each of a registry's contexts counts its own ids, and the subject tells them apart.
type schemaKey struct {
	subject string // "" if it is not known
	id      uint32
}

// schema is a registry's schema, compiled.
type schema struct {
	encoding   Encoding
	appendJSON func(dst, body []byte) ([]byte, error)
}

type failure struct {
	err   error
	until time.Time
}

// NewRegistry returns a registry that connects on first use.
func NewRegistry(options RegistryOptions) (*Registry, error) {
	client, err := newClient(options)
	if err != nil {
		return nil, err
	}
	return &Registry{url: options.URL, client: client, failures: map[schemaKey]failure{}}, nil
}

func (r *Registry) cached(key schemaKey) *schema {
	found, _ := r.schemas.Load(key)
	s, _ := found.(*schema)
	return s
}

func (r *Registry) schema(ctx context.Context, key schemaKey) (*schema, error) {
	if s := r.cached(key); s != nil {
		return s, nil
	}
	if key.id > math.MaxInt32 { // a registry takes this for a wrong route, which would stop the pipeline
		return nil, fmt.Errorf("the message starts with a zero, but %d is too large for a schema's id", key.id)
	}
	// A fetch goes on when its first caller gives up, since others may wait for it. Each of its requests has a timeout.
	fetch := func() (any, error) { return r.loadOnce(context.WithoutCancel(ctx), key) }
	select {
	case result := <-r.fetches.DoChan(fmt.Sprint(key), fetch):
		s, _ := result.Val.(*schema)
		return s, result.Err
	case <-ctx.Done():
		return nil, &AwayError{r.url, ctx.Err()}
	}
}

// loadOnce loads a schema and remembers the outcome, unless an earlier call's outcome still holds.
func (r *Registry) loadOnce(ctx context.Context, key schemaKey) (*schema, error) {
	r.mu.Lock()
	failed := r.failures[key]
	r.mu.Unlock()
	if s := r.cached(key); s != nil {
		return s, nil
	} else if time.Now().Before(failed.until) {
		return nil, failed.err
	}
	s, err := r.load(ctx, key)
	if err == nil {
		r.schemas.Store(key, s)
	} else if _, away := errors.AsType[*AwayError](err); !away {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.failures) >= maxFailures {
			clear(r.failures)
		}
		r.failures[key] = failure{err, time.Now().Add(failureLife)}
	}
	return s, err
}

func (r *Registry) load(ctx context.Context, key schemaKey) (*schema, error) {
	root, references, err := r.fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	var s *schema
	switch root.Type {
	case "", "AVRO":
		s, err = compileAvro(root, references)
	case "PROTOBUF":
		s, err = compileProtobuf(root, references)
	case "JSON":
		s, err = compileJSONSchema(root, references)
	default:
		err = fmt.Errorf("its type %.20q is not AVRO, PROTOBUF or JSON", root.Type)
	}
	if err != nil {
		return nil, fmt.Errorf("schema %d cannot be read: %.300s", key.id, err.Error())
	}
	return s, nil
}
