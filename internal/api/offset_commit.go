package api

import (
	"cmp"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/protocol"
)

// OffsetCommit, versions 0 to 10.
//
//	0   meant ZooKeeper; here it commits as a client that is no member
//	1   the member and generation, and a timestamp, which is ignored
//	2   a retention in its place, until version 5 drops that
//	6   the leader epoch
//	7   static members
//	9   member epochs, and GROUP_ID_NOT_FOUND in place of ILLEGAL_GENERATION for a missing group
//	10  topic ids
func (h *Handler) offsetCommit(c *call, req *kmsg.OffsetCommitRequest) kmsg.Response {
	offsets := offsetsToCommit(c, req)
	err := h.Groups.CommitOffsets(c.ctx, group.Commit{
		Group: req.Group, MemberID: req.MemberID, InstanceID: req.InstanceID, Generation: req.Generation,
		RetentionMillis: req.RetentionTimeMillis, Offsets: offsets, ClassicOnly: req.Version < 9,
	})
	if req.Version < 9 && errors.Is(err, kerr.GroupIDNotFound) {
		err = kerr.IllegalGeneration
	}

	resp := kmsg.NewPtrOffsetCommitResponse()
	var whole []kmsg.OffsetCommitResponseTopic
	for _, asked := range req.Topics {
		topic := kmsg.NewOffsetCommitResponseTopic()
		topic.Topic, topic.TopicID = asked.Topic, asked.TopicID
		for _, offset := range offsets[:len(asked.Partitions)] {
			partition := kmsg.NewOffsetCommitResponseTopicPartition()
			partition.Partition, partition.ErrorCode = offset.Partition, protocol.ErrorCode(cmp.Or(offset.Err, err))
			topic.Partitions = append(topic.Partitions, partition)
		}
		offsets = offsets[len(asked.Partitions):]
		if unknownFirst(topic.Partitions, func(p kmsg.OffsetCommitResponseTopicPartition) int16 { return p.ErrorCode }) {
			resp.Topics = append(resp.Topics, topic)
		} else {
			whole = append(whole, topic)
		}
	}
	resp.Topics = append(resp.Topics, whole...)
	return resp
}

// offsetsToCommit returns an offset for each partition of the request, in its order.
func offsetsToCommit(c *call, req *kmsg.OffsetCommitRequest) []group.Offset {
	var offsets []group.Offset
	byID := req.Version >= firstOffsetsByTopicID
	for _, asked := range req.Topics {
		topic := c.image.Topic(asked.Topic)
		if byID {
			topic = c.image.TopicByID(asked.TopicID)
		}
		for _, partition := range asked.Partitions {
			offset := offsetIn(topic, partition.Partition, byID)
			offset.Offset, offset.LeaderEpoch = partition.Offset, partition.LeaderEpoch
			if partition.Metadata != nil {
				offset.Metadata = *partition.Metadata
			}
			offsets = append(offsets, offset)
		}
	}
	return offsets
}
