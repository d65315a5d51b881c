package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicID tells a topic from an earlier or later one of the same name.
type TopicID [16]byte

// String returns the id as Kafka's tools print it.
func (id TopicID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// MarshalText returns what String does.
func (id TopicID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what String prints.
func (id *TopicID) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.DecodeString(string(text))
	if err != nil || len(raw) != len(id) {
		return fmt.Errorf("%q is not a topic id", text)
	}
	*id = TopicID(raw)
	return nil
}

// Topic describes an existing topic.
type Topic struct {
	Name        string
	ID          TopicID
	Partitions  int32
	Replication int16
}

// Partition returns the topic's partition of that index.
func (t Topic) Partition(index int32) Partition { return Partition{Topic: t.Name, Index: index} }

// PartitionsOf lists every partition of the topics.
func PartitionsOf(topics ...Topic) []Partition {
	var all []Partition
	for _, topic := range topics {
		for index := range topic.Partitions {
			all = append(all, topic.Partition(index))
		}
	}
	return all
}

// Topics describes those of the named topics that exist; with no names, all topics.
func (c *Client) Topics(ctx context.Context, names ...string) (topics map[string]Topic, err error) {
	err = c.Retry(ctx, func(ctx context.Context) error {
		topics, err = c.refresh(ctx, names)
		return err
	})
	return topics, err
}

// Ping succeeds once a broker answers at the address that the cluster advertises for it.
func (c *Client) Ping(ctx context.Context) error {
	return c.Retry(ctx, func(ctx context.Context) error {
		request := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{}}
		response, err := askAny[*kmsg.MetadataResponse](ctx, c, request)
		for _, broker := range response.Brokers {
			if _, err = ask[*kmsg.MetadataResponse](ctx, c, hostPort(broker.Host, broker.Port), request); err == nil {
				break
			}
		}
		return err
	})
}

func (c *Client) refresh(ctx context.Context, names []string) (map[string]Topic, error) {
	request := &kmsg.MetadataRequest{Version: 12}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := askAny[*kmsg.MetadataResponse](ctx, c, request)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, broker := range response.Brokers {
		c.brokers[broker.NodeID] = hostPort(broker.Host, broker.Port)
	}
	c.controller = response.ControllerID
	topics := map[string]Topic{}
	for _, t := range response.Topics {
		if t.Topic == nil || kafka.Error(t.ErrorCode) == kafka.UnknownTopicOrPartition {
			continue
		}
		if err := refusal(t.ErrorCode, nil, "describe topic", *t.Topic); err != nil {
			return nil, err
		}
		topic := Topic{Name: *t.Topic, ID: t.TopicID, Partitions: int32(len(t.Partitions))}
		for _, p := range t.Partitions {
			topic.Replication = int16(len(p.Replicas))
			partition := topic.Partition(p.Partition)
			c.leaders[partition], c.epochs[partition] = p.Leader, max(c.epochs[partition], int64(p.LeaderEpoch))
		}
		topics[topic.Name] = topic
	}
	return topics, nil
}

// Elections returns a number that rises whenever a description of topics shows that one of the partitions has had a
// new leader, or a broker stops answering a reader, which may be all that shows of a restart. Only then can a log have
// lost its tail.
func (c *Client) Elections(partitions ...Partition) (sum int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range partitions {
		sum += c.epochs[p]
	}
	return sum + c.breaks.Load()
}

// knownEpochs returns the highest leader epoch that a description has shown for each of the partitions.
func (c *Client) knownEpochs(partitions []Partition) Offsets {
	c.mu.Lock()
	defer c.mu.Unlock()
	epochs := make(Offsets, len(partitions))
	for _, p := range partitions {
		epochs[p] = c.epochs[p]
	}
	return epochs
}

// controllerAddress returns where to create and delete topics, as of the last refresh. Only under KRaft does every
// broker forward such requests.
func (c *Client) controllerAddress() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	// While there is no controller, any broker gives the error to retry on.
	return cmp.Or(c.brokers[c.controller], c.preferred, c.options.Brokers[0])
}

// byLeader groups partitions by their leaders' addresses. It returns those it could place, and an error for the rest.
func (c *Client) byLeader(ctx context.Context, partitions []Partition) (map[string][]Partition, error) {
	groups, unplaced := c.place(partitions)
	if len(unplaced) == 0 {
		return groups, nil
	}
	names := map[string]bool{}
	for _, p := range unplaced {
		names[p.Topic] = true
	}
	topics, err := c.refresh(ctx, slices.Collect(maps.Keys(names)))
	if groups, unplaced = c.place(partitions); len(unplaced) == 0 || err != nil {
		return groups, err
	}
	code := kafka.LeaderNotAvailable
	if unplaced[0].Index >= topics[unplaced[0].Topic].Partitions {
		code = kafka.UnknownTopicOrPartition
	}
	return groups, refusal(int16(code), nil, "find the leader of", unplaced[0])
}

func (c *Client) place(partitions []Partition) (groups map[string][]Partition, unplaced []Partition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	groups = map[string][]Partition{}
	for _, p := range partitions {
		if leader, known := c.leaders[p]; known && c.brokers[leader] != "" {
			groups[c.brokers[leader]] = append(groups[c.brokers[leader]], p)
		} else {
			unplaced = append(unplaced, p)
		}
	}
	return groups, unplaced
}

// forget makes the next request for these partitions look up their leaders again.
func (c *Client) forget(partitions ...Partition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range partitions {
		delete(c.leaders, p)
	}
}

// atLeaders calls send once for each leader of the partitions, and forgets the leaders of a call that failed.
func (c *Client) atLeaders(ctx context.Context, partitions []Partition, send func(address string, partitions []Partition) error) error {
	groups, err := c.byLeader(ctx, partitions)
	failures := make(chan error, len(groups))
	for address, group := range groups {
		go func() {
			err := send(address, group)
			if err != nil {
				c.forget(group...)
			}
			failures <- err
		}()
	}
	for range groups {
		err = worse(err, <-failures)
	}
	return err
}

// byTopic groups partition indexes as requests list them.
func byTopic(partitions []Partition) map[string][]int32 {
	topics := map[string][]int32{}
	for _, p := range partitions {
		topics[p.Topic] = append(topics[p.Topic], p.Index)
	}
	return topics
}

// Reach returns once a broker has answered a question about a topic. A refusal is an answer too, since the user may not
// be allowed to see that topic.
func (c *Client) Reach(ctx context.Context, topic string) error {
	_, err := c.Topics(ctx, topic)
	if _, answered := errors.AsType[*RefusedError](err); answered {
		return nil
	}
	return err
}
