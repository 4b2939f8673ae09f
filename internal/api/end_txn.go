package api

// EndTxn v0-5. v2 knows PRODUCER_FENCED, and v5 returns a new epoch for the next transaction.

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) endTxn(c *call, req *kmsg.EndTxnRequest) kmsg.Response {
	next, err := h.Transactions.End(c.ctx, state.End{
		ID: req.TransactionalID, Producer: protocol.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch},
		Commit: req.Commit, RaisesEpoch: req.Version >= 5,
	})
	if err != nil {
		next = noProducer()
	}
	return &kmsg.EndTxnResponse{ErrorCode: fencedCode(err, req.Version >= 2), ProducerID: next.ID, ProducerEpoch: next.Epoch}
}
