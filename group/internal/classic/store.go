package classic

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// store writes the record of a generation with the present members.
func (g *Group) store(step *coordinator.Step, generation int32, assignment func(*member) []byte) {
	value := kmsg.NewGroupMetadataValue()
	value.ProtocolType, value.Generation = g.protocolType, generation
	value.CurrentStateTimestamp = step.Calendar.UnixMilli()
	if len(g.members) > 0 {
		value.Protocol, value.Leader = new(g.protocol), new(g.leader)
	}
	for _, m := range g.members {
		stored := kmsg.NewGroupMetadataValueMember()
		stored.MemberID, stored.InstanceID = m.id, m.instance
		stored.ClientID, stored.ClientHost = m.clientID, m.clientHost
		stored.SessionTimeoutMillis = int32(m.sessionTimeout.Milliseconds())
		stored.RebalanceTimeoutMillis = int32(m.rebalanceTimeout.Milliseconds())
		stored.Subscription, stored.Assignment = m.metadata(g.protocol), assignment(m)
		value.Members = append(value.Members, stored)
	}
	step.Write(record.Classic{Group: g.id, Value: &value}.Encode())
}

// Replay makes the group what a record says. A member that is already present keeps
// what the record lacks: its session, and the protocols that were not chosen.
func (g *Group) Replay(value *kmsg.GroupMetadataValue) {
	g.state, g.storedAt = stable, value.CurrentStateTimestamp
	if len(value.Members) == 0 {
		g.state = empty
	}
	g.generation, g.protocolType = value.Generation, value.ProtocolType
	g.protocol, g.leader = orEmpty(value.Protocol), orEmpty(value.Leader)

	present := g.byID
	g.members, g.byID = nil, make(map[string]*member, len(value.Members))
	clear(g.static)
	clear(g.support)
	for _, stored := range value.Members {
		m := present[stored.MemberID]
		if m == nil {
			m = &member{id: stored.MemberID, instance: stored.InstanceID}
		}
		offers := m.protocols
		if !m.offers(g.protocol, stored.Subscription) {
			offers = []offer{{g.protocol, bytes.Clone(stored.Subscription)}}
		}
		m.protocols = nil
		g.setProtocols(m, offers)
		m.clientID, m.clientHost = stored.ClientID, stored.ClientHost
		m.sessionTimeout, m.rebalanceTimeout = millis(stored.SessionTimeoutMillis), millis(stored.RebalanceTimeoutMillis)
		m.assignment = bytes.Clone(stored.Assignment)
		g.add(m)
	}
	g.subscribed = g.subscriptions()
}

// Resume starts the sessions of a loaded group, so that its members can carry on.
func (g *Group) Resume(step *coordinator.Step) {
	for _, m := range g.members {
		g.renewSession(step, m)
	}
	if len(g.members) > g.settings().MaxSize {
		g.rebalance(step, "it has more members than group.max.size")
	}
}

// Delete writes the tombstone of a group that has no members.
func (g *Group) Delete(step *coordinator.Step) { step.Write(record.Classic{Group: g.id}.Encode()) }

func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
