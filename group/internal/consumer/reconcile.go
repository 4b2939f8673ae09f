package consumer

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/protocol"
)

// claim is the partitions that a heartbeat says its member owns. Nil says nothing, and empty says none.
type claim []kmsg.ConsumerGroupHeartbeatRequestTopic

// mayInclude reports whether the member may still own one of the partitions.
func (c claim) mayInclude(held []record.Held) bool {
	if c == nil {
		return len(held) > 0
	}
	return c.any(func(p protocol.PartitionID) bool { return find(held, p) != nil })
}

// isWithin reports whether the member is known to own nothing but those partitions.
func (c claim) isWithin(held []record.Held) bool {
	return c != nil && !c.any(func(p protocol.PartitionID) bool { return find(held, p) == nil })
}

func (c claim) any(matches func(protocol.PartitionID) bool) bool {
	for _, topic := range c {
		for _, index := range topic.Partitions {
			if matches(protocol.PartitionID{Topic: topic.TopicID, Index: index}) {
				return true
			}
		}
	}
	return false
}

func (m *member) isAt(targetEpoch int32) bool {
	return m.Epoch == targetEpoch && m.Progress == record.Settled
}

// reconcile returns the member's next move towards its target. It first gives up, at its old
// epoch, and only then takes. It takes only what has no holder, and a partition that is being
// revoked still has one: so no partition ever has two. before is what the member is stored as.
func (g *Group) reconcile(m, before *member, targetEpoch int32, owned claim) record.Current {
	if m.isAt(targetEpoch) || owned.mayInclude(m.Revoking) {
		return m.Current
	}
	var kept, surplus []record.Held
	for _, held := range m.Assigned {
		if _, stays := slices.BinarySearchFunc(m.target, held.PartitionID, comparePartitions); stays {
			kept = append(kept, held)
		} else {
			surplus = append(surplus, held)
		}
	}
	if owned.mayInclude(surplus) {
		return record.Current{Epoch: m.Epoch, PreviousEpoch: m.Epoch, Progress: record.Unrevoked, Assigned: kept, Revoking: surplus}
	}
	next := record.Current{Epoch: targetEpoch, PreviousEpoch: m.Epoch}
	for _, p := range m.target {
		if held := find(kept, p); held != nil {
			next.Assigned = append(next.Assigned, *held)
		} else if holder := g.holders[p]; holder == nil || holder == before {
			next.Assigned = append(next.Assigned, record.Held{PartitionID: p, Since: targetEpoch})
		} else {
			next.Progress = record.Unreleased
		}
	}
	if next.Epoch == m.Epoch && next.Progress == m.Progress && slices.Equal(next.Assigned, m.Assigned) {
		return m.Current // Waiting writes nothing.
	}
	return next
}

func sameCurrent(a, b record.Current) bool {
	return a.Epoch == b.Epoch && a.PreviousEpoch == b.PreviousEpoch && a.Progress == b.Progress &&
		slices.Equal(a.Assigned, b.Assigned) && slices.Equal(a.Revoking, b.Revoking)
}

func find(held []record.Held, p protocol.PartitionID) *record.Held {
	i, found := slices.BinarySearchFunc(held, p, func(h record.Held, p protocol.PartitionID) int {
		return comparePartitions(h.PartitionID, p)
	})
	if !found {
		return nil
	}
	return &held[i]
}

func comparePartitions(a, b protocol.PartitionID) int {
	return cmp.Or(bytes.Compare(a.Topic[:], b.Topic[:]), cmp.Compare(a.Index, b.Index))
}

func partitionsOf(held []record.Held) []protocol.PartitionID {
	partitions := make([]protocol.PartitionID, len(held))
	for i := range held {
		partitions[i] = held[i].PartitionID
	}
	return partitions
}

// byTopic turns partitions that are in order into the form that replies have.
func byTopic(partitions []protocol.PartitionID) (topics []kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic) {
	for i, p := range partitions {
		if i == 0 || p.Topic != partitions[i-1].Topic {
			topics = append(topics, kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}
