package api

// InitProducerId v0-5. From v3 a producer names the id and epoch that it had, and v4 knows PRODUCER_FENCED.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) initProducerID(c *call, req *kmsg.InitProducerIDRequest) kmsg.Response {
	producer, err := h.initProducer(c, req)
	if err != nil {
		producer = noProducer()
	}
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ErrorCode, resp.ProducerID, resp.ProducerEpoch = fencedCode(err, req.Version >= 4), producer.ID, producer.Epoch
	return resp
}

func (h *Handler) initProducer(c *call, req *kmsg.InitProducerIDRequest) (protocol.Producer, error) {
	if (req.ProducerID == -1) != (req.ProducerEpoch == -1) {
		return protocol.Producer{}, kerr.InvalidRequest
	}
	if req.TransactionalID != nil {
		return h.Transactions.Init(c.ctx, state.Init{
			ID: *req.TransactionalID, TimeoutMillis: req.TransactionTimeoutMillis,
			Current: protocol.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch},
		})
	}
	ctx, cancel := c.within(0)
	defer cancel()
	id, err := h.Controller.NextProducerID(ctx)
	if err != nil {
		return protocol.Producer{}, kerr.CoordinatorLoadInProgress // Every client retries on this.
	}
	return protocol.Producer{ID: id}, nil
}
