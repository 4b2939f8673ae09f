package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// ConsumerGroupHeartbeat, versions 0 to 1.
//
//	1  subscriptions by regular expression, and the client must make up its member id
func (h *Handler) consumerGroupHeartbeat(c *call, req *kmsg.ConsumerGroupHeartbeatRequest) kmsg.Response {
	resp, err := h.Groups.ConsumerHeartbeat(c.ctx, req, c.clientID, c.client.Host)
	if err != nil {
		resp = kmsg.NewPtrConsumerGroupHeartbeatResponse()
		resp.ErrorCode, resp.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	}
	return resp
}
