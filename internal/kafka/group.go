package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// leaveTimeout is how long leaving a group may take before its connections are cut.
	leaveTimeout = 2 * time.Second
	joinBackoff  = 200 * time.Millisecond
)

// Generation is one member's share of a group's partitions, between two rebalances.
type Generation struct {
	Group      string
	ID         int32
	MemberID   string
	Partitions []int32
}

// Membership describes a member of a group that deals out the partitions of one topic.
type Membership struct {
	Group, Topic   string
	Partitions     int32 // how many the topic has: a broker that has just started may list fewer
	SessionTimeout time.Duration
	Held           []int32 // the partitions that the member would like back

	Assigned func(Generation) // called for each generation; the member does not rejoin until it returns
	Failed   func(error)      // called for each failure to join that will be retried
}

// Join keeps a member in its group until the context ends or a failure is final, and then leaves.
func (c *Client) Join(ctx context.Context, m Membership) error {
	balancer := &stickyBalancer{topic: m.Topic, partitions: int(m.Partitions), claim: claim{Partitions: m.Held}}
	for {
		err := c.stayJoined(ctx, m, balancer)
		if _, lost := errors.AsType[*ConnectionError](err); !lost {
			return err
		}
		// kafka-go keeps to the first broker that takes a connection, even a frozen one. A ping finds a broker that
		// answers, and tells a refused login from a lost connection.
		m.Failed(err)
		if err := c.Ping(ctx); Denied(err) {
			return err
		}
		if Sleep(ctx, joinBackoff) != nil {
			return nil
		}
	}
}

// stayJoined is Join until a connection fails.
func (c *Client) stayJoined(ctx context.Context, m Membership, balancer *stickyBalancer) error {
	brokers := c.candidates()
	connections, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: m.Group, Brokers: brokers, Topics: []string{m.Topic},
		Dialer:         &kafka.Dialer{ClientID: c.options.ClientID, Timeout: dialTimeout, DialFunc: c.dialUntil(connections)},
		GroupBalancers: []kafka.GroupBalancer{balancer},
		SessionTimeout: m.SessionTimeout, RebalanceTimeout: m.SessionTimeout,
		HeartbeatInterval: min(m.SessionTimeout/4, 500*time.Millisecond),
		JoinGroupBackoff:  joinBackoff,
	})
	if err != nil {
		return fmt.Errorf("join group %s: %w", m.Group, err)
	}
	defer func() {
		// Close waits for a join under way, which can last a whole rebalance timeout.
		defer time.AfterFunc(leaveTimeout, cut).Stop()
		_ = group.Close() // always nil
	}()
	for {
		next, err := group.Next(ctx)
		code, _ := errors.AsType[kafka.Error](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			generation := Generation{Group: m.Group, ID: next.ID, MemberID: next.MemberID}
			for _, assignment := range next.Assignments[m.Topic] {
				generation.Partitions = append(generation.Partitions, int32(assignment.ID))
			}
			balancer.hold(generation)
			m.Assigned(generation)
		case code == kafka.InvalidSessionTimeout:
			return fmt.Errorf("the broker refuses a session timeout of %s (see its group.min.session.timeout.ms and group.max.session.timeout.ms)", m.SessionTimeout)
		case unauthorized(code), code == kafka.InconsistentGroupProtocol, code == kafka.InvalidGroupId:
			return refusal(int16(code), nil, "join group", m.Group)
		case code == 0 || Denied(err):
			return c.unreachable(brokers[0], fmt.Errorf("join group %s: %s", m.Group, err.Error()))
		case code != kafka.RebalanceInProgress:
			m.Failed(fmt.Errorf("join group %s: %w", m.Group, err))
		}
	}
}

// dialUntil returns a dial function whose connections close when lifetime ends.
func (c *Client) dialUntil(lifetime context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if err := lifetime.Err(); err != nil {
			return nil, err
		}
		conn, err := c.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &boundConn{conn, context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil
	}
}

type boundConn struct {
	net.Conn
	release func() bool
}

func (c *boundConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// Confirm asks the coordinator whether the generation is still the group's current one.
func (c *Client) Confirm(ctx context.Context, g Generation) error {
	request := &kmsg.HeartbeatRequest{Version: 2, Group: g.Group, Generation: g.ID, MemberID: g.MemberID}
	return c.Retry(ctx, func(ctx context.Context) error {
		return askCoordinator(ctx, c, groupKey(g.Group), request, func(response *kmsg.HeartbeatResponse) error {
			return refusal(response.ErrorCode, nil, "confirm membership of group", g.Group)
		})
	})
}

// Superseded reports whether err only says that a generation is over.
func Superseded(err error) bool {
	return errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.UnknownMemberId)
}

// CommitOffsets stores a group's offsets, outside any transaction, some with a note. It is tried once.
func (c *Client) CommitOffsets(ctx context.Context, g Generation, offsets Offsets, notes map[Partition]string) error {
	topics := map[string][]kmsg.OffsetCommitRequestTopicPartition{}
	for p, offset := range offsets {
		topics[p.Topic] = append(topics[p.Topic], kmsg.OffsetCommitRequestTopicPartition{Partition: p.Index, Offset: offset, LeaderEpoch: -1, Metadata: new(notes[p])})
	}
	request := &kmsg.OffsetCommitRequest{Version: 7, Group: g.Group, Generation: g.ID, MemberID: g.MemberID, RetentionTimeMillis: -1}
	for name, partitions := range topics {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: name, Partitions: partitions})
	}
	return askCoordinator(ctx, c, groupKey(g.Group), request, func(response *kmsg.OffsetCommitResponse) (err error) {
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				err = worse(err, refusal(p.ErrorCode, nil, "commit the group offset of", Partition{t.Topic, p.Partition}))
			}
		}
		return err
	})
}

// OffsetNotes returns the notes that a group's offsets of a topic were last committed with, by partition.
func (c *Client) OffsetNotes(ctx context.Context, group string, topic Topic) (notes map[int32]string, err error) {
	request := &kmsg.OffsetFetchRequest{Version: 5, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{
		{Topic: topic.Name, Partitions: byTopic(PartitionsOf(topic))[topic.Name]},
	}}
	err = c.Retry(ctx, func(ctx context.Context) error {
		notes = map[int32]string{}
		return askCoordinator(ctx, c, groupKey(group), request, func(response *kmsg.OffsetFetchResponse) error {
			for _, t := range response.Topics {
				for _, p := range t.Partitions {
					if p.Metadata != nil {
						notes[p.Partition] = *p.Metadata
					}
				}
			}
			return refusal(response.ErrorCode, nil, "read the offsets of group", group)
		})
	})
	if errors.Is(err, kafka.GroupIdNotFound) {
		return nil, nil
	}
	return notes, err
}
