package follow

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

const (
	// LeastTombstoneLife is the lowest delete.retention.ms that is reckoned with. Without it, a topic that drops
	// tombstones at once could never be read whole.
	LeastTombstoneLife = time.Minute
	// defaultTombstoneLife is Kafka's default, for a user who may not see the topic's settings.
	defaultTombstoneLife = 24 * time.Hour
	// longestSilence is how long a follower can go without an answer from Kafka and still count as keeping up.
	longestSilence = 5 * time.Second
)

// checkGaps fails if compaction has removed unread records, and a tombstone that matters may have been among them.
func (f *Follower) checkGaps(ctx context.Context) error {
	if f.allowGaps {
		return nil
	}
	checked := map[string]bool{}
	for partition, end := range f.reader.GapEnds() {
		at := f.places[partition]
		if end <= at.gapsChecked {
			continue
		}
		if !checked[partition.Topic] {
			if err := f.checkGap(ctx, partition.Topic); err != nil {
				return err
			}
		}
		checked[partition.Topic], at.gapsChecked = true, end
	}
	return nil
}

func (f *Follower) checkGap(ctx context.Context, topic string) error {
	switch {
	case !f.loading.IsZero():
		// A tombstone outlives the values that it deletes by delete.retention.ms. So a first reading that takes less
		// time cannot see a value and then miss its tombstone.
		life, err := f.tombstoneLife(ctx, topic)
		if limit := max(life, LeastTombstoneLife) / 2; err == nil && time.Since(f.loading) > limit {
			return &SlowLoadError{Topic: topic, Began: f.loading, Limit: limit}
		}
		return err
	case f.caughtUp && time.Since(f.asOf.Round(0)) < longestSilence: // the wall clock runs while the machine sleeps
		return nil // nothing is compacted as soon as it is written, so the broker has just skipped offsets
	}
	return fmt.Errorf("%w: compaction of %s has passed it, and may have removed deletions that were never read",
		ErrCannotResume, topic)
}

func (f *Follower) tombstoneLife(ctx context.Context, topic string) (time.Duration, error) {
	settings, err := f.client.Settings(ctx, topic)
	if kafka.Denied(err) {
		return defaultTombstoneLife, nil
	} else if err != nil {
		return 0, err
	}
	millis, _ := strconv.ParseInt(settings[topic]["delete.retention.ms"].Value, 10, 64) // Kafka has validated it
	return time.Duration(min(millis, 365*defaultTombstoneLife.Milliseconds())) * time.Millisecond, nil
}
