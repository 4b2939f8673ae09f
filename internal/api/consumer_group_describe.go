package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// ConsumerGroupDescribe, versions 0 to 1.
//
//	1  the protocol that each member speaks
func (h *Handler) consumerGroupDescribe(c *call, req *kmsg.ConsumerGroupDescribeRequest) kmsg.Response {
	resp := kmsg.NewPtrConsumerGroupDescribeResponse()
	for _, id := range distinct(req.Groups, itself) {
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
