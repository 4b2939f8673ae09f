package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// DescribeTransactions v0.

func (h *Handler) describeTransactions(c *call, req *kmsg.DescribeTransactionsRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range distinct(req.TransactionalIDs, itself) {
		t, err := h.Transactions.Describe(c.ctx, id)
		described := kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: protocol.ErrorCode(err)}
		if err == nil {
			described.State, described.TimeoutMillis, described.StartTimestamp = t.State.String(), t.TimeoutMillis, t.Started
			described.ProducerID, described.ProducerEpoch = t.Producer.ID, t.Producer.Epoch
			for _, topic := range t.Topics() {
				described.Topics = append(described.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic(topic))
			}
		}
		resp.TransactionStates = append(resp.TransactionStates, described)
	}
	return resp
}
