package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// OffsetCommit and OffsetFetch name topics by id from this version on.
const firstOffsetsByTopicID = 10

// offsetIn returns a blank offset in a partition of topic, with an error if there is no
// such partition. The topic is nil if the request named an unknown one, by id or by name.
func offsetIn(topic *metadata.Topic, partition int32, byID bool) group.Offset {
	offset := group.Offset{Partition: partition, Offset: -1, LeaderEpoch: -1}
	if topic != nil {
		offset.Topic, offset.TopicID = topic.Name, topic.ID
	}
	switch {
	case topic == nil && byID:
		offset.Err = kerr.UnknownTopicID
	case topic.Partition(partition) == nil:
		offset.Err = kerr.UnknownTopicOrPartition
	}
	return offset
}

// unknownFirst orders the partitions of a reply as Kafka does, which lists those that do not exist
// before it asks the coordinator about the rest. It reports whether there is one.
func unknownFirst[P any](partitions []P, code func(P) int16) bool {
	unknown := func(p P) bool {
		return code(p) == kerr.UnknownTopicOrPartition.Code || code(p) == kerr.UnknownTopicID.Code
	}
	slices.SortStableFunc(partitions, func(a, b P) int {
		switch {
		case unknown(a) == unknown(b):
			return 0
		case unknown(a):
			return -1
		}
		return 1
	})
	return len(partitions) > 0 && unknown(partitions[0])
}
