package metadata

import (
	"cmp"
	"maps"
	"slices"
)

// Member is a node that holds a copy of the metadata. Only voters decide on it.
type Member struct {
	NodeID  int32  `json:"node_id"`
	RaftID  uint64 `json:"raft_id,string"` // made with the data folder, so a lost disk means a new one
	Address string `json:"address"`
	Voter   bool   `json:"voter,omitempty"`
	Broker  bool   `json:"broker,omitempty"` // false for a node that is only a controller
}

// Member returns the member with that node id, or nil.
func (m *Image) Member(node int32) *Member { return m.members[node] }

// Members returns the members in the order of their node ids.
func (m *Image) Members() []*Member {
	return slices.SortedFunc(maps.Values(m.members), func(a, b *Member) int { return cmp.Compare(a.NodeID, b.NodeID) })
}

// ExpectedBrokers counts the voters that are still starting too, given how many voters the settings name.
func (m *Image) ExpectedBrokers(voters int) (brokers int) {
	for _, member := range m.members {
		if member.Broker && (member.Voter || m.brokers[member.NodeID] != nil) {
			brokers++
		}
		if member.Voter {
			voters--
		}
	}
	return brokers + max(0, voters)
}
