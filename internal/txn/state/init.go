package state

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Init is a producer's claim on a transactional id.
type Init struct {
	ID            string
	TimeoutMillis int32
	Current       protocol.Producer // what it had so far; the id is -1 if it is new
	SpareID       int64
}

// Answer is what a producer goes on with, or why it cannot.
type Answer struct {
	protocol.Producer
	Err error
}

// Reply is the place for an [Answer].
type Reply = coordinator.Reply[Answer]

// Init gives a producer the next epoch of its id, which fences all that came before.
func (m *Machine) Init(step *coordinator.Step, req Init, reply *Reply) {
	e := m.entries[req.ID]
	if e == nil {
		reply.Send(step, m.nextEpoch(step, Transaction{ID: req.ID, Producer: protocol.Producer{ID: NoID}}, req))
		return
	}
	isCurrent := req.Current == e.Producer
	missedReply := req.Current.ID >= 0 && req.Current.Epoch == e.LastEpoch && (req.Current.ID == e.Producer.ID || req.Current.ID == e.PreviousID)
	switch {
	case req.Current.ID >= 0 && !isCurrent && !missedReply:
		reply.Send(step, Answer{Err: kerr.ProducerFenced})
	case e.isDecided():
		e.answerWhenComplete(step, reply, Answer{Err: kerr.ConcurrentTransactions})
	case missedReply && e.State == kmsg.TransactionStateOngoing:
		reply.Send(step, Answer{Producer: e.Producer})
	case missedReply && e.Producer.Epoch <= lastUsableEpoch:
		reply.Send(step, startAfresh(step, e.Transaction, req))
	case e.State == kmsg.TransactionStateOngoing:
		m.abortAndFence(step, e, isCurrent)
		e.answerWhenComplete(step, reply, Answer{Err: kerr.ConcurrentTransactions})
	default:
		reply.Send(step, m.nextEpoch(step, e.Transaction, req))
	}
}

func (m *Machine) nextEpoch(step *coordinator.Step, t Transaction, req Init) Answer {
	t.LastEpoch = -1
	if req.Current.ID >= 0 && t.Producer.ID != NoID {
		t.LastEpoch = req.Current.Epoch
	}
	switch {
	case t.Producer.ID != NoID && t.Producer.Epoch < lastUsableEpoch:
		t.Producer.Epoch++
	case req.SpareID == NoID:
		return Answer{Err: ErrNeedsID}
	default:
		t.PreviousID, t.Producer = t.Producer.ID, protocol.Producer{ID: req.SpareID}
	}
	return startAfresh(step, t, req)
}

func startAfresh(step *coordinator.Step, t Transaction, req Init) Answer {
	t.State, t.TimeoutMillis, t.Partitions, t.Started, t.NextID = kmsg.TransactionStateEmpty, req.TimeoutMillis, nil, -1, NoID
	write(step, t)
	return Answer{Producer: t.Producer}
}
