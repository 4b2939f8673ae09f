package replica

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Replica returns the current term of a partition that this broker leads or follows.
func (m *Manager) Replica(id protocol.PartitionID) (*Term, error) {
	if term := m.current(id); term != nil {
		return term, nil
	}
	return nil, kerr.NotLeaderForPartition
}

// Size returns the bytes of the replica's batches.
func (t *Term) Size() (int64, error) {
	v, err := t.open()
	if err != nil {
		return 0, err
	}
	return v.log.Size(), nil
}

// Producers returns the idempotent producers that the replica remembers, by id.
func (t *Term) Producers() ([]log.Producer, error) {
	v, err := t.open()
	if err != nil {
		return nil, err
	}
	return v.log.Producers(), nil
}
