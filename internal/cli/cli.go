// Package cli holds what the commands share: parsing, logging, signals, exit statuses and common flags.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitRejected
)

// version is set by -ldflags "-X github.com/ordertally/ordertally/internal/cli.version=…".
var version string

// ErrRejected says that the work is done, but some input was rejected and has been reported.
var ErrRejected = errors.New("some input was rejected")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef returns an error that blames the command line.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Version returns the version of this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "unknown")
	}
	return cmp.Or(version, "unknown")
}

type globals struct {
	Config     string           `placeholder:"FILE" help:"YAML file of flags, by name. Arguments and the environment override it."`
	LogLevel   string           `group:"Logging:" default:"warn" enum:"debug,info,warn,error" help:"Least level to log: debug, info, warn or error."`
	LogFormat  string           `group:"Logging:" default:"text" enum:"text,json" help:"Format of the log on standard error: text or json."`
	CPUProfile string           `name:"cpu-profile" group:"Logging:" placeholder:"DIR" help:"Leave a profile for go tool pprof in that folder."`
	Version    kong.VersionFlag `env:"-" help:"Print the version."`
	FlagModel  modelFlag        `env:"-" hidden:"" help:"Print the subcommands and their flags as JSON."`
}

func (g globals) logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(g.LogLevel)) // the enum has checked it
	options := &slog.HandlerOptions{Level: level}
	if g.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// Main parses the command line into a kong grammar, runs the chosen command and exits.
//
// Run methods may ask for a *slog.Logger, and for a context.Context that SIGINT or SIGTERM ends.
func Main(name, description string, grammar any) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal kills
	os.Exit(run(ctx, name, description, grammar, os.Args[1:], os.Stderr))
}

func run(ctx context.Context, name, description string, grammar any, args []string, stderr io.Writer) int {
	var flags globals
	parser := kong.Must(grammar,
		kong.Name(name), kong.Description(description), kong.Embed(&flags),
		kong.DefaultEnvars("ORDERTALLY"), kong.Vars{"version": name + " " + Version()},
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Help(printHelp), withConfig(),
	)
	command, err := parser.Parse(args)
	if err != nil {
		err = usageError{err}
	} else {
		err = profiled(flags.CPUProfile, name, func() error { return command.Run(flags.logger(stderr)) })
	}
	_, usage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, ErrRejected):
		return exitRejected
	case usage:
		fmt.Fprintf(stderr, "%s: %v\nRun `%[1]s --help` for usage.\n", name, err)
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintf(stderr, "%s: interrupted before the work was done\n", name)
	default:
		fmt.Fprintf(stderr, "%s: %v\n", name, err)
	}
	return exitFailed
}
