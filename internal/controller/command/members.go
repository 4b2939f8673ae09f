package command

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Join takes a node one step towards its place in the quorum, because raft changes
// one member at a time. It must be alone in its request, and is repeated until the result says Joined.
type Join struct {
	ClusterID string // empty if the node has belonged to none
	Member    metadata.Member
}

// QuorumChange is what raft must do along with an outcome's records.
type QuorumChange struct {
	RaftID uint64
	Remove bool
	Voter  bool
}

func (d *decision) join(c *Join, result *Result) error {
	wanted, known := c.Member, d.image.Member(c.Member.NodeID)
	switch {
	case c.ClusterID != "" && c.ClusterID != d.image.ClusterID:
		return protocol.Errorf(kerr.InconsistentClusterID,
			"this node belongs to the cluster %s, and its voters to %s", c.ClusterID, d.image.ClusterID)
	case known == nil:
		// It cannot vote before it has the log, or it would count against the majority.
		wanted.Voter = false
		d.Quorum = &QuorumChange{RaftID: wanted.RaftID}
	case known.RaftID != wanted.RaftID && !d.IsSilent(known.RaftID):
		return protocol.Errorf(kerr.DuplicateBrokerRegistration,
			"node %d is running at %s with another data folder", known.NodeID, known.Address)
	case known.RaftID != wanted.RaftID:
		// It has lost its disk, and with that its votes and promises, so its old identity must go.
		d.removeMember(known)
		return nil
	case wanted.Voter && !known.Voter:
		if !d.HasLog(wanted.RaftID) {
			return nil
		}
		d.Quorum = &QuorumChange{RaftID: wanted.RaftID, Voter: true}
	default:
		wanted.Voter, result.Joined = known.Voter, true
	}
	if known == nil || *known != wanted {
		d.emit(metadata.Record{Member: &wanted})
	}
	return nil
}

func (d *decision) removeMember(member *metadata.Member) {
	d.Quorum = &QuorumChange{RaftID: member.RaftID, Remove: true}
	d.emit(metadata.Record{RemoveMember: &member.NodeID})
}
