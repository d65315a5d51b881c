package follow

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

const bookmarkVersion = 1

// Bookmark is the position in one whole topic, as users and the sink store it. Nil is the beginning.
type Bookmark struct {
	Version    int           `json:"version"`
	Topic      string        `json:"topic"`
	TopicID    kafka.TopicID `json:"topicId"`
	Partitions []Place       `json:"partitions"`
	Loading    time.Time     `json:"loading,omitzero"`
}

// Text returns the bookmark as text, which is empty for the beginning.
func (b *Bookmark) Text() ([]byte, error) {
	if b == nil {
		return []byte{}, nil
	}
	return json.Marshal(b)
}

// ParseBookmark reads what Text returns. It refuses the form of a newer release.
func ParseBookmark(text []byte) (*Bookmark, error) {
	if len(text) == 0 {
		return nil, nil
	}
	var b Bookmark
	err := json.Unmarshal(text, &b)
	if b.Version > bookmarkVersion {
		return nil, fmt.Errorf("the position was written by a newer ordertally (format %d; this one reads up to %d): upgrade this one",
			b.Version, bookmarkVersion)
	}
	if err != nil || b.Version < 1 || len(b.Partitions) == 0 {
		return nil, errors.New("the text is not a position of ordertally's")
	}
	return &b, nil
}

func bookmarkOf(topic kafka.Topic, position Position) *Bookmark {
	b := &Bookmark{Version: bookmarkVersion, Topic: topic.Name, TopicID: topic.ID, Loading: position.Loading}
	for _, partition := range kafka.PartitionsOf(topic) {
		b.Partitions = append(b.Partitions, position.Places[partition])
	}
	return b
}

// positionIn fails if the bookmark is of an earlier topic of the same name.
func (b *Bookmark) positionIn(topic kafka.Topic) (Position, error) {
	if b.TopicID != topic.ID || len(b.Partitions) != int(topic.Partitions) {
		return Position{}, resetError(fmt.Sprintf("topic %s was created again, as a reset of the pipeline does", topic.Name))
	}
	position := Position{Places: map[kafka.Partition]Place{}, Loading: b.Loading}
	for i, partition := range kafka.PartitionsOf(topic) {
		position.Places[partition] = b.Partitions[i]
	}
	return position, nil
}
