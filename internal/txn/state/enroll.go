package state

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Enroll adds partitions to a producer's transaction, and begins one if none is under way.
type Enroll struct {
	ID         string
	Producer   protocol.Producer
	Partitions []Partition
	VerifyOnly bool // only asks whether they have been added
}

// Enroll returns for each partition whether it is part of the transaction now.
func (m *Machine) Enroll(step *coordinator.Step, req Enroll) (enrolled []bool, err error) {
	e := m.entries[req.ID]
	switch {
	case e == nil || e.Producer.ID != req.Producer.ID:
		return nil, kerr.InvalidProducerIDMapping
	case e.Producer.Epoch != req.Producer.Epoch || e.Producer.Epoch > lastUsableEpoch:
		return nil, kerr.ProducerFenced
	case e.isDecided():
		return nil, kerr.ConcurrentTransactions
	}
	t, begins := e.Transaction, e.State != kmsg.TransactionStateOngoing
	for _, p := range req.Partitions {
		enrolled = append(enrolled, t.has(p))
	}
	if req.VerifyOnly || !begins && !slices.Contains(enrolled, false) {
		return enrolled, nil
	}
	if begins {
		t.State, t.Started = kmsg.TransactionStateOngoing, step.Calendar.UnixMilli()
		m.watch(step, e, t.timeLeft(step))
	}
	t.Partitions = slices.Concat(t.Partitions, req.Partitions)
	slices.SortFunc(t.Partitions, comparePartitions)
	t.Partitions = slices.Compact(t.Partitions)
	write(step, t)
	return slices.Repeat([]bool{true}, len(enrolled)), nil
}

func (t *Transaction) timeLeft(step *coordinator.Step) time.Duration {
	return config.Millis(t.Started + int64(t.TimeoutMillis) - step.Calendar.UnixMilli())
}

func (m *Machine) watch(step *coordinator.Step, e *entry, wait time.Duration) {
	step.After(&e.timeout, wait, func(step *coordinator.Step) { m.checkTimeout(step, e) })
}

func (m *Machine) checkTimeout(step *coordinator.Step, e *entry) {
	if e.State != kmsg.TransactionStateOngoing {
		return
	}
	if left := e.timeLeft(step); left > 0 {
		m.watch(step, e, left)
		return
	}
	step.Notef("aborting the transaction of %q, which has been open for longer than its %d ms", e.ID, e.TimeoutMillis)
	m.abortAndFence(step, e, true)
	m.watch(step, e, time.Second) // in case the record is refused
}
