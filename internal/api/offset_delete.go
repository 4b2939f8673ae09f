package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/protocol"
)

// OffsetDelete, version 0.
func (h *Handler) offsetDelete(c *call, req *kmsg.OffsetDeleteRequest) kmsg.Response {
	var offsets []group.Offset
	for _, asked := range req.Topics {
		topic := c.image.Topic(asked.Topic)
		for _, partition := range asked.Partitions {
			offsets = append(offsets, offsetIn(topic, partition.Partition, false))
		}
	}
	resp := kmsg.NewPtrOffsetDeleteResponse()
	if err := h.Groups.DeleteOffsets(c.ctx, req.Group, offsets); err != nil {
		resp.ErrorCode = protocol.ErrorCode(err)
		return resp
	}
	var whole []kmsg.OffsetDeleteResponseTopic
	for _, asked := range req.Topics {
		topic := kmsg.NewOffsetDeleteResponseTopic()
		topic.Topic = asked.Topic
		for _, offset := range offsets[:len(asked.Partitions)] {
			partition := kmsg.NewOffsetDeleteResponseTopicPartition()
			partition.Partition, partition.ErrorCode = offset.Partition, protocol.ErrorCode(offset.Err)
			topic.Partitions = append(topic.Partitions, partition)
		}
		offsets = offsets[len(asked.Partitions):]
		if unknownFirst(topic.Partitions, func(p kmsg.OffsetDeleteResponseTopicPartition) int16 { return p.ErrorCode }) {
			resp.Topics = append(resp.Topics, topic)
		} else {
			whole = append(whole, topic)
		}
	}
	resp.Topics = append(resp.Topics, whole...)
	return resp
}
