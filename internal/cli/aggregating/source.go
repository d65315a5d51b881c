package aggregating

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/url"
	"os"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/lifecycle"
	"github.com/ordertally/ordertally/internal/ops/expiry"
	"github.com/ordertally/ordertally/internal/ops/inspect"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
)

// These have no flags, because every user of a machine can read its command lines.
const (
	registryPasswordVariable = "ORDERTALLY_SCHEMA_REGISTRY_PASSWORD" //nolint:gosec // a name, not a password
	registryTokenVariable    = "ORDERTALLY_SCHEMA_REGISTRY_TOKEN"    //nolint:gosec // a name, not a token
)

// SourceFlags holds the flags that say how the input topics are read.
type SourceFlags struct {
	Source             string `group:"Upstream topics:" placeholder:"FILE" help:"YAML file that maps the input topics' messages to orders and items. Fixed when the pipeline is created; reset changes it, or with none takes it away."`
	SchemaRegistry     string `group:"Upstream topics:" placeholder:"URL" help:"Schema registry for Avro, Protobuf and JSON Schema (default: the one that the pipeline was created with). A bearer token goes in ORDERTALLY_SCHEMA_REGISTRY_TOKEN."`
	SchemaRegistryUser string `group:"Upstream topics:" placeholder:"NAME" help:"Log in to the registry as this user, with the password in ORDERTALLY_SCHEMA_REGISTRY_PASSWORD."`
	SchemaRegistryCA   string `group:"Upstream topics:" name:"schema-registry-ca" placeholder:"FILE" help:"PEM certificates to trust for the registry, in place of the system's."`

	SchemaRegistryCluster string `group:"Upstream topics:" placeholder:"ID" help:"The registry's cluster in Confluent Cloud, such as lsrc-abc123, for a bearer token."`
	SchemaRegistryPool    string `group:"Upstream topics:" placeholder:"ID" help:"The identity pool in Confluent Cloud, such as pool-abcd, for a bearer token."`
}

// LifecycleFlags holds the flags that answer for what has happened to an upstream table. None has a variable: an answer
// is for one occasion.
type LifecycleFlags struct {
	AcceptExpired  bool     `group:"Upstream topics:" env:"-" help:"Create or reset the pipeline though the start of an input topic has expired, and count what is left."`
	AcceptSnapshot []string `group:"Upstream topics:" env:"-" placeholder:"ID" help:"Delete the rows that this snapshot leaves out, though they are most of the table. The aggregator names the id when it stops."`
	IgnoreSnapshot []string `group:"Upstream topics:" env:"-" placeholder:"ID" help:"Keep the rows that this snapshot leaves out."`
}

func (f LifecycleFlags) answers() lifecycle.Answers {
	answers := lifecycle.Answers{}
	for _, id := range f.AcceptSnapshot {
		answers[id] = true
	}
	for _, id := range f.IgnoreSnapshot {
		answers[id] = false
	}
	return answers
}

// Upstream is those flags, read.
type Upstream struct {
	Spec      *source.Spec // nil without a file
	Registry  plain.RegistryOptions
	OwnBroker bool // the broker is embedded, so its producers come later

	FromBackup bool // a reset starts from one, so the input need not be whole
	LifecycleFlags

	setting *pipeline.Source
}

// Upstream reads the files that the flags name.
func (f SourceFlags) Upstream() (u Upstream, err error) {
	u.Registry = plain.RegistryOptions{
		URL: f.SchemaRegistry, User: f.SchemaRegistryUser, Password: os.Getenv(registryPasswordVariable), Token: os.Getenv(registryTokenVariable),
		Cluster: f.SchemaRegistryCluster, IdentityPool: f.SchemaRegistryPool,
	}
	address, err := url.Parse(f.SchemaRegistry)
	switch {
	case f.SchemaRegistry != "" && (err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.RawQuery != ""):
		return u, cli.Usagef("--schema-registry must be a URL such as http://registry:8081")
	case address.User != nil:
		return u, cli.Usagef("--schema-registry cannot hold a login: give --schema-registry-user, and the password in %s", registryPasswordVariable)
	case (u.Registry.User == "") != (u.Registry.Password == ""):
		return u, cli.Usagef("--schema-registry-user and %s must be given together", registryPasswordVariable)
	case u.Registry.Token == "" && f.SchemaRegistryCluster+f.SchemaRegistryPool != "":
		return u, cli.Usagef("--schema-registry-cluster and --schema-registry-pool need a bearer token in %s", registryTokenVariable)
	}
	if f.SchemaRegistryCA != "" {
		u.Registry.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
		if u.Registry.TLS.RootCAs, err = cli.Authorities("--schema-registry-ca", f.SchemaRegistryCA); err != nil {
			return u, err
		}
	}
	if f.Source == "none" {
		u.setting = &pipeline.Source{}
	} else if f.Source != "" {
		text, err := os.ReadFile(f.Source)
		if err == nil {
			u.Spec, err = source.Parse(f.Source, text)
		}
		if err != nil {
			return u, cli.Usagef("--source: %w", err)
		}
		u.setting = u.Spec.Setting()
	}
	return u, nil
}

// Names returns the names of a pipeline, with the topics that the source file names.
func (u Upstream) Names(flags cli.Names) (pipeline.Names, error) {
	names, err := u.Spec.Names(flags.Names())
	if err != nil {
		return names, cli.Usagef("--source: %w", err)
	}
	return names, nil
}

// Rules returns those of a pipeline that has just the source file.
func (u Upstream) Rules(names pipeline.Names) (source.Rules, error) {
	rules, err := source.RulesOf(names, pipeline.Features{Source: *u.setting}, u.Registry)
	rules.Spec = u.Spec // the file's own lines go in the errors
	return rules, err
}

// Options adds the source to a pipeline's options. Before a pipeline is created or reset, a new source is tried on a
// sample, and no input may have lost its start.
func (u Upstream) Options(options pipeline.Options, client *kafka.Client, log *slog.Logger) pipeline.Options {
	options.Source, options.Registry, options.Snapshots, options.Log = u.setting, u.Registry.URL, u.answers(), log
	options.Vet = func(ctx context.Context, names pipeline.Names, features *pipeline.Features) error {
		rules, err := source.RulesOf(names, *features, u.Registry)
		if err == nil && u.Spec != nil {
			rules.Spec = u.Spec // the file's own lines go in the errors
			err = inspect.Vet(ctx, client, names, rules, u.OwnBroker, log)
		}
		if err == nil && !u.FromBackup {
			features.Since, err = expiry.Check(ctx, client, rules, u.AcceptExpired)
		}
		return err
	}
	return options
}
