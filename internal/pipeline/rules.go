package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

const (
	maxMessageBytes  = "max.message.bytes"
	maxCompactionLag = "max.compaction.lag.ms"
	minInSync        = "min.insync.replicas"
)

// safeInSync is how many replicas must have a write for it to survive the loss of a broker.
const safeInSync = 2

// ErasureLag is the longest that a new derived topic keeps a segment open, and leaves a record uncompacted.
const ErasureLag = 24 * time.Hour

// A rule says what one setting of a topic should be.
type rule struct {
	setting, value string
	met            func(value string) bool
	weight         weight

	harm  string // why an existing topic that breaks it is refused; blank if it is not
	needs string // what that refusal asks for, if not just value
}

// weight says whether a topic may be created without a setting that the cluster refuses.
type weight int

const (
	required  weight = iota // only if the broker's default is known to meet it
	usual                   // unless the default is known not to: Kafka's own default does
	preferred               // always
)

func exactly(setting, value string, w weight, harm string) rule {
	return rule{setting: setting, value: value, weight: w, harm: harm, met: func(v string) bool { return v == value }}
}

func unlimited(setting string, w weight, harm string) rule {
	return rule{setting: setting, value: "-1", weight: w, harm: harm, met: func(v string) bool { return number(v) < 0 }}
}

func preferAtMost(setting string, most int64) rule {
	return rule{setting: setting, value: fmt.Sprint(most), weight: preferred, met: func(v string) bool { return number(v) <= most }}
}

func number(value string) int64 {
	n, _ := strconv.ParseInt(value, 10, 64) // Kafka has validated it
	return n
}

// rules returns those of one of the pipeline's topics. The retention is that of the inputs and dead letters.
func (n Names) rules(topic string, retention time.Duration) []rule {
	const policy, unclean = "cleanup.policy", "unclean.leader.election.enable"
	clean := rule{setting: unclean, value: "false", weight: usual, harm: "could lose a part of a commit", met: func(v string) bool { return v != "true" }}
	roomy := rule{
		setting: maxMessageBytes, value: "1048588", // Kafka's own default
		weight: usual, harm: "would refuse commits", needs: fmt.Sprint("at least ", kafka.MaxBatchBytes),
		met: func(v string) bool { return number(v) >= kafka.MaxBatchBytes },
	}
	// Only closed segments are compacted or deleted, and the default one of 1 GiB would rarely close.
	segments := preferAtMost("segment.bytes", 64<<20)
	age, size := unlimited("retention.ms", required, ""), unlimited("retention.bytes", required, "")
	if retention > 0 {
		age = exactly("retention.ms", fmt.Sprint(retention.Milliseconds()), required, "")
	}

	switch {
	case slices.Contains(n.Inputs(), topic):
		harm := "can drop a delete, or the version that counts, before it is read"
		if topic == n.ItemsTopic() {
			harm = "keeps only one item of each order"
		}
		clean.weight, clean.harm, roomy.weight, roomy.harm = preferred, "", preferred, ""
		return []rule{exactly(policy, "delete", required, harm), age, size, clean, roomy}
	case topic == n.DeadLetters():
		return []rule{exactly(policy, "delete", required, "would lose dead letters"), age, size, clean, roomy}
	case topic == n.Settings(), topic == n.Shuffle():
		const harm = "would lose records"
		rules := []rule{exactly(policy, "delete", required, harm), unlimited("retention.ms", required, harm), unlimited("retention.bytes", required, harm), clean, roomy}
		if topic == n.Shuffle() {
			rules = append(rules, segments, preferAtMost("segment.ms", ErasureLag.Milliseconds()))
		}
		return rules
	}
	// Retention means nothing to Kafka on a compacted topic, but the embedded broker applies it.
	return []rule{
		exactly(policy, "compact", required, "would lose results"), clean, roomy, segments,
		preferAtMost(maxCompactionLag, ErasureLag.Milliseconds()), // it closes segments too
		unlimited("retention.ms", preferred, ""), unlimited("retention.bytes", preferred, ""),
	}
}
