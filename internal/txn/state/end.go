package state

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// A request waits this long for the markers. Kafka answers at once, and its producer then backs off
// from CONCURRENT_TRANSACTIONS. This way it can go straight on, and its records are there to be read.
const markerPatience = time.Second

// The transaction versions of KIP-890.
const (
	keepsEpoch  = 1
	raisesEpoch = 2
)

// End commits or aborts a producer's transaction.
type End struct {
	ID       string
	Producer protocol.Producer
	Commit   bool
	SpareID  int64

	// RaisesEpoch gives the next transaction a new epoch, so that nothing late from this one can be taken for it.
	RaisesEpoch bool
}

// End decides a transaction, or recognises the retry of a request that did.
func (m *Machine) End(step *coordinator.Step, req End, reply *Reply) {
	e := m.entries[req.ID]
	retry, err := req.check(e)
	switch {
	case err != nil:
		reply.Send(step, Answer{Err: err})
	case retry && e.successor().Epoch > lastUsableEpoch && e.isDecided():
		e.answerWhenComplete(step, reply, Answer{Err: kerr.ConcurrentTransactions})
	case retry && e.successor().Epoch > lastUsableEpoch: // A timeout took the last epoch, and had no id to follow it.
		reply.Send(step, rotate(step, e.Transaction, req.SpareID))
	case retry && e.isDecided():
		e.answerWhenComplete(step, reply, Answer{Producer: e.successor()})
	case retry:
		reply.Send(step, Answer{Producer: e.Producer})
	case req.RaisesEpoch && e.Producer.Epoch == lastUsableEpoch && req.SpareID == NoID:
		reply.Send(step, Answer{Err: ErrNeedsID})
	default:
		t := e.Transaction
		t.State, t.Version = prepared(req.Commit), keepsEpoch
		if req.RaisesEpoch {
			t.raiseEpoch(true)
			if t.Producer.Epoch > lastUsableEpoch {
				t.NextID = req.SpareID
			}
		}
		m.decide(step, e, t)
		e.answerWhenComplete(step, reply, Answer{Producer: t.successor()})
	}
}

// check returns whether the request repeats the one that ended the last transaction.
func (req End) check(e *entry) (retry bool, err error) {
	if e == nil {
		return false, kerr.InvalidProducerIDMapping
	}
	ongoing := e.State == kmsg.TransactionStateOngoing
	ended := !ongoing && e.State != kmsg.TransactionStateEmpty
	rotated := ended && req.RaisesEpoch && req.Producer == protocol.Producer{ID: e.PreviousID, Epoch: lastUsableEpoch} && e.Producer.Epoch == 0
	if retry = ended && req.Producer == e.Producer; req.RaisesEpoch {
		// A producer that another has fenced is not the last epoch, and must not learn the new one.
		retry = rotated || ended && int(req.Producer.Epoch)+1 == int(e.Producer.Epoch) && req.Producer.Epoch == e.LastEpoch
	}
	switch {
	case req.Producer.ID != e.Producer.ID && !rotated:
		return false, kerr.InvalidProducerIDMapping
	case !retry && (req.Producer.Epoch != e.Producer.Epoch || e.isDecided() || e.Producer.Epoch > lastUsableEpoch):
		return false, kerr.ProducerFenced
	case retry && req.Commit != e.commits():
		return false, protocol.Errorf(kerr.InvalidTxnState, "the transaction is in the state %s", e.State)
	case !retry && !ongoing && (req.Commit || !req.RaisesEpoch):
		// A producer that never heard whether a partition was added may abort all the same, if that raises its epoch.
		return false, protocol.Errorf(kerr.InvalidTxnState, "no transaction is under way")
	}
	return retry, nil
}

func rotate(step *coordinator.Step, t Transaction, spareID int64) Answer {
	if spareID == NoID {
		return Answer{Err: ErrNeedsID}
	}
	t.PreviousID, t.Producer = t.Producer.ID, protocol.Producer{ID: spareID}
	write(step, t)
	return Answer{Producer: t.Producer}
}

func prepared(commit bool) kmsg.TransactionState {
	if commit {
		return kmsg.TransactionStatePrepareCommit
	}
	return kmsg.TransactionStatePrepareAbort
}

func (t *Transaction) commits() bool {
	return t.State == kmsg.TransactionStatePrepareCommit || t.State == kmsg.TransactionStateCompleteCommit
}

// raiseEpoch fences the current epoch. With recoverable, its producer may ask for the next.
func (t *Transaction) raiseEpoch(recoverable bool) {
	if t.LastEpoch = -1; recoverable {
		t.LastEpoch = t.Producer.Epoch
	}
	t.Version = raisesEpoch
	t.Producer.Epoch++
}

// successor returns the producer of the next transaction.
func (t *Transaction) successor() protocol.Producer {
	if t.NextID != NoID {
		return protocol.Producer{ID: t.NextID}
	}
	return t.Producer
}

func (m *Machine) abortAndFence(step *coordinator.Step, e *entry, recoverable bool) {
	t := e.Transaction
	t.State = kmsg.TransactionStatePrepareAbort
	t.raiseEpoch(recoverable)
	m.decide(step, e, t)
}

func (m *Machine) decide(step *coordinator.Step, e *entry, t Transaction) {
	write(step, t)
	m.finish(step, e, t)
}

// finish has the markers of a decided transaction written, and then completes it.
func (m *Machine) finish(step *coordinator.Step, e *entry, t Transaction) {
	decision := Decision{
		Producer: t.Producer, Marker: protocol.Marker{Commit: t.commits(), CoordinatorEpoch: step.Epoch},
		RaisesEpoch: t.Version == raisesEpoch, Partitions: t.Partitions,
	}
	if t.State = kmsg.TransactionStateCompleteAbort; decision.Commit {
		t.State = kmsg.TransactionStateCompleteCommit
	}
	if t.NextID != NoID {
		t.PreviousID, t.Producer, t.NextID = t.Producer.ID, t.successor(), NoID
	}
	t.Partitions = nil
	step.Then(func(ctx context.Context) func(*coordinator.Step) {
		if !m.announce(ctx, decision) {
			return nil
		}
		return func(step *coordinator.Step) {
			write(step, t)
			step.Cancel(&e.timeout)
			e.release(step)
		}
	})
}

func (e *entry) answerWhenComplete(step *coordinator.Step, reply *Reply, answer Answer) {
	if len(e.waiters) == 0 {
		step.After(&e.patience, markerPatience, e.release)
	}
	e.waiters = append(e.waiters, func(step *coordinator.Step) { reply.Send(step, answer) })
}

func (e *entry) release(step *coordinator.Step) {
	step.Cancel(&e.patience)
	for _, answer := range e.waiters {
		answer(step)
	}
	e.waiters = nil
}
