package api

// InitProducerId v0-5. From v3 a producer names the id and epoch that it had.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (h *Handler) initProducerID(c *call, req *kmsg.InitProducerIDRequest) kmsg.Response {
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ProducerEpoch = -1
	if req.TransactionalID != nil || (req.ProducerID == -1) != (req.ProducerEpoch == -1) {
		resp.ErrorCode = kerr.InvalidRequest.Code
		return resp
	}
	ctx, cancel := c.within(0)
	defer cancel()
	if id, err := h.Controller.NextProducerID(ctx); err != nil {
		resp.ErrorCode = kerr.CoordinatorLoadInProgress.Code // Every client retries on this.
	} else {
		resp.ProducerID, resp.ProducerEpoch = id, 0
	}
	return resp
}
