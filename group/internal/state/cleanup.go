package state

import (
	"github.com/kiesel-mq/kiesel/group/internal/offsets"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// Expire deletes the offsets that have outlived their retention, and the groups that
// are left with neither offsets nor members.
func (m *Machine) Expire(step *coordinator.Step) {
	retention := m.settings().OffsetsRetention
	for _, id := range m.groupIDs() {
		g := m.groups[id]
		idleSince, expires := g.Retention()
		if !expires {
			continue
		}
		expired := m.offsets.Select(id, func(o record.Offset) bool {
			return !g.Consumes(o.Topic) && !m.pending.Has(id, o.Topic, o.Partition) &&
				offsets.Expired(o.Value, idleSince, retention, step.Calendar)
		})
		if len(expired) > 0 {
			step.Notef("group %q loses %d of its offsets to expiry", id, len(expired))
			deleteOffsets(step, expired)
		}
		if g.IsIdle() && !m.pending.HasAny(id) && len(expired) == m.offsets.Count(id) {
			g.Delete(step)
		}
	}
}

// ForgetTopics deletes every group's offsets in the topics that are gone.
func (m *Machine) ForgetTopics(step *coordinator.Step, gone func(topic string) bool) {
	for _, id := range m.offsets.Groups() {
		deleteOffsets(step, m.offsets.Select(id, func(o record.Offset) bool { return gone(o.Topic) }))
	}
	deleteOffsets(step, m.pending.Select(func(o record.Offset) bool { return gone(o.Topic) }))
}

// deleteOffsets writes each tombstone by itself, because together they may not fit a batch.
func deleteOffsets(step *coordinator.Step, doomed []record.Offset) {
	for _, offset := range doomed {
		offset.Value = nil
		step.Write(offset.Encode())
	}
}
