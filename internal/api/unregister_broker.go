package api

// UnregisterBroker v0.

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) unregisterBroker(c *call, req *kmsg.UnregisterBrokerRequest) kmsg.Response {
	ctx, cancel := c.within(0)
	defer cancel()
	result := h.Controller.One(ctx, command.Command{Unregister: &req.BrokerID})
	resp := kmsg.NewPtrUnregisterBrokerResponse()
	resp.ErrorCode, resp.ErrorMessage = result.Code, protocol.ErrorMessage(result.Err())
	return resp
}
