package aggregator

import (
	"encoding/json"
	"os"
)

const membershipFile = "member.json"

// membership is the member id that the holder of a state folder has in its group, and the shards that it was assigned.
type membership struct {
	ID     string  `json:"id"`
	Shards []int32 `json:"shards"`
}

// lastMembership returns what the folder's last holder saved, or nothing. That process no longer holds the folder, so
// it is dead, and its member id can be removed from the group without waiting for its session to time out.
func (m *member) lastMembership() (last membership) {
	data, err := os.ReadFile(m.folder.Path(membershipFile))
	if err != nil || json.Unmarshal(data, &last) != nil {
		return membership{} // the group then waits for the session to time out
	}
	return last
}

func (m *member) saveMembership(current membership) error {
	data, _ := json.Marshal(current) // strings and numbers always marshal
	return os.WriteFile(m.folder.Path(membershipFile), data, 0o600)
}
