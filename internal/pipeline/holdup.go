package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
)

// Cause says in a word why a shard is held up.
type Cause string

// The causes.
const (
	NoOwner     Cause = "no-owner"    // no aggregator holds it
	Joining     Cause = "group"       // its aggregator is waiting for the group, or was fenced
	Restoring   Cause = "restoring"   // its state is being read from Kafka
	Unreachable Cause = "kafka"       // Kafka does not answer
	Refused     Cause = "refused"     // Kafka refuses its reads or commits
	Transaction Cause = "transaction" // an open transaction stands before its next records
	Registry    Cause = "registry"    // the schema registry does not answer
	Disk        Cause = "disk"        // a call to its store has not returned
	Slow        Cause = "slow"        // a step is taking long, as under a quota
)

// Holdup is a shard that has neither made progress nor been known to be caught up for a while. Its owner leaves it as
// a note on the group's offset of its shuffle partition, where any process can read it.
type Holdup struct {
	Since  time.Time `json:"since"`
	Cause  Cause     `json:"cause"`
	Detail string    `json:"detail"`
}

// Note returns the holdup as it is left in Kafka, which takes at most 4 KiB by default.
func (h Holdup) Note() string {
	h.Detail = strings.ToValidUTF8(h.Detail[:min(len(h.Detail), 500)], "")
	note, _ := json.Marshal(h) // a time of this age always marshals
	return string(note)
}

// Holdups returns the notes that the shards' owners have left, by shard.
func (p *Pipeline) Holdups(ctx context.Context) (map[int32]Holdup, error) {
	notes, err := p.Client.OffsetNotes(ctx, p.Names.Group(), p.Shuffle)
	holdups := map[int32]Holdup{}
	for shard, note := range notes {
		var h Holdup
		if json.Unmarshal([]byte(note), &h) == nil { // most are empty
			holdups[shard] = h
		}
	}
	return holdups, err
}

// CheckStopped fails while an aggregator is in the pipeline's group.
func CheckStopped(ctx context.Context, client *kafka.Client, names Names) error {
	members, err := client.Members(ctx, names.Group())
	if err == nil && len(members) > 0 {
		return fmt.Errorf("group %s still has %d live members, such as %s on %s: stop every aggregator first (a killed one counts until its session times out)",
			names.Group(), len(members), members[0].ClientID, members[0].Host)
	}
	return err
}
