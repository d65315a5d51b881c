package main

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/results/postgres"
)

// postgresVariable is read apart from the flag, since only it may hold a password.
const postgresVariable = "ORDERTALLY_POSTGRES"

type sinkCommand struct {
	Postgres       string    `env:"-" placeholder:"URL" help:"The database, as postgres://USER@HOST:5432/DATABASE (or set ORDERTALLY_POSTGRES). Give the password in PGPASSWORD, a passfile or that variable."`
	PostgresSchema string    `placeholder:"NAME" help:"Schema of the tables, one for each pipeline (default: the prefix)."`
	UntilCaughtUp  bool      `help:"Exit once all that was in the result topics at the start is in the tables."`
	HTTP           string    `name:"http" placeholder:"HOST:PORT" help:"Serve /healthz, /readyz and /metrics there."`
	Guard          cli.Guard `embed:""`
}

func (s *sinkCommand) Run(ctx context.Context, shared *commands, log *slog.Logger) error {
	options, err := s.options(shared, log)
	if err != nil {
		return err
	}
	client, err := shared.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Reach(ctx, options.Names.DeadLetters()); ctx.Err() != nil && !s.UntilCaughtUp {
		return nil
	} else if err != nil {
		return err
	}
	sink := postgres.New(client, options)
	if s.HTTP == "" {
		return sink.Run(ctx)
	}
	listener, err := s.Guard.Listen(s.HTTP, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	mux := http.NewServeMux()
	sink.Register(mux)
	return listener.ServeDuring(ctx, mux, sink.Run)
}

func (s *sinkCommand) options(shared *commands, log *slog.Logger) (options postgres.Options, err error) {
	options = postgres.Options{
		Names: shared.Names.Names(), Schema: cmp.Or(s.PostgresSchema, shared.Prefix),
		UntilCaughtUp: s.UntilCaughtUp, Timeout: shared.Timeout, Log: log,
	}
	place, address := "--postgres", s.Postgres
	if address == "" {
		place, address = postgresVariable, os.Getenv(postgresVariable)
	}
	switch {
	case address == "":
		return options, cli.Usagef("sink needs --postgres URL, or the variable %s", postgresVariable)
	case postgres.HasPassword(s.Postgres):
		return options, cli.Usagef("--postgres holds a password, which other users can see in a command line: give it in PGPASSWORD or a passfile (~/.pgpass or PGPASSFILE), or put the whole URL in %s", postgresVariable)
	case len(options.Schema) > postgres.MaxSchemaBytes:
		return options, cli.Usagef("%q is too long for a schema: give a --postgres-schema of up to %d bytes", options.Schema, postgres.MaxSchemaBytes)
	}
	if options.Database, err = postgres.ParseURL(address); err != nil {
		return options, cli.Usagef("%s: %w", place, err)
	}
	return options, nil
}
