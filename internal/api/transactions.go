package api

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

func noProducer() protocol.Producer { return protocol.Producer{ID: -1, Epoch: -1} }

// fencedCode gives clients from before PRODUCER_FENCED the code that meant it then.
func fencedCode(err error, known bool) int16 {
	if !known && errors.Is(err, kerr.ProducerFenced) {
		return kerr.InvalidProducerEpoch.Code
	}
	return protocol.ErrorCode(err)
}

// offsetsPartition returns the partition of __consumer_offsets that holds a group.
func (h *Handler) offsetsPartition(c *call, group string) (state.Partition, error) {
	topic, err := h.coordinatorTopic(c, groupKey)
	if err != nil {
		return state.Partition{}, err
	}
	return state.Partition{Topic: topic.Name, Index: coordinator.PartitionFor(group, len(topic.Partitions))}, nil
}

// forWriter turns a coordinator's verdict into one that the writer of a transactional batch understands.
// unavailable is the code on which it retries.
func forWriter(err error, unavailable *kerr.Error, knowsAbortable bool) error {
	switch code, _ := errors.AsType[*kerr.Error](err); code {
	case kerr.ProducerFenced:
		return kerr.InvalidProducerEpoch
	case kerr.TransactionAbortable:
		if !knowsAbortable {
			code = kerr.InvalidTxnState
		}
		return protocol.Errorf(code, "the partition has not been added to the transaction")
	case kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress, kerr.ConcurrentTransactions:
		return protocol.Errorf(unavailable, "the transaction's coordinator cannot confirm the write yet: %s", code.Message)
	}
	return err
}

// verifyProduce lets through only the transactional batches that their coordinator
// knows of. From v12 it is this that adds a partition to the transaction.
func (h *Handler) verifyProduce(c *call, req *kmsg.ProduceRequest, appends []replica.Append) {
	type unverified struct {
		partitions []state.Partition
		appends    []*replica.Append
	}
	var byProducer map[protocol.Producer]unverified
	adds := req.Version >= 12
	for i := range appends {
		a := &appends[i]
		if a.Err != nil || !a.Batch.IsTransactional() {
			continue
		}
		if req.TransactionID == nil {
			a.Err = protocol.Errorf(kerr.TransactionalIDAuthorizationFailed, "a transactional batch needs its transactional id")
			continue
		}
		var open bool
		a.Guard, open, a.Err = a.Term.Guard(a.Batch.Producer(), a.Batch.BaseSequence())
		if a.Guard.FirstSequence = adds; open || a.Err != nil {
			continue
		}
		if byProducer == nil {
			byProducer = map[protocol.Producer]unverified{}
		}
		id, u := a.Term.ID(), byProducer[a.Batch.Producer()]
		partition := state.Partition{Topic: c.image.TopicByID(id.Topic).Name, Index: id.Index}
		byProducer[a.Batch.Producer()] = unverified{append(u.partitions, partition), append(u.appends, a)}
	}
	for producer, u := range byProducer {
		verdicts := h.Transactions.Verify(c.ctx, state.Enroll{ID: *req.TransactionID, Producer: producer, Partitions: u.partitions, VerifyOnly: !adds})
		for i, a := range u.appends {
			a.Err = forWriter(verdicts[i], kerr.NotEnoughReplicas, req.Version >= 11)
		}
	}
}
