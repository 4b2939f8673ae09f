package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Heartbeat, versions 0 to 4.
//
//	3  static members
func (h *Handler) heartbeat(c *call, req *kmsg.HeartbeatRequest) kmsg.Response {
	resp := kmsg.NewPtrHeartbeatResponse()
	resp.ErrorCode = protocol.ErrorCode(h.Groups.Heartbeat(c.ctx, req))
	return resp
}
