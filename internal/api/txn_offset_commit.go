package api

// TxnOffsetCommit v0-6. v3 names the member, v4 knows TRANSACTION_ABORTABLE, v5 adds the
// group to the transaction by itself, and v6 names topics by id.

import (
	"cmp"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) txnOffsetCommit(c *call, req *kmsg.TxnOffsetCommitRequest) kmsg.Response {
	plain := kmsg.OffsetCommitRequest{}
	if req.Version >= 6 {
		plain.Version = firstOffsetsByTopicID
	}
	for _, t := range req.Topics {
		topic := kmsg.OffsetCommitRequestTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions,
				kmsg.OffsetCommitRequestTopicPartition{Partition: p.Partition, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: p.Metadata})
		}
		plain.Topics = append(plain.Topics, topic)
	}
	offsets := offsetsToCommit(c, &plain)
	transaction, err := h.verifyOffsets(c, req)
	if err == nil {
		err = h.Groups.CommitOffsets(c.ctx, group.Commit{
			Group: req.Group, MemberID: req.MemberID, InstanceID: req.InstanceID, Generation: req.Generation,
			RetentionMillis: -1, Offsets: offsets, Transaction: transaction,
		})
	}
	if req.Version < 6 && (errors.Is(err, kerr.GroupIDNotFound) || errors.Is(err, kerr.StaleMemberEpoch)) {
		err = kerr.IllegalGeneration
	}

	resp := kmsg.NewPtrTxnOffsetCommitResponse()
	for _, t := range req.Topics {
		topic := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, offset := range offsets[:len(t.Partitions)] {
			topic.Partitions = append(topic.Partitions,
				kmsg.TxnOffsetCommitResponseTopicPartition{Partition: offset.Partition, ErrorCode: protocol.ErrorCode(cmp.Or(offset.Err, err))})
		}
		unknownFirst(topic.Partitions, func(p kmsg.TxnOffsetCommitResponseTopicPartition) int16 { return p.ErrorCode })
		resp.Topics, offsets = append(resp.Topics, topic), offsets[len(t.Partitions):]
	}
	return resp
}

// verifyOffsets is [Handler.verifyProduce] for the partition that holds a group.
func (h *Handler) verifyOffsets(c *call, req *kmsg.TxnOffsetCommitRequest) (*group.Transaction, error) {
	partition, err := h.offsetsPartition(c, req.Group)
	if err != nil {
		return nil, err
	}
	t, open := &group.Transaction{Producer: protocol.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}}, false
	term, err := h.leader(c.image.Topic(partition.Topic), partition.Index, anyEpoch)
	if err == nil {
		t.Guard, open, err = term.Guard(t.Producer, -1)
	}
	switch {
	case err != nil:
		return nil, kerr.NotCoordinator
	case open:
		return t, nil
	}
	verdicts := h.Transactions.Verify(c.ctx, state.Enroll{
		ID: req.TransactionalID, Producer: t.Producer, Partitions: []state.Partition{partition}, VerifyOnly: req.Version < 5,
	})
	return t, forWriter(verdicts[0], kerr.CoordinatorNotAvailable, req.Version >= 4)
}
