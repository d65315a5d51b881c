package follow

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrCannotResume says that reading on from a position would not lead to the topic's true content.
	ErrCannotResume = errors.New("cannot go on from this position")
	// ErrReset says that a topic was deleted or created again, or has lost its tail.
	ErrReset = errors.New("it was deleted or created again while it was being read")
	// ErrNoTopic says that the topic to follow does not exist.
	ErrNoTopic = errors.New("no aggregator has created it yet")
)

// SlowLoadError is ErrCannotResume for a first reading that took so long that it may have missed tombstones.
type SlowLoadError struct {
	Topic string
	Began time.Time
	Limit time.Duration
}

func (e *SlowLoadError) Unwrap() error { return ErrCannotResume }

func (e *SlowLoadError) Error() string {
	return fmt.Sprintf("%v: the first reading of %s has taken over %s, so compaction may have removed deletions: "+
		"if that happens again, raise its delete.retention.ms", ErrCannotResume, e.Topic, e.Limit)
}

// resetError is both ErrCannotResume and ErrReset. Its text is the reason.
type resetError string

func (e resetError) Error() string        { return ErrCannotResume.Error() + ": " + string(e) }
func (e resetError) Is(target error) bool { return target == ErrCannotResume || target == ErrReset }
