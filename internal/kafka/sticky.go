package kafka

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"github.com/segmentio/kafka-go"
)

// claim is what a member tells the group's leader: the partitions it holds, and from which generation.
type claim struct {
	Generation int32   `json:"generation"`
	Partitions []int32 `json:"partitions"`
}

// stickyBalancer deals partitions evenly and moves as few as it can. kafka-go has no such balancer.
type stickyBalancer struct {
	topic      string
	partitions int

	mu    sync.Mutex
	claim claim
}

func (b *stickyBalancer) hold(g Generation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.claim.Generation, b.claim.Partitions = g.ID, g.Partitions
}

func (b *stickyBalancer) ProtocolName() string { return "ordertally-sticky" }

func (b *stickyBalancer) UserData() ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return json.Marshal(b.claim)
}

func (b *stickyBalancer) AssignGroups(members []kafka.GroupMember, _ []kafka.Partition) kafka.GroupMemberAssignments {
	type share struct {
		member string
		claim  claim
		given  []int
	}
	shares := make([]*share, len(members))
	for i, member := range members {
		shares[i] = &share{member: member.ID}
		_ = json.Unmarshal(member.UserData, &shares[i].claim) // an unreadable claim is no claim
	}
	// The newest claim to a partition wins: an older one is from a member that was away.
	slices.SortFunc(shares, func(a, b *share) int {
		return cmp.Or(cmp.Compare(b.claim.Generation, a.claim.Generation), cmp.Compare(a.member, b.member))
	})
	free := map[int]bool{}
	for p := range b.partitions {
		free[p] = true
	}
	even, spare := len(free)/len(shares), len(free)%len(shares)
	for _, s := range shares {
		for _, p := range s.claim.Partitions {
			if free[int(p)] && (len(s.given) < even || len(s.given) == even && spare > 0) {
				if len(s.given) == even {
					spare--
				}
				s.given, free[int(p)] = append(s.given, int(p)), false
			}
		}
	}
	for p := range len(free) {
		if free[p] {
			s := slices.MinFunc(shares, func(a, b *share) int { return cmp.Compare(len(a.given), len(b.given)) })
			s.given = append(s.given, p)
		}
	}
	assignments := kafka.GroupMemberAssignments{}
	for _, s := range shares {
		assignments[s.member] = map[string][]int{b.topic: s.given}
	}
	return assignments
}
