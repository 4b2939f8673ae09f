package consumer

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// The shortest heartbeat interval, and what each member adds to it in a large group.
const (
	briskInterval     = 100 * time.Millisecond
	intervalPerMember = time.Millisecond
)

// deadlines are a member's timers. They are not stopped when it leaves or complies, because
// the records that say so may yet be refused. Each looks at the member when it fires.
type deadlines struct{ session, revocation coordinator.Timer }

func (g *Group) deadlinesOf(id string) *deadlines {
	if g.deadlines[id] == nil {
		g.deadlines[id] = new(deadlines)
	}
	return g.deadlines[id]
}

func (g *Group) timing() config.ConsumerGroups {
	return g.settings().Consumer.With(g.image().GroupConfig(g.id))
}

// heartbeatInterval is short after a change, and grows to the setting while the group is quiet.
// Members learn of everything by asking, so a partition takes up to two intervals to move.
func (g *Group) heartbeatInterval(now time.Time) time.Duration {
	shortest := max(briskInterval, time.Duration(len(g.members))*intervalPerMember)
	return min(max(now.Sub(g.changedAt)/4, shortest), g.timing().HeartbeatInterval)
}

// Resume starts the timers of a loaded group, so that its members can carry on.
func (g *Group) Resume(step *coordinator.Step) {
	g.changedAt = step.Now // It may have been in the middle of a change.
	for _, id := range slices.Sorted(maps.Keys(g.members)) {
		g.renewSession(step, id)
		if m := g.members[id]; len(m.Revoking) > 0 {
			g.awaitRevocation(step, m)
		}
	}
}

func (g *Group) renewSession(step *coordinator.Step, id string) {
	timers := g.deadlinesOf(id)
	step.After(&timers.session, g.timing().SessionTimeout, func(step *coordinator.Step) {
		step.Cancel(&timers.revocation)
		delete(g.deadlines, id)
		if m := g.members[id]; m != nil {
			g.expel(step, "was silent for its whole session", m)
		}
	})
}

func (g *Group) awaitRevocation(step *coordinator.Step, m *member) {
	id := m.id
	step.After(&g.deadlinesOf(id).revocation, config.Millis(m.RebalanceTimeoutMillis), func(step *coordinator.Step) {
		if m := g.members[id]; m != nil && len(m.Revoking) > 0 {
			g.expel(step, "did not give up its partitions in time", m)
		}
	})
}

func (g *Group) expel(step *coordinator.Step, why string, m *member) {
	step.Anticipate() // The timer is spent, and only a reload would set it again.
	g.remove(step, why, m)
}

// remove takes members out, which frees their partitions. The next heartbeat assigns those.
func (g *Group) remove(step *coordinator.Step, why string, members ...*member) {
	var records []protocol.Record
	for _, m := range members {
		step.Notef("group %q drops member %q, which %s", g.id, m.id, why)
		records = append(records, g.tombstones(m)...)
	}
	epoch := record.GroupEpoch{Epoch: g.epoch.Epoch + 1, TopicsHash: g.rosterWith(g.image(), nil, members...).hash()}
	records = append(records, record.Put(g.id, "", epoch))
	if len(members) == len(g.members) { // Nobody is left to assign to.
		records = append(records, record.Put(g.id, "", record.TargetEpoch{Epoch: epoch.Epoch, Time: step.Calendar.UnixMilli()}))
	}
	step.Write(records...)
	g.changedAt = step.Now
}

// keepPlace holds a static member's partitions for its successor, until its session ends.
func (g *Group) keepPlace(step *coordinator.Step, m *member) {
	away := record.Current{Epoch: awayEpoch, PreviousEpoch: m.PreviousEpoch, Progress: m.Progress}
	for _, held := range m.Assigned {
		away.Assigned = append(away.Assigned, record.Held{PartitionID: held.PartitionID})
	}
	step.Write(record.Put(g.id, m.id, away))
}

// Leave handles LeaveGroup, with which an administrator removes members, and returns the outcome for each.
func (g *Group) Leave(step *coordinator.Step, leavers []kmsg.LeaveGroupRequestMember) []error {
	outcomes := make([]error, len(leavers))
	var members []*member
	for i, leaver := range leavers {
		id := leaver.MemberID
		if id == "" && leaver.InstanceID != nil && g.static[*leaver.InstanceID] != nil {
			id = g.static[*leaver.InstanceID].id
		}
		var m *member
		if m, outcomes[i] = g.identify(id, leaver.InstanceID); m != nil && !slices.Contains(members, m) {
			members = append(members, m)
		}
	}
	if len(members) > 0 {
		g.remove(step, "was removed by request", members...)
	}
	return outcomes
}
