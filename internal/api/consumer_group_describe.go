package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// ConsumerGroupDescribe, versions 0 to 1.
//
//	1  the protocol that each member speaks
func (h *Handler) consumerGroupDescribe(c *call, req *kmsg.ConsumerGroupDescribeRequest) kmsg.Response {
	resp := kmsg.NewPtrConsumerGroupDescribeResponse()
	ids := distinct(req.Groups, itself)
	if i := slices.Index(ids, ""); i > 0 { // Kafka refuses that one before it looks at the others.
		ids = slices.Concat(ids[i:i+1], ids[:i], ids[i+1:])
	}
	for _, id := range ids {
		described, err := h.Groups.DescribeConsumers(c.ctx, id)
		if err != nil {
			described = kmsg.NewConsumerGroupDescribeResponseGroup()
			described.Group, described.ErrorCode, described.ErrorMessage = id, protocol.ErrorCode(err), protocol.ErrorMessage(err)
		} else if req.IncludeAuthorizedOperations {
			described.AuthorizedOperations = groupOperations
		}
		resp.Groups = append(resp.Groups, described)
	}
	return resp
}
