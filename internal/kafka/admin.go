package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"strconv"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// brokerTimeoutMillis is how long a broker may work on a request. It is under attemptTimeout, so that the broker's
// own error arrives first.
const brokerTimeoutMillis = 6000

// TopicSpec describes a topic to create.
type TopicSpec struct {
	Name        string            `json:"name"`
	Partitions  int32             `json:"partitions"`
	Replication int16             `json:"replication"` // 0 is the broker's default
	Settings    map[string]string `json:"settings"`
}

// CreateTopics creates those of the topics that are missing, and describes them all.
func (c *Client) CreateTopics(ctx context.Context, specs ...TopicSpec) (topics map[string]Topic, err error) {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	err = c.Retry(ctx, func(ctx context.Context) error {
		if topics, err = c.refresh(ctx, names); err != nil {
			return err
		}
		request := &kmsg.CreateTopicsRequest{Version: 5, TimeoutMillis: brokerTimeoutMillis}
		for _, spec := range specs {
			if _, exists := topics[spec.Name]; !exists {
				request.Topics = append(request.Topics, spec.request())
			}
		}
		if len(request.Topics) == 0 {
			return nil
		}
		response, err := ask[*kmsg.CreateTopicsResponse](ctx, c, c.controllerAddress(), request)
		for _, t := range response.Topics {
			if kafka.Error(t.ErrorCode) != kafka.TopicAlreadyExists {
				err = worse(err, refusal(t.ErrorCode, t.ErrorMessage, "create topic", t.Topic))
			}
		}
		// The next attempt waits for the new topics to show in the metadata.
		return worse(err, refusal(int16(kafka.UnknownTopicOrPartition), nil, "see the new topic", request.Topics[0].Topic))
	})
	return topics, err
}

