package classic

import "github.com/twmb/franz-go/pkg/kmsg"

// IsEmpty reports whether the group has no members and is not rebalancing.
func (g *Group) IsEmpty() bool { return g.state == empty }

// IsIdle reports whether the group is empty and nobody is about to join.
func (g *Group) IsIdle() bool { return g.state == empty && len(g.pending) == 0 }

// Listing returns the group's line in ListGroups.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	listed := kmsg.NewListGroupsResponseGroup()
	listed.Group, listed.ProtocolType, listed.GroupState, listed.GroupType = g.id, g.protocolType, g.state, "classic"
	return listed
}

// Describe returns the group's part of DescribeGroups. During a rebalance the protocol
// and the metadata are left out, and the assignments are those of the last generation.
func (g *Group) Describe() kmsg.DescribeGroupsResponseGroup {
	described := kmsg.NewDescribeGroupsResponseGroup()
	described.Group, described.State, described.ProtocolType = g.id, g.state, g.protocolType
	if g.state == stable {
		described.Protocol = g.protocol
	}
	for _, m := range g.members {
		member := kmsg.NewDescribeGroupsResponseGroupMember()
		member.MemberID, member.InstanceID = m.id, m.instance
		member.ClientID, member.ClientHost = m.clientID, m.clientHost
		if member.MemberAssignment = m.assignment; g.state == stable {
			member.ProtocolMetadata = m.metadata(g.protocol)
		}
		described.Members = append(described.Members, member)
	}
	return described
}
