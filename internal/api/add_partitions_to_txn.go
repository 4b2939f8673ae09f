package api

// AddPartitionsToTxn v0-5. v2 knows PRODUCER_FENCED. v4 is for Kafka's brokers: it
// takes many transactions at once, and can verify without adding.

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) addPartitionsToTxn(c *call, req *kmsg.AddPartitionsToTxnRequest) kmsg.Response {
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	if req.Version >= 4 {
		for _, t := range req.Transactions {
			resp.Transactions = append(resp.Transactions,
				kmsg.AddPartitionsToTxnResponseTransaction{TransactionalID: t.TransactionalID, Topics: h.enroll(c, t, req.Version)})
		}
		return resp
	}
	only := kmsg.AddPartitionsToTxnRequestTransaction{TransactionalID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch}
	for _, t := range req.Topics {
		only.Topics = append(only.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic(t))
	}
	for _, t := range h.enroll(c, only, req.Version) {
		answer := kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

// enroll adds all of the partitions or none.
func (h *Handler) enroll(c *call, t kmsg.AddPartitionsToTxnRequestTransaction, version int16) (topics []kmsg.AddPartitionsToTxnResponseTransactionTopic) {
	req := state.Enroll{ID: t.TransactionalID, Producer: protocol.Producer{ID: t.ProducerID, Epoch: t.ProducerEpoch}, VerifyOnly: t.VerifyOnly}
	var refusals []error
	for _, topic := range t.Topics {
		for _, index := range topic.Partitions {
			var refusal error
			if metadata.IsInternal(topic.Topic) && version < 4 || topic.Topic == metadata.TransactionsTopic {
				refusal = kerr.TopicAuthorizationFailed
			} else if c.image.Topic(topic.Topic).Partition(index) == nil {
				refusal = kerr.UnknownTopicOrPartition
			}
			req.Partitions, refusals = append(req.Partitions, state.Partition{Topic: topic.Topic, Index: index}), append(refusals, refusal)
		}
	}
	enrolled, err := []bool(nil), error(kerr.OperationNotAttempted)
	if cmp.Or(refusals...) == nil {
		enrolled, err = h.Transactions.Enroll(c.ctx, req)
	}
	i := 0
	for _, topic := range t.Topics {
		answer := kmsg.AddPartitionsToTxnResponseTransactionTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			code := fencedCode(cmp.Or(refusals[i], err), version >= 2)
			if code == 0 && !enrolled[i] {
				code = kerr.TransactionAbortable.Code
			}
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTransactionTopicPartition{Partition: index, ErrorCode: code})
			i++
		}
		topics = append(topics, answer)
	}
	return topics
}
