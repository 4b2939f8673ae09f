package consumer

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// consumerMember is the type of a member that speaks this protocol, as all do here.
const consumerMember = 1

// IsEmpty reports whether the group has no members.
func (g *Group) IsEmpty() bool { return len(g.members) == 0 }

// IsIdle is [Group.IsEmpty], because joining takes only one request.
func (g *Group) IsIdle() bool { return g.IsEmpty() }

// state returns the name that Kafka's tools expect.
func (g *Group) state() string {
	switch {
	case g.IsEmpty():
		return "Empty"
	case g.targetEpoch != g.epoch.Epoch:
		return "Assigning"
	}
	for _, m := range g.members {
		if !m.isAt(g.targetEpoch) {
			return "Reconciling"
		}
	}
	return "Stable"
}

// Listing returns the group's line in ListGroups.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	listed := kmsg.NewListGroupsResponseGroup()
	listed.Group, listed.ProtocolType, listed.GroupState, listed.GroupType = g.id, "consumer", g.state(), "consumer"
	return listed
}

// Describe returns the group's part of ConsumerGroupDescribe.
func (g *Group) Describe() kmsg.ConsumerGroupDescribeResponseGroup {
	image := g.image()
	members := slices.SortedFunc(maps.Values(g.members), func(a, b *member) int { return strings.Compare(a.id, b.id) })
	described := kmsg.NewConsumerGroupDescribeResponseGroup()
	described.Group, described.State, described.AssignorName = g.id, g.state(), g.assignor(members)
	described.Epoch, described.AssignmentEpoch = g.epoch.Epoch, g.targetEpoch
	for _, m := range members {
		held := slices.SortedFunc(slices.Values(partitionsOf(slices.Concat(m.Assigned, m.Revoking))), comparePartitions)
		described.Members = append(described.Members, kmsg.ConsumerGroupDescribeResponseGroupMember{
			MemberID: m.id, InstanceID: m.InstanceID, RackID: m.RackID, MemberEpoch: m.Epoch, MemberType: consumerMember,
			ClientID: m.ClientID, ClientHost: m.ClientHost, SubscribedTopics: m.Topics, SubscribedTopicRegex: new(m.Regex),
			Assignment: describeAssignment(image, held), TargetAssignment: describeAssignment(image, m.target),
		})
	}
	return described
}

// describeAssignment leaves out the topics that were deleted, which have no name.
func describeAssignment(image *metadata.Image, partitions []protocol.PartitionID) (described kmsg.Assignment) {
	for _, t := range byTopic(partitions) {
		if topic := image.TopicByID(t.TopicID); topic != nil {
			described.TopicPartitions = append(described.TopicPartitions,
				kmsg.AssignmentTopicPartition{TopicID: t.TopicID, Topic: topic.Name, Partitions: t.Partitions})
		}
	}
	return described
}
