package security

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ordertally/ordertally/internal/testkit/poll"
)

const scramUser = "scram"

func addSCRAMUser() error {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(node.addrs[plaintext]))
	if err != nil {
		return err
	}
	defer admin.Close()
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		user := kadm.UpsertSCRAM{User: scramUser, Mechanism: mechanism, Iterations: 4096, Password: scramPassword}
		altered, err := admin.AlterUserSCRAMs(context.Background(), nil, []kadm.UpsertSCRAM{user})
		if err != nil {
			return err
		}
		if err := altered.Error(); err != nil {
			return err
		}
	}
	return poll.Wait(func() error {
		users, err := admin.DescribeUserSCRAMs(context.Background(), scramUser)
		if n := len(users[scramUser].CredInfos); err == nil && n != 2 {
			return fmt.Errorf("the broker knows %d of 2 passwords", n)
		}
		return err
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func superUser(t *testing.T) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(node.addrs[plaintext]))
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

var usersTaken atomic.Int32

// newUser returns a PLAIN user. Names come round again, which is harmless: ACLs are for one test's prefix.
func newUser() string { return fmt.Sprint("u", usersTaken.Add(1)%plainUsers) }

// right is one ACL. Its name follows the prefix and a dot; a final * makes it a prefixed pattern.
type right struct{ operation, kind, name string }

func (r right) String() string { return r.operation + " " + r.kind + " " + r.name }

func on(kind, operations, names string) (rights []right) {
	for operation := range strings.FieldsSeq(operations) {
		for name := range strings.FieldsSeq(names) {
			rights = append(rights, right{operation, kind, name})
		}
	}
	return rights
}

// grant returns once the broker enforces the rights.
func (p *pipeline) grant(user string, rights []right) {
	t := p.t
	t.Helper()
	client, principal := superUser(t), "User:"+user
	create := kmsg.NewPtrCreateACLsRequest()
	for _, r := range rights {
		acl := kmsg.CreateACLsRequestCreation{
			Principal: principal, Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		}
		var prefixed bool
		if acl.ResourceName, prefixed = strings.CutSuffix(p.prefix+"."+r.name, "*"); prefixed {
			acl.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
		}
		must(t, acl.ResourceType.UnmarshalText([]byte(r.kind)))
		must(t, acl.Operation.UnmarshalText([]byte(r.operation)))
		create.Creations = append(create.Creations, acl)
	}
	_, err := create.RequestWith(t.Context(), client)
	must(t, err)
	for _, acl := range create.Creations {
		poll.Until(t, "an ACL on "+acl.ResourceName, func() error {
			found, err := (&kmsg.DescribeACLsRequest{
				ResourceType: acl.ResourceType, ResourceName: &acl.ResourceName, ResourcePatternType: acl.ResourcePatternType,
				Principal: &principal, Operation: acl.Operation, PermissionType: acl.PermissionType,
			}).RequestWith(t.Context(), client)
			if err == nil && len(found.Resources) == 0 {
				return fmt.Errorf("no %s yet", acl.Operation)
			}
			return err
		})
	}
}

// makeTopics creates the topics as docs/operations/security.md says.
func (p *pipeline) makeTopics(moreResults ...string) {
	t := p.t
	t.Helper()
	admin := kadm.NewClient(superUser(t))
	kept := map[string]*string{"cleanup.policy": new("delete"), "retention.ms": new("-1"), "retention.bytes": new("-1")}
	compacted := map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new("67108864")}
	var all []string
	create := func(names string, partitions int32, settings map[string]*string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, p.prefix+"."+name)
			_, err := admin.CreateTopic(t.Context(), partitions, 1, settings, p.prefix+"."+name)
			must(t, err)
		}
	}
	create("orders items shuffle", 2, kept)
	create("pipeline dead-letters", 1, kept)
	create("max-cost address-totals state positions "+strings.Join(moreResults, " "), 2, compacted)
	poll.Until(t, "the topics", func() error {
		ends, err := admin.ListEndOffsets(t.Context(), all...)
		if err != nil {
			return err
		}
		return ends.Error()
	})
}
