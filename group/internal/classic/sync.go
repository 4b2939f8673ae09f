package classic

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// Sync answers with a member's assignment, once the leader has brought them all.
func (g *Group) Sync(step *coordinator.Step, req *kmsg.SyncGroupRequest, reply *SyncReply) {
	m, err := g.checkSync(req)
	if err != nil {
		reply.Send(step, SyncError(err))
		return
	}
	if g.noteSynced(m); g.unsynced == 0 {
		step.Cancel(&g.deadline)
	}
	if g.state == stable {
		reply.Send(step, g.syncResponse(m.assignment))
		return
	}
	g.answerSync(step, m, SyncError(kerr.RebalanceInProgress)) // An earlier try may still be waiting.
	m.sync = reply
	if m.id == g.leader {
		g.assign(step, req.GroupAssignment)
	}
}

func (g *Group) checkSync(req *kmsg.SyncGroupRequest) (*member, error) {
	m, err := g.identifyCurrent(req.MemberID, req.InstanceID, req.Generation)
	switch {
	case err != nil:
		return nil, err
	case req.ProtocolType != nil && *req.ProtocolType != g.protocolType,
		req.Protocol != nil && g.protocol != "" && *req.Protocol != g.protocol:
		return nil, kerr.InconsistentGroupProtocol
	case g.state == preparing:
		return nil, kerr.RebalanceInProgress
	}
	return m, nil
}

// assign stores the generation, whose replay makes the group stable. If the record is
// refused the members hear so instead, and the group goes on waiting for its leader.
func (g *Group) assign(step *coordinator.Step, assignments []kmsg.SyncGroupRequestGroupAssignment) {
	byMember := map[string][]byte{}
	for _, a := range assignments {
		byMember[a.MemberID] = a.MemberAssignment
	}
	g.store(step, g.generation, func(m *member) []byte { return byMember[m.id] })
	for _, m := range g.members {
		g.answerSync(step, m, g.syncResponse(byMember[m.id]))
	}
	step.Notef("group %q is stable in generation %d (members: %d)", g.id, g.generation, len(g.members))
}

func (g *Group) syncResponse(assignment []byte) *kmsg.SyncGroupResponse {
	resp := kmsg.NewPtrSyncGroupResponse()
	resp.ProtocolType, resp.Protocol, resp.MemberAssignment = new(g.protocolType), new(g.protocol), assignment
	return resp
}

func (g *Group) noteSynced(m *member) {
	if m.owesSync {
		m.owesSync = false
		g.unsynced--
	}
}

// expireSyncs drops the members that never asked for their assignment. Their
// heartbeats alone would keep them in the group, with work that nobody does.
func (g *Group) expireSyncs(step *coordinator.Step) {
	g.removeAll(step, "did not sync in time", func(m *member) bool { return m.owesSync })
	g.rebalance(step, "not every member synced")
}
