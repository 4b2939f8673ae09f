package api

// AddOffsetsToTxn v0-4. v2 knows PRODUCER_FENCED.

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) addOffsetsToTxn(c *call, req *kmsg.AddOffsetsToTxnRequest) kmsg.Response {
	partition, err := h.offsetsPartition(c, req.Group)
	if err == nil {
		_, err = h.Transactions.Enroll(c.ctx, state.Enroll{
			ID: req.TransactionalID, Producer: protocol.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, Partitions: []state.Partition{partition},
		})
	}
	return &kmsg.AddOffsetsToTxnResponse{ErrorCode: fencedCode(err, req.Version >= 2)}
}
