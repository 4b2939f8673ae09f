// Package state is the transaction coordinator's state machine: the transactional ids in
// one partition of __transaction_state.
//
//	Empty or Complete ── add ──▶ Ongoing ── end, timeout or fence ──▶ Prepare ── markers ──▶ Complete
//
// A committed Prepare record is the decision. Whoever leads the partition after that writes the markers.
package state

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// No producer is given a higher epoch than this, so that there is always one left to fence it with.
const lastUsableEpoch = math.MaxInt16 - 1

// NoID is the spare producer id of a request that has none.
const NoID = -1

// ErrNeedsID asks for the request again, with a spare producer id.
var ErrNeedsID = errors.New("the request needs a new producer id")

// Decision is how a transaction ended, for the partitions that it wrote to.
type Decision struct {
	Producer protocol.Producer
	protocol.Marker
	RaisesEpoch bool
	Partitions  []Partition
}

// Announce writes the markers of a decision, and returns true once all are committed. It gives up only when ctx ends.
type Announce func(context.Context, Decision) bool

// Machine implements [coordinator.Machine].
type Machine struct {
	announce Announce
	entries  map[string]*entry
}

type entry struct {
	Transaction
	timeout  coordinator.Timer
	patience coordinator.Timer // of the waiters
	waiters  []func(*coordinator.Step)
}

// New returns a machine with no transactions.
func New(announce Announce) *Machine {
	return &Machine{announce: announce, entries: map[string]*entry{}}
}

// Replay implements [coordinator.Machine].
func (m *Machine) Replay(record protocol.Record) error {
	id, t, err := decode(record)
	switch {
	case err != nil:
		return err
	case t == nil:
		delete(m.entries, id)
	case m.entries[id] == nil:
		m.entries[id] = &entry{Transaction: *t}
	default:
		m.entries[id].Transaction = *t
	}
	return nil
}

// Loaded implements [coordinator.Machine].
func (m *Machine) Loaded(step *coordinator.Step) {
	for _, e := range m.sorted() {
		if e.isDecided() {
			m.finish(step, e, e.Transaction)
		} else if e.State == kmsg.TransactionStateOngoing {
			m.watch(step, e, e.timeLeft(step))
		}
	}
}

func (m *Machine) sorted() []*entry {
	entries := make([]*entry, 0, len(m.entries))
	for _, id := range slices.Sorted(maps.Keys(m.entries)) {
		entries = append(entries, m.entries[id])
	}
	return entries
}

func (t *Transaction) isDecided() bool {
	return t.State == kmsg.TransactionStatePrepareCommit || t.State == kmsg.TransactionStatePrepareAbort
}

func write(step *coordinator.Step, t Transaction) {
	t.Updated = step.Calendar.UnixMilli()
	step.Write(t.encode())
}

// Describe returns a transaction, if its id is known.
func (m *Machine) Describe(id string) (Transaction, bool) {
	if e := m.entries[id]; e != nil {
		return e.Transaction, true
	}
	return Transaction{}, false
}

// List returns every transaction, in the order of the ids.
func (m *Machine) List() (all []Transaction) {
	for _, e := range m.sorted() {
		all = append(all, e.Transaction)
	}
	return all
}

// Expire aborts the transactions that have timed out, and forgets the ids that have been idle for retention.
func (m *Machine) Expire(step *coordinator.Step, retention time.Duration) {
	for _, e := range m.sorted() {
		switch {
		case e.State == kmsg.TransactionStateOngoing:
			m.checkTimeout(step, e)
		case !e.isDecided() && step.Calendar.UnixMilli()-e.Updated >= retention.Milliseconds():
			step.Write(protocol.Record{Key: key(e.ID)})
		}
	}
}
