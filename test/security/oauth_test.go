package security

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/cli"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/testkit/poll"
	"github.com/ordertally/ordertally/pkg/stream"
)

func withTokens(oauth cli.OAuth) cli.Kafka {
	oauth.Extensions = []string{"logicalCluster=lkc-1", "identityPoolId=pool-1"}
	return cli.Kafka{Brokers: []string{node.addrs[bearer]}, Timeout: poll.Patience, Security: cli.Security{SASL: "oauthbearer", OAuth: oauth}}
}

func (p *pipeline) credentials(user, secret string) cli.Kafka {
	p.write("client-secret", secret+"\n")
	return withTokens(cli.OAuth{
		TokenURL: node.issuer.URL + "/token", ClientID: user, Scope: "kafka", ClientSecretFile: filepath.Join(p.shell.Dir, "client-secret"),
	})
}

func (p *pipeline) tokenFile(token string) cli.Kafka {
	path := filepath.Join(p.shell.Dir, "token")
	p.write("token.new", token+"\n")
	must(p.t, os.Rename(path+".new", path))
	return withTokens(cli.OAuth{TokenFile: path})
}

func TestTokensAreReplacedUnderLoad(t *testing.T) {
	needKafka(t)
	for _, source := range []string{"issuer", "file"} {
		t.Run(source, func(t *testing.T) {
			p, user := newPipeline(t), newUser()
			p.grant(user, append(on("topic", "Create", "*"), aggregatorRights...))
			flags, each := p.credentials(user, password), func() {}
			if source == "file" {
				each = func() { flags = p.tokenFile(node.issuer.sign(user, tokenSeconds)) }
				each()
			}
			client, err := flags.Client()
			must(t, err)
			defer client.Close()
			p.load(client, (2*tokenSeconds+3)*time.Second, each)
		})
	}
}

func TestTheCommandsLogInWithTokens(t *testing.T) {
	p, user := newPipeline(t), newUser()
	p.grant(user, append(on("topic", "Create Write", "*"), aggregatorRights...))
	flags := p.credentials(user, password)
	p.write("login.yaml", fmt.Sprintf(`
sasl: oauthbearer
sasl-token-url: %s
sasl-client-id: %s
sasl-client-secret-file: client-secret
sasl-scope: kafka
sasl-extension: [logicalCluster=lkc-1]
`, flags.TokenURL, user))
	p.run(access{listener: bearer}, 0, "ingest", "--config", "login.yaml", "--partitions", "2", "items.txt", "orders.csv")
	p.run(access{listener: bearer}, 0, "aggregator", "--config", "login.yaml", "--until-caught-up")

	login, err := stream.OAuthBearer(func(context.Context) (string, error) { return node.issuer.sign(user, 60), nil }, nil)
	must(t, err)
	own, err := stream.Connect(t.Context(), stream.Config{Brokers: flags.Brokers, Prefix: p.prefix, SASL: login})
	must(t, err)
	defer own.Close()
	totals, err := own.AddressTotals(t.Context())
	if err != nil || len(totals) != 1 || totals[0].Total.String() != "10.1" {
		t.Errorf("read %v, %v", totals, err)
	}
}

func TestARefusedTokenOrClientIsNamed(t *testing.T) {
	p := newPipeline(t)
	for cause, flags := range map[string]cli.Kafka{
		"401 Unauthorized, invalid_client": p.credentials("u0", password+"x"),
		"invalid_token":                    p.tokenFile(node.issuer.sign("u0", -30)),
	} {
		client, err := flags.Client()
		must(t, err)
		err = client.Ping(t.Context())
		client.Close()
		t.Log(err)
		if !stream.Denied(err) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), password) {
			t.Errorf("want a refusal with %q", cause)
		}
	}
}

func TestAnIssuerThatIsAwayIsWaitedFor(t *testing.T) {
	p, user := newPipeline(t), newUser()
	p.grant(user, observerRights)
	client, err := p.credentials(user, password).Client()
	must(t, err)
	defer client.Close()
	node.issuer.away.Store(user, true)
	var retried []string
	_, err = client.Topics(kafka.OnRetry(t.Context(), func(err error) {
		retried = append(retried, err.Error())
		node.issuer.away.Delete(user)
	}), p.prefix+".orders")
	must(t, err)
	if !slices.ContainsFunc(retried, func(text string) bool { return strings.Contains(text, "/token answers 503") }) {
		t.Errorf("retried %q", retried)
	}
}
