package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

// WarnOfSettings says which of the inputs, the dead letters and some further topics could lose records by their settings.
// Asked is the time of --retention, or 0. A stored topic is never altered: it may be another system's, and a shorter time
// deletes input for good.
func (in Inputs) WarnOfSettings(ctx context.Context, client *kafka.Client, asked time.Duration, log *slog.Logger, further ...kafka.Topic) {
	const alter = "`kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s=%d`"
	retained := []kafka.Topic{in.Orders, in.Items, in.DeadLetters}
	var fragile []string
	// One at a time, since the right to read the settings may cover only some.
	for i, topic := range slices.Concat(retained, in.Joined, further) {
		if i >= len(retained) && topic.Replication < safeInSync {
			continue
		}
		all, err := client.Settings(ctx, topic.Name)
		if err != nil {
			if asked > 0 && i < len(retained) {
				log.Info("cannot tell whether the topic has the time of --retention, which only applies to new topics", "topic", topic.Name, "error", err)
			}
			continue
		}
		settings := all[topic.Name]
		if inSync, told := settings[minInSync]; told && topic.Replication >= safeInSync && number(inSync.Value) < safeInSync {
			fragile = append(fragile, topic.Name)
		}
		if has := settings["retention.ms"].Value; asked > 0 && i < len(retained) && number(has) != asked.Milliseconds() {
			log.Warn(fmt.Sprintf("--retention only applies to new topics, so %s keeps retention.ms=%s: to change it, run "+alter,
				topic.Name, has, topic.Name, "retention.ms", asked.Milliseconds()))
		}
		if asked > 0 || !slices.Contains(in.usualNames, topic.Name) || !strings.Contains(settings["cleanup.policy"].Value, "delete") {
			continue
		}
		// A limit that is set on the topic was chosen. One that comes from the broker's defaults was not.
		for _, name := range []string{"retention.ms", "retention.bytes"} {
			if limit, told := settings[name]; told && !limit.Own && number(limit.Value) >= 0 {
				log.Warn(fmt.Sprintf("%s has the broker's %s=%s, as an auto-created topic does, so its records expire and the results "+
					"can then be rebuilt only from a backup: to keep them for ever, run "+alter, topic.Name, name, limit.Value, topic.Name, name, -1))
			}
		}
	}
	if fragile != nil {
		log.Warn(fmt.Sprintf("some replicated topics acknowledge a write that only one broker has, so the loss of that broker can lose orders: "+
			"for each, run "+alter, "TOPIC", minInSync, safeInSync), "topics", fragile)
	}
}

// WarnOfTopics is WarnOfSettings for all of the pipeline's topics.
func (p *Pipeline) WarnOfTopics(ctx context.Context, asked time.Duration, log *slog.Logger) {
	var further []kafka.Topic
	if topics, err := p.Client.Topics(ctx, p.Names.Settings()); err == nil { // the pipeline's own work meets any failure too
		further = append(further, topics[p.Names.Settings()])
	}
	for _, name := range p.Names.Derived() {
		further = append(further, p.topics[name])
	}
	p.WarnOfSettings(ctx, p.Client, asked, log, further...)
}
