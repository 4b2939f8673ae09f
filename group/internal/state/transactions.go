package state

import (
	"github.com/kiesel-mq/kiesel/group/internal/classic"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Transaction is the one in which offsets are committed.
type Transaction struct {
	Producer protocol.Producer
	Guard    log.Guard
}

// ReplayPending implements [coordinator.Transactional].
func (m *Machine) ReplayPending(producerID int64, stored protocol.Record) error {
	decoded, err := record.Decode(stored)
	if r, ok := decoded.(record.Offset); ok && r.Value != nil {
		m.ensureGroup(r.Group)
		m.pending.Add(producerID, r)
	}
	return err
}

// ReplayMarker implements [coordinator.Transactional].
func (m *Machine) ReplayMarker(producerID int64, commit bool) {
	for _, r := range m.pending.End(producerID, commit) {
		m.ensureGroup(r.Group)
		m.offsets.Replay(r)
	}
}

// ensureGroup makes a group that has no record but its offsets.
func (m *Machine) ensureGroup(id string) {
	if m.groups[id] == nil {
		m.groups[id] = classic.New(id, m.settings)
	}
}
