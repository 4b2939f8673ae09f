package consumer

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Heartbeat handles a request that has passed [Heartbeat.Check] and has a member id.
// It writes nothing if it returns an error.
func (g *Group) Heartbeat(step *coordinator.Step, h Heartbeat) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
	before, err := g.admit(h)
	if err != nil {
		return nil, err
	}
	resp := kmsg.NewPtrConsumerGroupHeartbeatResponse()
	resp.MemberID, resp.MemberEpoch = new(h.MemberID), h.MemberEpoch
	switch h.MemberEpoch {
	case leaveEpoch:
		g.remove(step, "left", before)
		return resp, nil
	case awayEpoch:
		g.keepPlace(step, before)
		return resp, nil
	}

	writes := len(step.Writes)
	m, records := g.draft(before, h)
	targetEpoch := g.advance(step, m, before, records)
	if next := g.reconcile(m, before, targetEpoch, h.Topics); !sameCurrent(next, m.Current) {
		m.Current = next
		step.Write(record.Put(g.id, m.id, next))
		if next.Progress == record.Unrevoked {
			g.awaitRevocation(step, m)
		}
	}
	if len(step.Writes) > writes {
		g.changedAt = step.Now
	}
	g.renewSession(step, m.id)

	resp.MemberEpoch, resp.HeartbeatIntervalMillis = m.Epoch, int32(g.heartbeatInterval(step.Now).Milliseconds())
	if h.isFull() || !slices.Equal(m.Assigned, before.Assigned) {
		resp.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{Topics: byTopic(partitionsOf(m.Assigned))}
	}
	return resp, nil
}

// admit returns the member that a request speaks for or takes over from, or nil for a new one.
func (g *Group) admit(h Heartbeat) (*member, error) {
	if h.Joins() {
		return g.admitJoin(h)
	}
	m, err := g.identify(h.MemberID, h.InstanceID)
	if err != nil || h.MemberEpoch < 0 || h.MemberEpoch == m.Epoch {
		return m, err
	}
	// The reply that raised its epoch may have been lost. It can go on if it owns nothing that has moved.
	if h.MemberEpoch < m.Epoch && h.MemberEpoch == m.PreviousEpoch && claim(h.Topics).isWithin(m.Assigned) {
		return m, nil
	}
	return nil, protocol.Errorf(kerr.FencedMemberEpoch,
		"the member is at epoch %d, not %d: it must give up its partitions and join again", m.Epoch, h.MemberEpoch)
}

func (g *Group) admitJoin(h Heartbeat) (*member, error) {
	m := g.members[h.MemberID]
	if h.InstanceID != nil {
		switch holder := g.static[*h.InstanceID]; {
		case holder == nil || holder == m:
		case holder.Epoch != awayEpoch:
			return nil, protocol.Errorf(kerr.UnreleasedInstanceID, "the member %.100q still uses this instance id", holder.id)
		case m != nil:
			return nil, protocol.Errorf(kerr.InvalidRequest, "the member id and the instance id are those of two members")
		default:
			return holder, nil
		}
	}
	if limit := g.settings().Consumer.MaxSize; m == nil && len(g.members) >= limit {
		return nil, protocol.Errorf(kerr.GroupMaxSizeReached, "the group is full: group.consumer.max.size is %d", limit)
	}
	return m, nil
}

func (g *Group) identify(id string, instance *string) (*member, error) {
	m := g.members[id]
	if instance != nil {
		if m = g.static[*instance]; m != nil && m.id != id {
			return nil, protocol.Errorf(kerr.FencedInstanceID, "the instance id now belongs to the member %.100q", m.id)
		}
	}
	if m == nil {
		return nil, protocol.Errorf(kerr.UnknownMemberID, "the group has no such member")
	}
	return m, nil
}

// draft returns a copy of the member with the request's changes, and the records that say so.
func (g *Group) draft(before *member, h Heartbeat) (m *member, records []protocol.Record) {
	m = new(member)
	if before != nil {
		*m = *before
	}
	m.id, m.Subscription = h.MemberID, h.update(m.Subscription)
	if before == nil || !sameTopics(m.Subscription, before.Subscription) {
		m.interest = g.interestOf(m.Subscription)
	}
	switch {
	case before != nil && before.Epoch == awayEpoch:
		m.Epoch, m.PreviousEpoch = joinEpoch, joinEpoch
		return m, append(g.tombstones(before),
			record.Put(g.id, m.id, m.Subscription), record.Put(g.id, m.id, m.target), record.Put(g.id, m.id, m.Current))
	case before == nil || m.interest != before.interest || !sameDetails(m.Subscription, before.Subscription):
		return m, []protocol.Record{record.Put(g.id, m.id, m.Subscription)}
	}
	return m, nil
}

// advance writes a member's records, together with a new group epoch if they or the topics
// call for one. It then brings the targets up to the group epoch, and returns that.
func (g *Group) advance(step *coordinator.Step, m, before *member, records []protocol.Record) int32 {
	image, epoch := g.image(), g.epoch
	changed := len(m.Topics) > 0 || m.Regex != "" || m.Assignor != nil
	if before != nil {
		changed = m.interest != before.interest || !sameText(m.Assignor, before.Assignor)
	}
	if !changed && g.checked == image.Index && g.targetEpoch == epoch.Epoch {
		step.Write(records...)
		return epoch.Epoch
	}
	r := g.rosterWith(image, m, before)
	if hash := r.hash(); changed || hash != epoch.TopicsHash {
		epoch = record.GroupEpoch{Epoch: epoch.Epoch + 1, TopicsHash: hash}
		records = append(records, record.Put(g.id, "", epoch))
	} else {
		g.checked = image.Index
	}
	step.Write(records...)
	if g.targetEpoch != epoch.Epoch {
		g.retarget(step, r, epoch.Epoch, m)
	}
	return epoch.Epoch
}
