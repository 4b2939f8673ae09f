package log

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// newcomers holds the lowest sequence that each unknown producer has asked to write in a transaction.
//
// Such a producer may start at any sequence. If its coordinator cannot confirm the first batch
// and then confirms the second, that one would be stored, and the first could never follow.
type newcomers map[int64]newcomer

type newcomer struct {
	epoch    int16
	sequence int32
	askedAt  int64 // calendar time
}

func (ns *newcomers) note(producer protocol.Producer, sequence int32, now int64) {
	if *ns == nil {
		*ns = newcomers{}
	}
	if n, ok := (*ns)[producer.ID]; !ok || producer.Epoch > n.epoch || producer.Epoch == n.epoch && sequence <= n.sequence {
		(*ns)[producer.ID] = newcomer{producer.Epoch, sequence, now}
	}
}

func (ns newcomers) allow(batch protocol.Batch) error {
	if n, ok := ns[batch.ProducerID()]; ok && batch.ProducerEpoch() == n.epoch && batch.BaseSequence() > n.sequence {
		return protocol.Errorf(kerr.OutOfOrderSequenceNumber, "producer %d sent sequence %d, and %d has not been stored",
			batch.ProducerID(), batch.BaseSequence(), n.sequence)
	}
	return nil
}

func (ns newcomers) expire(deadline int64) {
	maps.DeleteFunc(ns, func(_ int64, n newcomer) bool { return n.askedAt <= deadline })
}
