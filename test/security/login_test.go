package security

import (
	"strings"
	"testing"
)

func TestEveryWayIn(t *testing.T) {
	needKafka(t)
	user := newUser()
	for name, c := range map[string]struct {
		access
		principal string
	}{
		"TLS":           {access{listener: tlsOnly, ca: "ca"}, "ANONYMOUS"},
		"mutual TLS":    {access{listener: mutualTLS, ca: "ca", cert: "client"}, "CN=client"},
		"PLAIN":         {access{saslTLS, "ca", "", "plain", user, password}, user},
		"SCRAM-SHA-256": {access{saslTLS, "ca", "", "scram-sha-256", scramUser, scramPassword}, scramUser},
		"SCRAM-SHA-512": {access{saslTLS, "ca", "", "SCRAM-SHA-512", scramUser, scramPassword}, scramUser},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(t)
			p.grant(c.principal, append(on("topic", "Create Write", "*"), aggregatorRights...))
			p.tally(c.access, c.access, c.access)
		})
	}
}

func TestARefusedLoginIsNamed(t *testing.T) {
	needKafka(t)
	for name, c := range map[string]struct {
		access
		cause string
	}{
		"wrong PLAIN password":  {access{saslTLS, "ca", "", "plain", "u0", password + "x"}, "SASL Authentication Failed"},
		"wrong SCRAM password":  {access{saslTLS, "ca", "", "scram-sha-512", scramUser, password}, "SASL Authentication Failed"},
		"mechanism not enabled": {access{saslOnly, "", "", "scram-sha-256", scramUser, scramPassword}, "Unsupported SASL Mechanism"},
		"untrusted broker":      {access{listener: tlsOnly, ca: "stranger"}, "unknown authority"},
		"no client certificate": {access{listener: mutualTLS, ca: "ca"}, "certificate"},
		"untrusted client":      {access{listener: mutualTLS, ca: "ca", cert: "stranger"}, "certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(t)
			causes := []string{"cannot log in", node.addrs[c.listener], c.cause}
			p.refused(c.access, causes, "ingest", "items.txt")
			p.refused(c.access, causes, "aggregator")
			if _, err := p.connect(c.access); err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), password) {
				t.Errorf("Connect: %v, want %q", err, c.cause)
			}
		})
	}
}
