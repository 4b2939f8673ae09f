package metadata

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// The topics in which coordinators keep their state.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
)

// NoLeader is the leader of a partition that has none.
const NoLeader = -1

// Topic is a topic with its partitions.
type Topic struct {
	ID         protocol.ID       `json:"id"`
	Name       string            `json:"name"`
	Config     map[string]string `json:"config,omitempty"` // overrides only
	Partitions []*Partition      `json:"-"`
}

// Partition returns the partition with that index, or nil. The topic may be nil.
func (t *Topic) Partition(index int32) *Partition {
	if t == nil || index < 0 || int(index) >= len(t.Partitions) {
		return nil
	}
	return t.Partitions[index]
}

// PartitionID names one of the topic's partitions.
func (t *Topic) PartitionID(index int32) protocol.PartitionID {
	return protocol.PartitionID{Topic: t.ID, Index: index}
}

// IsInternal reports whether only coordinators may write to the topic of that name.
func IsInternal(name string) bool { return name == OffsetsTopic || name == TransactionsTopic }

// CheckTopicName returns INVALID_TOPIC_EXCEPTION for a name that no topic may have.
func CheckTopicName(name string) error {
	const maxLength = 249
	switch {
	case name == "" || name == "." || name == "..":
		return protocol.Errorf(kerr.InvalidTopicException, "a topic cannot be named %q", name)
	case len(name) > maxLength:
		return protocol.Errorf(kerr.InvalidTopicException, "a topic name has at most %d characters", maxLength)
	case strings.ContainsFunc(name, illegalInName):
		return protocol.Errorf(kerr.InvalidTopicException,
			"the topic name %q holds characters other than ASCII letters, digits, '.', '_' and '-'", name)
	}
	return nil
}

func illegalInName(c rune) bool {
	legal := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
	return !legal
}
