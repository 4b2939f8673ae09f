package state

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/consumer"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// ConsumerHeartbeat handles ConsumerGroupHeartbeat. A member that joins creates the
// group, or takes over an empty classic one with its offsets.
func (m *Machine) ConsumerHeartbeat(step *coordinator.Step, h consumer.Heartbeat) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
	existing := m.groups[h.Group]
	if g, ok := existing.(*consumer.Group); ok {
		return g.Heartbeat(step, h)
	}
	switch {
	case !h.Joins():
		return nil, m.notOfType(h.Group, "consumer")
	case existing != nil && !existing.IsEmpty():
		return nil, protocol.Errorf(kerr.GroupIDNotFound,
			"the group has members of the classic protocol, and can change its protocol only once they have all left")
	}
	g := consumer.New(h.Group, m.settings, m.image)
	m.replace(step, h.Group, g)
	return g.Heartbeat(step, h)
}

// replace makes g the group of that id, in place of any empty one of the other protocol.
// It cannot wait for the replay, because g holds timers.
func (m *Machine) replace(step *coordinator.Step, id string, g group) {
	if existing := m.groups[id]; existing != nil {
		existing.Delete(step)
	}
	m.groups[id] = g
	step.Anticipate()
}

// DescribeConsumers describes a group of the consumer protocol.
func (m *Machine) DescribeConsumers(id string) (kmsg.ConsumerGroupDescribeResponseGroup, error) {
	g, ok := m.groups[id].(*consumer.Group)
	if !ok {
		return kmsg.NewConsumerGroupDescribeResponseGroup(), m.notOfType(id, "consumer")
	}
	return g.Describe(), nil
}

func (m *Machine) replayConsumer(r record.Consumer) {
	g, ok := m.groups[r.Group].(*consumer.Group)
	switch {
	case !ok && r.Value == nil: // The rest of the group was compacted away, or has been replaced.
	case r.Kind == record.GroupEpochKind && r.Value == nil:
		m.forget(r.Group)
	case !ok:
		g = consumer.New(r.Group, m.settings, m.image)
		m.groups[r.Group] = g
		fallthrough
	default:
		g.Replay(r)
	}
}

// forget removes a group. Offsets outlive it if it is changing its protocol, and must not be left without one.
func (m *Machine) forget(id string) {
	if delete(m.groups, id); m.offsets.Count(id) > 0 {
		m.ensureGroup(id)
	}
}

func (m *Machine) hasConsumerProtocol(id string) bool {
	_, ok := m.groups[id].(*consumer.Group)
	return ok
}

// notOfType has the code on which admin clients try the other protocol's request.
func (m *Machine) notOfType(id, wanted string) error {
	if m.groups[id] == nil {
		return notFound(id)
	}
	return protocol.Errorf(kerr.GroupIDNotFound, "Group %s is not a %s group.", id, wanted)
}

func (c Commit) committer() consumer.Committer {
	return consumer.Committer{
		MemberID: c.MemberID, InstanceID: c.InstanceID, Epoch: c.Generation,
		Transactional: c.Transaction != nil, ClassicOnly: c.ClassicOnly,
	}
}

// partitions yields those in which the commit has an offset to store.
func (c Commit) partitions(yield func(protocol.PartitionID) bool) {
	for _, o := range c.Offsets {
		if o.Err == nil && !yield(protocol.PartitionID{Topic: o.TopicID, Index: o.Partition}) {
			return
		}
	}
}

// AcceptFetch says whether a client may read a group's offsets. Only the consumer protocol asks who it is.
func (m *Machine) AcceptFetch(id string, memberID *string, epoch int32) error {
	if g, ok := m.groups[id].(*consumer.Group); ok {
		return g.AcceptFetch(memberID, epoch)
	}
	return nil
}
