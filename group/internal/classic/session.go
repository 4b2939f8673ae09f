package classic

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// Heartbeat keeps a member's session alive, and tells it when to rejoin.
func (g *Group) Heartbeat(step *coordinator.Step, req *kmsg.HeartbeatRequest) error {
	m, err := g.identifyCurrent(req.MemberID, req.InstanceID, req.Generation)
	if err != nil {
		return err
	}
	g.renewSession(step, m)
	// While the syncs are collected a member has already rejoined, and must not do so again.
	if g.state == preparing {
		return kerr.RebalanceInProgress
	}
	return nil
}

// Leave removes members, and returns the outcome for each.
func (g *Group) Leave(step *coordinator.Step, leavers []kmsg.LeaveGroupRequestMember) []error {
	outcomes, reason := make([]error, len(leavers)), ""
	for i, leaver := range leavers {
		id := leaver.MemberID
		if g.dropPending(step, id) {
			continue
		}
		if id == "" && leaver.InstanceID != nil && g.static[*leaver.InstanceID] != nil {
			id = g.static[*leaver.InstanceID].id // An administrator knows only the instance.
		}
		var m *member
		if m, outcomes[i] = g.identify(id, leaver.InstanceID); m != nil {
			g.remove(step, m)
			reason = fmt.Sprintf("member %q left", id)
		}
	}
	if reason != "" {
		g.rebalance(step, reason)
	} else {
		g.completeJoinIfReady(step)
	}
	return outcomes
}

func (g *Group) renewSession(step *coordinator.Step, m *member) {
	g.expireAfter(step, m, m.sessionTimeout)
}

func (g *Group) expireAfter(step *coordinator.Step, m *member, timeout time.Duration) {
	step.After(&m.session, timeout, func(step *coordinator.Step) {
		if waiting := m.join != nil || m.sync != nil; waiting && !m.newcomer {
			return // Its connection is busy with the wait. The answer renews the session.
		}
		step.Notef("group %q drops member %q, which was silent for %v", g.id, m.id, timeout)
		g.remove(step, m)
		g.rebalance(step, fmt.Sprintf("member %q timed out", m.id))
	})
}

// holdPending keeps a new member id for its client to come back with. A rebalance waits for it.
func (g *Group) holdPending(step *coordinator.Step, id string, timeout time.Duration) {
	g.pending[id] = new(coordinator.Timer)
	step.After(g.pending[id], timeout, func(step *coordinator.Step) {
		g.dropPending(step, id)
		g.completeJoinIfReady(step)
	})
}

func (g *Group) dropPending(step *coordinator.Step, id string) (found bool) {
	timer, found := g.pending[id]
	if found {
		step.Cancel(timer)
		delete(g.pending, id)
	}
	return found
}
