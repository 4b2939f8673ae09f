package api

// OffsetForLeaderEpoch v0-4. v1 returns the epoch that was found, and v2 checks the current one.

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) offsetForLeaderEpoch(c *call, req *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	resp := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, t := range req.Topics {
		answer := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			p := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
			term, err := h.leader(c.image.Topic(t.Topic), asked.Partition, asked.CurrentLeaderEpoch)
			if err == nil {
				p.LeaderEpoch, p.EndOffset, err = term.EpochEnd(asked.LeaderEpoch)
			}
			p.Partition, p.ErrorCode = asked.Partition, protocol.ErrorCode(err)
			answer.Partitions = append(answer.Partitions, p)
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}