func (s TopicSpec) request() kmsg.CreateTopicsRequestTopic {
	topic := kmsg.CreateTopicsRequestTopic{Topic: s.Name, NumPartitions: s.Partitions, ReplicationFactor: s.Replication}
	if s.Replication == 0 {
		topic.ReplicationFactor = -1
	}
	for name, value := range s.Settings {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return topic
}

// ReplicationFactor is where ValidateTopic tells, among the settings, how many replicas the topic would have.
const ReplicationFactor = "replication.factor"

// ValidateTopic asks whether the topic could be created, and returns the settings that it would have. A broker may
// leave some out, and leaves out all for a user without DescribeConfigs.
func (c *Client) ValidateTopic(ctx context.Context, spec TopicSpec) (settings map[string]string, err error) {
	err = c.Retry(ctx, func(ctx context.Context) error {
		if _, err := c.refresh(ctx, []string{spec.Name}); err != nil { // finds the controller
			return err
		}
		settings, err = c.createTopic(ctx, spec, true)
		return err
	})
	return settings, err
}

func (c *Client) createTopic(ctx context.Context, spec TopicSpec, validateOnly bool) (map[string]string, error) {
	request := &kmsg.CreateTopicsRequest{Version: 5, TimeoutMillis: brokerTimeoutMillis, ValidateOnly: validateOnly}
	request.Topics = append(request.Topics, spec.request())
	response, err := ask[*kmsg.CreateTopicsResponse](ctx, c, c.controllerAddress(), request)
	settings := map[string]string{}
	for _, t := range response.Topics {
		err = worse(err, refusal(t.ErrorCode, t.ErrorMessage, "create topic", t.Topic))
		if t.ReplicationFactor > 0 {
			settings[ReplicationFactor] = strconv.Itoa(int(t.ReplicationFactor))
		}
		for _, config := range t.Configs {
			if config.Value != nil {
				settings[config.Name] = *config.Value
			}
		}
	}
	return settings, err
}

// ReplaceTopic creates a topic in the place of any that has its name, and returns what ValidateTopic does.
//
// A client that asks for auto-creation takes a name back as soon as its broker has heard of the deletion. So the
// creation does not wait for the deletion's answer: it is repeated meanwhile, to be next in the controller's queue.
func (c *Client) ReplaceTopic(ctx context.Context, spec TopicSpec) (settings map[string]string, err error) {
	var old Topic
	err = c.Retry(ctx, func(ctx context.Context) error {
		topics, err := c.refresh(ctx, []string{spec.Name})
		if err != nil {
			return err
		}
		deleted := make(chan error, 1)
		if old = topics[spec.Name]; old.Name == "" {
			deleted <- nil
		} else {
			go func() { deleted <- c.deleteTopic(ctx, old) }()
		}
		for last := false; !last; {
			last = len(deleted) > 0
			if settings, err = c.createTopic(ctx, spec, false); !errors.Is(err, kafka.TopicAlreadyExists) {
				<-deleted //nolint:errcheck // the name was free, so how it came to be does not matter
				return err
			}
		}
		return worse(<-deleted, refusal(int16(kafka.RequestTimedOut), nil, "get ahead of a client that keeps creating topic", spec.Name))
	})
	if err != nil {
		return nil, err
	}
	return settings, c.Retry(ctx, func(ctx context.Context) error {
		topics, err := c.refresh(ctx, []string{spec.Name})
		if topic, exists := topics[spec.Name]; err != nil || exists && topic.ID != old.ID {
			return err
		}
		return refusal(int16(kafka.UnknownTopicOrPartition), nil, "see the new topic", spec.Name)
	})
}

// deleteTopic takes a topic that is gone already for a success.
func (c *Client) deleteTopic(ctx context.Context, topic Topic) error {
	request := &kmsg.DeleteTopicsRequest{Version: 6, TimeoutMillis: brokerTimeoutMillis, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: topic.ID}}}
	response, err := ask[*kmsg.DeleteTopicsResponse](ctx, c, c.controllerAddress(), request)
	for _, t := range response.Topics {
		if kafka.Error(t.ErrorCode) != kafka.UnknownTopicID {
			err = worse(err, refusal(t.ErrorCode, t.ErrorMessage, "delete topic", topic.Name))
		}
	}
	return err
}

// ValidateDeletion fails if the cluster says that it would not delete the topic, which need not exist.
func (c *Client) ValidateDeletion(ctx context.Context, name string) error {
	request := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}, IncludeTopicAuthorizedOperations: true}
	return c.Retry(ctx, func(ctx context.Context) error {
		response, err := askAny[*kmsg.MetadataResponse](ctx, c, request)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			told := t.ErrorCode == 0 && t.AuthorizedOperations != math.MinInt32 && t.AuthorizedOperations != 0
			if told && t.AuthorizedOperations&(1<<kmsg.ACLOperationDelete) == 0 {
				return refusal(int16(kafka.TopicAuthorizationFailed), nil, "delete topic", name)
			}
		}
		// DeleteTopics has no validate_only, but delete.topic.enable=false refuses even an id that no topic has.
		if err := c.deleteTopic(ctx, Topic{Name: name, ID: TopicID([]byte(rand.Text()))}); errors.Is(err, kafka.TopicDeletionDisabled) {
			return err
		}
		return nil
	})
}

// LiveBrokers counts the brokers that are up.
func (c *Client) LiveBrokers(ctx context.Context) (count int, err error) {
	err = c.Retry(ctx, func(ctx context.Context) error {
		response, err := askAny[*kmsg.MetadataResponse](ctx, c, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{}})
		count = len(response.Brokers)
		return err
	})
	return count, err
}

