package record

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Kind is the number that opens the key of a consumer group's record.
type Kind int16

// The kinds that are written. Kafka also stores the topics that each regular
// expression matches, which here follow from the metadata.
const (
	GroupEpochKind   Kind = 3
	SubscriptionKind Kind = 5
	TargetEpochKind  Kind = 6
	TargetKind       Kind = 7
	CurrentKind      Kind = 8
)

func (k Kind) isOfMember() bool { return k != GroupEpochKind && k != TargetEpochKind }

// Consumer is one part of a group of the consumer protocol, or deletes that part if Value is nil.
type Consumer struct {
	Kind   Kind
	Group  string
	Member string // empty in the two kinds that are about the whole group
	Value  Part
}

// Part is a [GroupEpoch], [Subscription], [TargetEpoch], [Target] or [Current].
type Part interface {
	kind() Kind
	appendTo([]byte) []byte
}

// GroupEpoch counts the changes that call for a new assignment.
type GroupEpoch struct {
	Epoch      int32
	TopicsHash int64 // of the subscribed topics, to tell when they have changed
}

// Subscription is what a member has said about itself.
type Subscription struct {
	InstanceID, RackID     *string
	ClientID, ClientHost   string
	Topics                 []string
	Regex                  string
	RebalanceTimeoutMillis int32
	Assignor               *string
}

// TargetEpoch is the group epoch for which the targets were computed, and when, in Unix milliseconds.
type TargetEpoch struct {
	Epoch int32
	Time  int64
}

// Target is the partitions that a member is to end up with, in order.
type Target []protocol.PartitionID

// Current is how far a member has come towards its target.
type Current struct {
	Epoch, PreviousEpoch int32
	Progress             Progress
	Assigned, Revoking   []Held // each in order
}

// Progress says what a member waits for.
type Progress int8

// The values are those that Kafka stores.
const (
	Settled    Progress = iota
	Unrevoked           // it has yet to give partitions up
	Unreleased          // others have yet to
)

// Held is a partition, and the member epoch at which its holder got it.
type Held struct {
	protocol.PartitionID
	Since int32
}

// Put returns the record that stores a part.
func Put(group, member string, value Part) protocol.Record {
	r := Tombstone(value.kind(), group, member)
	r.Value = value.appendTo(kbin.AppendInt16(nil, consumerValueVersion))
	return r
}

// Tombstone returns the record that deletes a part.
func Tombstone(kind Kind, group, member string) protocol.Record {
	key := kbin.AppendString(kbin.AppendInt16(nil, int16(kind)), group)
	if kind.isOfMember() {
		key = kbin.AppendString(key, member)
	}
	return protocol.Record{Key: key}
}

func (GroupEpoch) kind() Kind   { return GroupEpochKind }
func (Subscription) kind() Kind { return SubscriptionKind }
func (TargetEpoch) kind() Kind  { return TargetEpochKind }
func (Target) kind() Kind       { return TargetKind }
func (Current) kind() Kind      { return CurrentKind }
