package inspect

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
)

// Vet refuses a source file that fails on the topics as they are now, and logs its doubts. Another system's topic must
// exist, unless the pipeline may create it.
func Vet(ctx context.Context, client *kafka.Client, names pipeline.Names, rules source.Rules, mayCreate bool, log *slog.Logger) error {
	for input, topic := range rules.Topics {
		tables := rules.TablesOf(input)
		if tables == nil {
			continue
		}
		sample, err := Take(ctx, client, topic)
		if err != nil {
			return err
		}
		if own := topic == names.Prefix+".orders" || topic == names.Prefix+".items"; sample.Topic.Partitions == 0 && !mayCreate && !own {
			return MissingTopic(rules.Spec, tables[0], topic)
		}
		if len(sample.Messages) == 0 {
			log.Warn("the topic has no messages yet, so the source file could not be tried on it", "topic", topic)
		}
		trial, err := Try(ctx, sample, rules, input)
		if err != nil {
			return err
		}
		if len(trial.Faults) > 0 {
			return fmt.Errorf("%s. Nothing was changed; `aggregator inspect %s --source FILE` shows more", trial.Faults[0], topic)
		}
		for _, doubt := range trial.Doubts {
			log.Warn(doubt)
		}
	}
	return nil
}

// MissingTopic returns the error for a table whose topic does not exist.
func MissingTopic(spec *source.Spec, t source.Table, topic string) error {
	place := ""
	if t.TopicLine > 0 {
		place = fmt.Sprintf("%s:%d: ", spec.Name, t.TopicLine)
	}
	return fmt.Errorf("%sthere is no topic %s: check the name, and that the connector sends its table. "+
		"Debezium creates a topic at its table's first row, so create that of an empty table yourself", place, topic)
}