// DeleteTopics deletes the topics with these ids, and waits until the metadata no longer shows them.
func (c *Client) DeleteTopics(ctx context.Context, topics ...Topic) error {
	return c.Retry(ctx, func(ctx context.Context) error {
		request := &kmsg.DeleteTopicsRequest{Version: 6, TimeoutMillis: brokerTimeoutMillis}
		var pending error
		for _, topic := range topics {
			present, err := c.refresh(ctx, []string{topic.Name})
			if err != nil {
				return err
			}
			if present[topic.Name].ID == topic.ID {
				request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: topic.ID})
				pending = refusal(int16(kafka.RequestTimedOut), nil, "see the end of topic", topic.Name)
			}
		}
		if pending == nil {
			return nil
		}
		response, err := ask[*kmsg.DeleteTopicsResponse](ctx, c, c.controllerAddress(), request)
		for _, t := range response.Topics {
			for _, topic := range topics {
				if topic.ID == t.TopicID {
					err = worse(err, refusal(t.ErrorCode, t.ErrorMessage, "delete topic", topic.Name))
				}
			}
		}
		return worse(err, pending)
	})
}

// Setting is the value of one topic setting.
type Setting struct {
	Value string
	Own   bool // set on the topic, not taken from the broker
}

// Settings returns each topic's settings, by topic and name.
func (c *Client) Settings(ctx context.Context, names ...string) (map[string]map[string]Setting, error) {
	request := &kmsg.DescribeConfigsRequest{Version: 2}
	for _, name := range names {
		request.Resources = append(request.Resources,
			kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	settings := map[string]map[string]Setting{}
	err := c.Retry(ctx, func(ctx context.Context) error {
		response, err := askAny[*kmsg.DescribeConfigsResponse](ctx, c, request)
		for _, r := range response.Resources {
			err = worse(err, refusal(r.ErrorCode, nil, "describe the settings of topic", r.ResourceName))
			settings[r.ResourceName] = map[string]Setting{}
			for _, config := range r.Configs {
				if config.Value != nil {
					settings[r.ResourceName][config.Name] = Setting{*config.Value, config.Source == kmsg.ConfigSourceDynamicTopicConfig}
				}
			}
		}
		return err
	})
	return settings, err
}

// Member is one member of a consumer group.
type Member struct {
	ID, ClientID, Host string
	Partitions         []int32
}

func groupKey(group string) coordinatorKey {
	return coordinatorKey{kafka.CoordinatorKeyTypeConsumer, group}
}

// Members lists a group's members. A group that does not exist has none.
func (c *Client) Members(ctx context.Context, group string) (members []Member, err error) {
	request := &kmsg.DescribeGroupsRequest{Version: 4, Groups: []string{group}}
	err = c.Retry(ctx, func(ctx context.Context) error {
		members = nil
		return askCoordinator(ctx, c, groupKey(group), request, func(response *kmsg.DescribeGroupsResponse) error {
			for _, g := range response.Groups {
				if err := refusal(g.ErrorCode, nil, "describe group", group); err != nil {
					return err
				}
				for _, m := range g.Members {
					member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost}
					var assignment kmsg.ConsumerMemberAssignment
					if assignment.ReadFrom(m.MemberAssignment) == nil && len(assignment.Topics) > 0 { // none during a rebalance
						member.Partitions = assignment.Topics[0].Partitions
					}
					members = append(members, member)
				}
			}
			return nil
		})
	})
	if errors.Is(err, kafka.GroupIdNotFound) {
		return nil, nil
	}
	return members, err
}

// Evict removes a member that is known to be dead, so that its group need not wait for its session to time out.
func (c *Client) Evict(ctx context.Context, group, memberID string) error {
	request := &kmsg.LeaveGroupRequest{Version: 2, Group: group, MemberID: memberID}
	return c.Retry(ctx, func(ctx context.Context) error {
		return askCoordinator(ctx, c, groupKey(group), request, func(response *kmsg.LeaveGroupResponse) error {
			if code := kafka.Error(response.ErrorCode); code == kafka.UnknownMemberId || code == kafka.GroupIdNotFound {
				return nil
			}
			return refusal(response.ErrorCode, nil, "leave group", group)
		})
	})
}
