package coordinator

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Transactional is a [Machine] whose partition takes part in producers' transactions.
type Transactional interface {
	// ReplayPending is Replay for a record that holds only if its producer's transaction commits.
	ReplayPending(producerID int64, record protocol.Record) error
	ReplayMarker(producerID int64, commit bool)
}

// WriteInTransaction is [Step.Write] for records that belong to a producer's transaction.
func (s *Step) WriteInTransaction(producer protocol.Producer, guard log.Guard, records ...protocol.Record) {
	if len(records) == 0 {
		return
	}
	for i := range records {
		records[i].Timestamp = s.Now.UnixMilli()
	}
	batch := protocol.NewBatch(protocol.CodecNone, records...)
	batch.SetTransaction(producer)
	s.InTransactions = append(s.InTransactions, log.Write{Batches: []protocol.Batch{batch}, Guard: guard})
}

// WriteMarker ends a producer's transaction in the partition with that index.
func (r *Runtime[M]) WriteMarker(ctx context.Context, index int32, marker protocol.Batch, raisesEpoch bool) error {
	r.mu.RLock()
	s := r.shards[index]
	r.mu.RUnlock()
	if s == nil {
		return kerr.NotCoordinator
	}
	_, err := await(ctx, s, func(_ M, step *Step, reply *Reply[struct{}]) {
		step.InTransactions = append(step.InTransactions, log.Write{Batches: []protocol.Batch{marker}, RaisesEpoch: raisesEpoch})
		reply.Send(step, struct{}{})
	})
	return err
}

// breaksTransaction reports whether the log refused a write for what its producer did before.
func breaksTransaction(code *kerr.Error) bool {
	return code == kerr.InvalidTxnState || code == kerr.InvalidProducerEpoch || code == kerr.TransactionCoordinatorFenced
}
