package aggregating

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/url"
	"os"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/kafka"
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
}

// Upstream is those flags, read.
type Upstream struct {
	Spec      *source.Spec // nil without a file
	Registry  plain.RegistryOptions
	OwnBroker bool // the broker is embedded, so its producers come later

	setting *pipeline.Source
}

// Upstream reads the files that the flags name.
func (f SourceFlags) Upstream() (u Upstream, err error) {
	u.Registry = plain.RegistryOptions{
		URL: f.SchemaRegistry, User: f.SchemaRegistryUser, Password: os.Getenv(registryPasswordVariable), Token: os.Getenv(registryTokenVariable),
	}
	address, err := url.Parse(f.SchemaRegistry)
	switch {
	case f.SchemaRegistry != "" && (err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.RawQuery != ""):
		return u, cli.Usagef("--schema-registry must be a URL such as http://registry:8081")
	case address.User != nil:
		return u, cli.Usagef("--schema-registry cannot hold a login: give --schema-registry-user, and the password in %s", registryPasswordVariable)
	case (u.Registry.User == "") != (u.Registry.Password == ""):
		return u, cli.Usagef("--schema-registry-user and %s must be given together", registryPasswordVariable)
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

// Options adds the source to a pipeline's options, and has a new one tried on a sample first.
func (u Upstream) Options(options pipeline.Options, client *kafka.Client, log *slog.Logger) pipeline.Options {
	options.Source, options.Registry, options.Log = u.setting, u.Registry.URL, log
	if u.Spec != nil {
		options.Vet = func(ctx context.Context, names pipeline.Names, features pipeline.Features) error {
			rules, err := source.RulesOf(features, u.Registry)
			if rules.Spec = u.Spec; err != nil { // the file's own lines go in the errors
				return err
			}
			return inspect.Vet(ctx, client, names, rules, u.OwnBroker, log)
		}
	}
	return options
}
