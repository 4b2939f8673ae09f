package consumer

import (
	"cmp"
	"slices"

	"github.com/kiesel-mq/kiesel/group/internal/assign"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// retarget writes the targets of a group epoch, and sets that of self, the copy in the roster.
//
// Each is a write of its own, because together they may not fit a batch. That is safe with
// the target epoch last: until it is stored nobody moves, and the next heartbeat starts over.
func (g *Group) retarget(step *coordinator.Step, r roster, epoch int32, self *member) {
	slices.SortFunc(r.members, inAssignmentOrder)
	name := g.assignor(r.members)
	var target record.Target
	for i, share := range assign.Named(name)(r.problem()) {
		target = target[:0]
		for _, p := range share {
			target = append(target, r.topics[p.Topic].PartitionID(p.Index))
		}
		m := r.members[i]
		if !slices.Equal(target, m.target) || m == self && g.members[m.id] == nil {
			step.Write(record.Put(g.id, m.id, target))
		}
		if m == self {
			self.target = slices.Clone(target)
		}
	}
	step.Write(record.Put(g.id, "", record.TargetEpoch{Epoch: epoch, Time: step.Calendar.UnixMilli()}))
	step.Notef("group %q has a new %s assignment for %d members, at epoch %d", g.id, name, len(r.members), epoch)
}

// inAssignmentOrder puts static members first, by instance id, so that each keeps its range while others come and go.
func inAssignmentOrder(a, b *member) int {
	switch {
	case a.InstanceID != nil && b.InstanceID != nil:
		return cmp.Compare(*a.InstanceID, *b.InstanceID)
	case a.InstanceID != nil:
		return -1
	case b.InstanceID != nil:
		return 1
	}
	return cmp.Compare(a.id, b.id)
}

// assignor returns the one that most members ask for. The broker's order settles a tie.
func (g *Group) assignor(members []*member) string {
	votes := map[string]int{}
	for _, m := range members {
		if m.Assignor != nil {
			votes[*m.Assignor]++
		}
	}
	return slices.MaxFunc(g.settings().Consumer.Assignors, func(a, b string) int { return cmp.Compare(votes[a], votes[b]) })
}

// problem puts the roster into the assignors' terms.
func (r roster) problem() assign.Group {
	problem := assign.Group{Topics: make([]int32, len(r.topics)), Members: make([]assign.Member, len(r.members))}
	places := make(map[protocol.ID]int32, len(r.topics))
	for i, topic := range r.topics {
		places[topic.ID], problem.Topics[i] = int32(i), int32(len(topic.Partitions))
	}
	subscriptions := map[*interest]int{}
	for i, m := range r.members {
		if _, known := subscriptions[m.interest]; !known {
			var topics []int32
			for _, topic := range m.interest.resolve(r.image) {
				topics = append(topics, places[topic.ID])
			}
			subscriptions[m.interest] = len(problem.Subscriptions)
			problem.Subscriptions = append(problem.Subscriptions, topics)
		}
		previous := make([]assign.Partition, 0, len(m.target))
		for _, p := range m.target {
			if place, exists := places[p.Topic]; exists {
				previous = append(previous, assign.Partition{Topic: place, Index: p.Index})
			}
		}
		problem.Members[i] = assign.Member{Subscription: subscriptions[m.interest], Previous: previous}
	}
	return problem
}
