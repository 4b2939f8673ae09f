package replica

import (
	"slices"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Apply takes on the roles that a change of the metadata gives this broker, and
// deletes the replicas that it takes away. Only one goroutine calls it.
func (m *Manager) Apply(change metadata.Change) error {
	m.image.Store(change.New)
	view := m.opts.Metadata.View(change.New)
	var removed []protocol.PartitionID
	for before, after := range change.Topics() {
		if after != nil {
			removed = append(removed, m.assume(after, view.Topic(after.Config))...)
			continue
		}
		for index := range before.Partitions {
			if id := before.PartitionID(int32(index)); m.drop(id) {
				removed = append(removed, id)
			}
		}
	}
	if change.Old.Index == 0 {
		strays, err := m.strays(change.New)
		if err != nil {
			return err
		}
		removed = append(removed, strays...)
	} else if change.AltersSettingsOf(m.opts.NodeID) {
		for topic := range change.New.Topics() {
			m.assume(topic, view.Topic(topic.Config))
		}
	}
	m.spread(change)
	if len(removed) == 0 {
		return nil
	}
	return m.opts.Store.Delete(removed...)
}

// spread tells those of a change who are not among its partitions.
func (m *Manager) spread(change metadata.Change) {
	if change.AltersBrokers() {
		for _, term := range m.all() {
			term.reconsider()
		}
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, stream := range m.streams {
		stream.metadataChanged()
	}
}

// assume brings the terms of a topic up to date, and returns the partitions that have left this broker.
func (m *Manager) assume(topic *metadata.Topic, settings *config.Topic) (removed []protocol.PartitionID) {
	for index, state := range topic.Partitions {
		id := topic.PartitionID(int32(index))
		switch term := m.current(id); {
		case !slices.Contains(state.Replicas, m.opts.NodeID):
			if m.drop(id) {
				removed = append(removed, id)
			}
		case term != nil && term.epoch == state.LeaderEpoch:
			term.update(state, settings)
		default:
			m.replace(id, m.newTerm(id, state, settings))
		}
	}
	return removed
}

func (m *Manager) drop(id protocol.PartitionID) (held bool) { return m.replace(id, nil) }

// replace ends the term of a partition, and begins the next unless that is nil.
func (m *Manager) replace(id protocol.PartitionID, next *Term) (held bool) {
	last := m.current(id)
	if last != nil {
		last.end()
	}
	m.mu.Lock()
	delete(m.terms, id)
	delete(m.leaderless, id)
	if next != nil {
		if m.terms[id] = next; next.leader == metadata.NoLeader {
			m.leaderless[id] = next
		}
	}
	m.mu.Unlock()
	for _, term := range []*Term{last, next} {
		if term != nil && !term.leading && term.leader != metadata.NoLeader {
			m.source(term.leader).changed.add(id)
		}
	}
	return last != nil
}

func (m *Manager) source(leader int32) *source {
	if m.sources[leader] == nil {
		m.sources[leader] = &source{manager: m, leader: leader, changed: newPending[protocol.PartitionID]()}
		m.run("copying records", m.sources[leader].run)
	}
	return m.sources[leader]
}

// followed returns the partitions that this broker copies from a leader.
func (m *Manager) followed(leader int32) (ids []protocol.PartitionID) {
	for _, term := range m.all() {
		if term.leader == leader {
			ids = append(ids, term.id)
		}
	}
	return ids
}

// strays returns the stored partitions that were deleted or moved while this broker was away.
func (m *Manager) strays(image *metadata.Image) ([]protocol.PartitionID, error) {
	stored, err := m.opts.Store.Stored()
	return slices.DeleteFunc(stored, func(id protocol.PartitionID) bool {
		if m.current(id) != nil {
			return true
		}
		if image.TopicByID(id.Topic).Partition(id.Index) != nil || image.WasDeleted(id.Topic) {
			return false
		}
		m.opts.Logger.Warn().Stringer("partition", id).Msg("keeping the records of a topic that the metadata does not name")
		return true
	}), err
}
