package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/ordertally/ordertally/internal/kafka"
)

// Plan is a topic to create, before the cluster has had its say.
type Plan struct {
	kafka.TopicSpec // its settings are those of the topic that it replaces
	rules           []rule
	Deleted         bool // that topic is gone, so its settings are no longer worth a refusal
}

// Attempt puts a topic to the cluster, and returns what the cluster tells of its settings.
type Attempt func(context.Context, kafka.TopicSpec) (map[string]string, error)

// NewPlan returns the plan of one of a pipeline's topics.
func NewPlan(names Names, topic string, partitions int32, options TopicOptions) Plan {
	return Plan{
		TopicSpec: kafka.TopicSpec{Name: topic, Partitions: partitions, Replication: options.Replication},
		rules:     names.rules(topic, options.Retention),
	}
}

// Negotiate returns the spec that the cluster accepts: the topic's own settings and those that the broker's defaults
// do not meet, less what is refused and can be done without.
func (p Plan) Negotiate(ctx context.Context, try Attempt) (kafka.TopicSpec, error) {
	bare := p.withReplicas(int64(p.Replication)).bare()
	defaults, err := try(ctx, bare)
	if err != nil && !RefusedShape(err) { // a policy may insist on a setting; the defaults then stay unknown
		return bare, err
	}
	p = p.withReplicas(cmp.Or(int64(p.Replication), number(defaults[kafka.ReplicationFactor])))
	must, may := p.split(defaults)
	spec := p.with(must, may)
	if _, err := try(ctx, spec); !RefusedShape(err) {
		return spec, err
	}
	spec = p.with(must)
	if _, err := try(ctx, spec); err != nil {
		return spec, fmt.Errorf("%w (asked for %d partitions and the settings %v)", err, spec.Partitions, must)
	}
	for _, setting := range slices.Sorted(maps.Keys(may)) {
		more := p.with(spec.Settings, map[string]string{setting: may[setting]})
		if _, err := try(ctx, more); err == nil {
			spec = more
		} else if !RefusedShape(err) {
			return spec, err
		}
	}
	return spec, nil
}

// bare returns the spec without the settings that have a rule, so that the cluster tells its defaults for them.
func (p Plan) bare() kafka.TopicSpec {
	spec := p.with(p.Settings)
	for _, r := range p.rules {
		delete(spec.Settings, r.setting)
	}
	return spec
}

// withReplicas returns the plan for that many replicas, or for an unknown number if it is not positive.
func (p Plan) withReplicas(replicas int64) Plan {
	if replicas > 0 && number(p.Settings[minInSync]) > replicas { // the topic that it replaces had more, and this one could take no write
		p.Settings = maps.Clone(p.Settings)
		delete(p.Settings, minInSync)
	}
	if replicas >= safeInSync {
		met := func(v string) bool { return number(v) >= safeInSync }
		p.rules = append(slices.Clip(p.rules), rule{setting: minInSync, value: fmt.Sprint(safeInSync), weight: preferred, met: met})
	}
	return p
}

// split returns the settings to ask for: those that the topic must have, and those that it may go without.
func (p Plan) split(defaults map[string]string) (must, may map[string]string) {
	must, may = map[string]string{}, map[string]string{}
	if p.Deleted {
		maps.Copy(may, p.Settings)
	} else {
		maps.Copy(must, p.Settings)
	}
	for _, r := range p.rules {
		delete(must, r.setting)
		delete(may, r.setting)
		value, own := p.Settings[r.setting]
		if own = own && (r.weight == preferred || r.met(value)); !own {
			value = r.value
		}
		switch inherited, known := defaults[r.setting]; {
		case known && r.met(inherited):
			if own {
				may[r.setting] = value
			}
		case r.weight == required, r.weight == usual && known:
			must[r.setting] = value
		case r.weight == preferred && r.setting == maxMessageBytes && !known && !own:
			// Asking blindly could lower the limit for an input's other producers.
		default:
			may[r.setting] = value
		}
	}
	return must, may
}

// Unvalidated returns the spec to try when the cluster cannot be asked first.
func (p Plan) Unvalidated() kafka.TopicSpec {
	return p.with(p.withReplicas(int64(p.Replication)).split(nil))
}

func (p Plan) with(settings ...map[string]string) kafka.TopicSpec {
	spec := p.TopicSpec
	spec.Settings = map[string]string{}
	for _, some := range settings {
		maps.Copy(spec.Settings, some)
	}
	return spec
}

// RefusedShape reports whether a topic with other settings might be accepted.
func RefusedShape(err error) bool {
	return errors.Is(err, kafkago.PolicyViolation) || errors.Is(err, kafkago.InvalidConfiguration)
}
