package state

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/classic"
	"github.com/kiesel-mq/kiesel/group/internal/consumer"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Join handles JoinGroup. The first client to get a member id creates the group,
// or takes over an empty one of the consumer protocol with its offsets.
func (m *Machine) Join(step *coordinator.Step, j classic.Join, reply *classic.JoinReply) {
	if m.groups[j.Group] == nil && j.MemberID != "" {
		reply.Send(step, classic.JoinError(j.MemberID, kerr.UnknownMemberID))
		return
	}
	takesOver := m.hasConsumerProtocol(j.Group)
	if takesOver && !m.groups[j.Group].IsEmpty() {
		reply.Send(step, classic.JoinError(j.MemberID, kerr.InconsistentGroupProtocol))
		return
	}
	g := m.classic(j.Group)
	switch g.Join(step, j, reply); {
	case g.IsIdle():
	case takesOver:
		m.replace(step, j.Group, g)
	default:
		m.groups[j.Group] = g
	}
}

// Sync handles SyncGroup.
func (m *Machine) Sync(step *coordinator.Step, req *kmsg.SyncGroupRequest, reply *classic.SyncReply) {
	m.classic(req.Group).Sync(step, req, reply)
}

// Heartbeat handles Heartbeat.
func (m *Machine) Heartbeat(step *coordinator.Step, req *kmsg.HeartbeatRequest) error {
	return m.classic(req.Group).Heartbeat(step, req)
}

// Leave handles LeaveGroup, and returns the outcome for each member.
func (m *Machine) Leave(step *coordinator.Step, id string, leavers []kmsg.LeaveGroupRequestMember) []error {
	if g, ok := m.groups[id].(*consumer.Group); ok {
		return g.Leave(step, leavers)
	}
	return m.classic(id).Leave(step, leavers)
}

// Describe describes a classic group.
func (m *Machine) Describe(id string) (kmsg.DescribeGroupsResponseGroup, error) {
	g, ok := m.groups[id].(*classic.Group)
	if !ok {
		return kmsg.NewDescribeGroupsResponseGroup(), m.notOfType(id, "classic")
	}
	return g.Describe(), nil
}

// List returns every group.
func (m *Machine) List() []kmsg.ListGroupsResponseGroup {
	listed := make([]kmsg.ListGroupsResponseGroup, 0, len(m.groups))
	for _, g := range m.groups {
		listed = append(listed, g.Listing())
	}
	return listed
}

// Delete deletes an empty group and its offsets.
func (m *Machine) Delete(step *coordinator.Step, id string) error {
	g := m.groups[id]
	switch {
	case g == nil:
		return notFound(id)
	case !g.IsEmpty():
		return kerr.NonEmptyGroup
	}
	// The group goes last, so that no offset is ever without one.
	deleteOffsets(step, m.offsets.Of(id))
	deleteOffsets(step, m.pending.Select(func(o record.Offset) bool { return o.Group == id }))
	g.Delete(step)
	return nil
}

func notFound(id string) error {
	return protocol.Errorf(kerr.GroupIDNotFound, "Group %s not found.", id)
}
