package api

// DeleteRecords v0-2, which differ only in their encoding.

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) deleteRecords(c *call, req *kmsg.DeleteRecordsRequest) kmsg.Response {
	ctx, cancel := c.within(req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrDeleteRecordsResponse()
	for _, t := range req.Topics {
		answer := kmsg.DeleteRecordsResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			start, err := h.deleteBefore(ctx, c.image.Topic(t.Topic), asked)
			if err != nil {
				start = -1
			}
			answer.Partitions = append(answer.Partitions, kmsg.DeleteRecordsResponseTopicPartition{
				Partition: asked.Partition, LowWatermark: start, ErrorCode: protocol.ErrorCode(err),
			})
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (h *Handler) deleteBefore(ctx context.Context, topic *metadata.Topic, asked kmsg.DeleteRecordsRequestTopicPartition) (start int64, err error) {
	term, err := h.leader(topic, asked.Partition, anyEpoch)
	switch {
	case err != nil:
		return 0, err
	case metadata.IsInternal(topic.Name):
		return 0, kerr.InvalidTopicException
	}
	if start, err = term.DeleteBefore(asked.Offset); err != nil {
		return 0, err
	}
	return start, term.AwaitStart(ctx, start)
}
