// Package consumer is the group protocol of KIP-848, in which the coordinator assigns
// the partitions and each member moves to its share by itself, through heartbeats.
//
// Three epochs chase each other. The group's rises when a member, a subscription or a
// subscribed topic changes. The next heartbeat computes a target for every member, which
// brings the target epoch level. A member's epoch follows once it has given up what is no
// longer its own, and it gets each new partition when the last holder has let go.
//
// Everything but the timers is stored, so a restart or a failover causes no rebalance.
package consumer

import (
	"time"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// firstEpoch is that of a group to which nothing has happened. A member's epoch of 0 means that it joins.
const firstEpoch = 1

// Group is one group of the consumer protocol.
type Group struct {
	id       string
	settings func() *config.Groups
	image    func() *metadata.Image

	// Only Replay changes these.
	epoch       record.GroupEpoch
	targetEpoch int32
	members     map[string]*member
	static      map[string]*member // by instance id
	holders     map[protocol.PartitionID]*member
	interests   map[string]*interest // by their keys

	checked   uint64 // the index of an image whose topics are known to match the epoch's hash
	changedAt time.Time
	deadlines map[string]*deadlines // by member id
}

// member is the three records of one. A request works on a copy, and writes what differs.
type member struct {
	id string
	record.Subscription
	record.Current
	target   record.Target
	interest *interest
}

// New returns an empty group, which asks the two functions for the newest settings and metadata.
func New(id string, settings func() *config.Groups, image func() *metadata.Image) *Group {
	return &Group{
		id: id, settings: settings, image: image,
		epoch: record.GroupEpoch{Epoch: firstEpoch}, targetEpoch: firstEpoch,
		members: map[string]*member{}, static: map[string]*member{}, holders: map[protocol.PartitionID]*member{},
		interests: map[string]*interest{}, deadlines: map[string]*deadlines{},
	}
}

// Replay applies one of the group's records. Compaction may leave a member's in any order.
func (g *Group) Replay(r record.Consumer) {
	switch value := r.Value.(type) {
	case record.GroupEpoch:
		g.epoch, g.checked = value, 0
	case record.TargetEpoch:
		g.targetEpoch = value.Epoch
	case record.Subscription:
		g.setSubscription(g.ensure(r.Member), value)
	case record.Target:
		g.ensure(r.Member).target = value
	case record.Current:
		g.setCurrent(g.ensure(r.Member), value)
	case nil:
		// A member's tombstones are written together, so one of them can stand for all.
		if m := g.members[r.Member]; m != nil && r.Kind == record.SubscriptionKind {
			g.setCurrent(m, record.Current{})
			g.dropSubscription(m)
			delete(g.members, m.id)
		}
	}
}

func (g *Group) ensure(id string) *member {
	if g.members[id] == nil {
		g.members[id] = &member{id: id}
		g.setSubscription(g.members[id], record.Subscription{})
	}
	return g.members[id]
}

func (g *Group) setSubscription(m *member, s record.Subscription) {
	wanted := g.interestOf(s)
	g.dropSubscription(m)
	s.Topics = wanted.names // A large group keeps one copy.
	m.Subscription, m.interest = s, wanted
	wanted.members++
	g.interests[wanted.key] = wanted
	if s.InstanceID != nil {
		g.static[*s.InstanceID] = m
	}
}

func (g *Group) dropSubscription(m *member) {
	if m.InstanceID != nil && g.static[*m.InstanceID] == m {
		delete(g.static, *m.InstanceID)
	}
	if m.interest != nil {
		if m.interest.members--; m.interest.members == 0 {
			delete(g.interests, m.interest.key)
		}
	}
}

func (g *Group) setCurrent(m *member, current record.Current) {
	for _, list := range [][]record.Held{m.Assigned, m.Revoking} {
		for _, held := range list {
			if g.holders[held.PartitionID] == m {
				delete(g.holders, held.PartitionID)
			}
		}
	}
	m.Current = current
	for _, list := range [][]record.Held{m.Assigned, m.Revoking} {
		for _, held := range list {
			g.holders[held.PartitionID] = m
		}
	}
}

// Delete writes the tombstones of a group that has no members.
func (g *Group) Delete(step *coordinator.Step) {
	step.Write(record.Tombstone(record.TargetEpochKind, g.id, ""), record.Tombstone(record.GroupEpochKind, g.id, ""))
}

func (g *Group) tombstones(m *member) []protocol.Record {
	return []protocol.Record{
		record.Tombstone(record.CurrentKind, g.id, m.id),
		record.Tombstone(record.TargetKind, g.id, m.id),
		record.Tombstone(record.SubscriptionKind, g.id, m.id),
	}
}
