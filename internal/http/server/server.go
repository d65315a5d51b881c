// Package server runs an HTTP listener that only its owner can use: not other machines, and not other web pages.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// TokenVariable holds the bearer token. It has no flag, since other users can see a command line.
const TokenVariable = "ORDERTALLY_HTTP_TOKEN"

// containerVariable is set by the image. A published port does not reach a container's loopback.
const containerVariable = "ORDERTALLY_IN_CONTAINER"

// shutdownGrace is how long requests under way may take once the process is stopping.
const shutdownGrace = 5 * time.Second

// AnswerTimeout is how long a client has to take a whole answer.
const AnswerTimeout = 5 * time.Minute

// Options says how a listener is guarded. Errors name each by its flag.
type Options struct {
	TokenFile string   // without one, the token is in TokenVariable
	NoAuth    bool     // listen beyond loopback without a token
	Hosts     []string // names, besides localhost, by which a listener without a token may be reached
}

// AddressError says that an address cannot be used with these options.
type AddressError struct{ error }

// Server is a bound listener.
type Server struct {
	listener *gate
	guard    guard
	log      *slog.Logger
}

// Listen binds an address. One with no host, such as ":8080", is on loopback, except in the image with a token or
// NoAuth, where it is on every interface. The server must be closed.
func (f Options) Listen(address string, log *slog.Logger) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, AddressError{fmt.Errorf("--http %q is not HOST:PORT or :PORT", address)}
	}
	token, err := f.token()
	if err != nil {
		return nil, err
	}
	contained, mayOpen := os.Getenv(containerVariable) == "true", token != "" || f.NoAuth
	if host == "" {
		host = defaultHost(contained, mayOpen)
	}
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, AddressError{fmt.Errorf("--http %s: %w", address, err)}
	}
	if !resolved.IP.IsLoopback() && !mayOpen {
		return nil, AddressError{fmt.Errorf("--http %s is open to other machines: set %s or --http-token-file, or add --http-no-auth", address, TokenVariable)}
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP (choose another address with --http): %w", err)
	}
	if contained && resolved.IP.IsLoopback() {
		advice := "give --http :" + port
		if !mayOpen {
			advice += ", and set " + TokenVariable + " or add --http-no-auth"
		}
		log.Warn("HTTP is on the container's loopback, which a published port (docker run -p) cannot reach: " + advice)
	}
	return &Server{newGate(listener, connectionLimit()), guard{token: token, hosts: append([]string{"localhost", host}, f.Hosts...)}, log}, nil
}

// HasToken reports whether requests must carry a token.
func (s *Server) HasToken() bool { return s.guard.token != "" }

func defaultHost(contained, mayOpen bool) string {
	if contained && mayOpen {
		return "0.0.0.0"
	}
	return "127.0.0.1"
}

func (f Options) token() (string, error) {
	if f.TokenFile == "" {
		return strings.TrimSpace(os.Getenv(TokenVariable)), nil
	}
	data, err := os.ReadFile(f.TokenFile)
	if err != nil {
		return "", fmt.Errorf("--http-token-file: %w", err)
	}
	token := strings.TrimSpace(string(data))
	if token == "" {
		return "", fmt.Errorf("--http-token-file %s is empty", f.TokenFile)
	}
	return token, nil
}

// URL returns where the server is.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Close releases the address.
func (s *Server) Close() { _ = s.listener.Close() } // Serve may have closed it

// Serve answers with mux, and at /healthz, until the context ends.
func (s *Server) Serve(ctx context.Context, mux *http.ServeMux) error {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { JSON(w, http.StatusOK, Health{"ok"}) })
	server := &http.Server{
		Handler: s.listener.takeTurns(s.guard.protect(mux)), ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: AnswerTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ConnState: s.listener.track, ConnContext: withClient,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve HTTP: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // cuts the requests that are left; their clients see no 2xx
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}

// ServeDuring serves for as long as work runs, and ends work if serving fails.
func (s *Server) ServeDuring(ctx context.Context, mux *http.ServeMux, work func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	serving, stop := context.WithCancel(ctx)
	group.Go(func() error { return s.Serve(serving, mux) })
	group.Go(func() error {
		defer stop()
		return work(ctx)
	})
	return group.Wait()
}
