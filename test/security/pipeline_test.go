package security

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/binaries"
	"github.com/ordertally/ordertally/internal/testkit/testbroker"
	"github.com/ordertally/ordertally/pkg/order"
	"github.com/ordertally/ordertally/pkg/stream"
)

// access is one way to reach the node, for the commands and for pkg/stream alike.
type access struct {
	listener                  string
	ca, cert                  string // names of certificates
	mechanism, user, password string
}

func as(user string) access {
	return access{listener: saslOnly, mechanism: "plain", user: user, password: password}
}

type pipeline struct {
	t      *testing.T
	shell  *binaries.Shell
	prefix string
}

func newPipeline(t *testing.T) *pipeline {
	t.Helper()
	needKafka(t)
	p := &pipeline{t, binaries.NewShell(t), testbroker.Prefix()}
	p.write("items.txt", "1 pen 2.5\n1 ink 7.25\n")
	p.write("orders.csv", "1,10.10,10.10,north,2020-02-21 00:00:00,,0\n")
	p.write("bad.txt", "1 pen 2.5\n1 pen dear\n")
	return p
}

func (p *pipeline) write(name, content string) {
	p.t.Helper()
	must(p.t, os.WriteFile(filepath.Join(p.shell.Dir, name), []byte(content), 0o600))
}

// run expects an exit status and no password in the output, and returns standard error.
func (p *pipeline) run(a access, status int, name string, args ...string) string {
	p.t.Helper()
	return p.runFrom(binaries.Dir(p.t), a, status, name, args...)
}

// runFrom is run for a command of the build in the folder dir.
func (p *pipeline) runFrom(dir string, a access, status int, name string, args ...string) string {
	p.t.Helper()
	// With this timeout, a command that retries a refusal outlasts the test's patience.
	args = slices.Concat(args, []string{"--brokers", node.addrs[a.listener], "--prefix", p.prefix, "--timeout", "1h", "--log-level", "debug"})
	if a.ca != "" {
		args = append(args, "--tls-ca", certFile(a.ca+".crt"))
	}
	if a.cert != "" {
		args = append(args, "--tls-cert", certFile(a.cert+".crt"), "--tls-key", certFile(a.cert+".key"))
	}
	if a.mechanism != "" {
		p.write("secret", a.password+"\n")
		args = append(args, "--sasl", a.mechanism, "--sasl-user", a.user, "--sasl-password-file", "secret")
	}
	command := p.shell.StartFrom(dir, name, args...).Expect(status)
	if strings.Contains(command.Stdout()+command.Stderr(), password) {
		p.t.Errorf("%s printed the password", name)
	}
	return command.Stderr()
}

// refused expects status 1 and a last line that holds all the causes.
func (p *pipeline) refused(a access, causes []string, name string, args ...string) {
	p.t.Helper()
	lines := strings.Split(strings.TrimSpace(p.run(a, 1, name, args...)), "\n")
	last := lines[len(lines)-1]
	p.t.Log(last)
	for _, cause := range causes {
		if !strings.Contains(last, cause) {
			p.t.Errorf("%s does not name %q", name, cause)
		}
	}
}

func (p *pipeline) connect(a access) (*stream.Client, error) {
	p.t.Helper()
	config := stream.Config{Brokers: []string{node.addrs[a.listener]}, Prefix: p.prefix, Partitions: 2}
	if a.ca != "" {
		trusted, err := os.ReadFile(certFile(a.ca + ".crt"))
		must(p.t, err)
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		config.TLS.RootCAs.AppendCertsFromPEM(trusted)
	}
	if a.cert != "" {
		pair, err := tls.LoadX509KeyPair(certFile(a.cert+".crt"), certFile(a.cert+".key"))
		must(p.t, err)
		config.TLS.Certificates = []tls.Certificate{pair}
	}
	if a.mechanism != "" {
		config.SASL = &stream.SASL{Mechanism: a.mechanism, Username: a.user, Password: a.password}
	}
	client, err := stream.Connect(p.t.Context(), config)
	if err == nil {
		p.t.Cleanup(client.Close)
	}
	return client, err
}

func (p *pipeline) client(a access) *stream.Client {
	p.t.Helper()
	client, err := p.connect(a)
	must(p.t, err)
	return client
}

var secondOrder = order.Order{ID: "2", Total: order.MustAmount("0.25"), Address: "north"}

// tally sends through ingest and pkg/stream, aggregates, and checks the results in the files and through pkg/stream.
func (p *pipeline) tally(producer, aggregator, consumer access) {
	t := p.t
	t.Helper()
	p.run(producer, 0, "ingest", "--partitions", "2", "items.txt", "orders.csv")
	must(t, p.client(producer).PublishOrders(t.Context(), secondOrder))
	p.run(aggregator, 0, "aggregator", "--until-caught-up", "--out", "out")

	for name, want := range map[string]string{
		"max-cost.csv":       "order_id,goods_id,cost\n1,ink,7.25\n",
		"address-totals.csv": "address,total,orders,paid,refund,currency\nnorth,10.35,2,10.1,0,\n",
	} {
		got, err := os.ReadFile(filepath.Join(p.shell.Dir, "out", name))
		must(t, err)
		if string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	reader := p.client(consumer)
	totals, err := reader.AddressTotals(t.Context())
	must(t, err)
	costs, err := reader.MaxCosts(t.Context())
	must(t, err)
	if len(totals) != 1 || len(costs) != 1 || fmt.Sprint(totals[0].Total, costs[0].Cost) != "10.35 7.25" {
		t.Errorf("pkg/stream read %v and %v", totals, costs)
	}
}
