package api

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/protocol"
)

// anyEpoch stands for the leader epoch in a request that has none.
const anyEpoch = -1

// topicRef is a topic as a request names it: by id in new versions, by name in old ones.
type topicRef struct {
	name string
	id   protocol.ID
	byID bool
}

func (c *call) resolve(ref topicRef) (*metadata.Topic, error) {
	if ref.byID {
		if topic := c.image.TopicByID(ref.id); topic != nil {
			return topic, nil
		}
		return nil, kerr.UnknownTopicID
	}
	if topic := c.image.Topic(ref.name); topic != nil {
		return topic, nil
	}
	return nil, kerr.UnknownTopicOrPartition
}

// leader returns this broker's leadership of a partition. The topic may be nil.
func (h *Handler) leader(topic *metadata.Topic, index, seenEpoch int32) (*replica.Term, error) {
	if topic.Partition(index) == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	return h.Replicas.Leader(topic.PartitionID(index), seenEpoch)
}

func allIndexes(topic *metadata.Topic) []int32 {
	indexes := make([]int32, len(topic.Partitions))
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}

// missingTopic returns the error for a name that no topic has.
func missingTopic(name string) error {
	if err := metadata.CheckTopicName(name); err != nil {
		return err
	}
	return kerr.UnknownTopicOrPartition
}

// repeated returns the keys that more than one item has.
func repeated[T any, K comparable](items []T, key func(T) K) map[K]bool {
	seen, again := make(map[K]bool, len(items)), map[K]bool{}
	for _, item := range items {
		if k := key(item); seen[k] {
			again[k] = true
		} else {
			seen[k] = true
		}
	}
	return again
}

func itself[T any](item T) T { return item }

// distinct returns the first item for each key, so that repeating an item cannot multiply a reply.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := make(map[K]bool, len(items))
	var first []T
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k] = true
			first = append(first, item)
		}
	}
	return first
}

// orEmpty keeps a nil list from being sent as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
