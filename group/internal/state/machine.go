// Package state is the group coordinator's state machine: the groups and offsets in one
// partition of __consumer_offsets. It finds the group that a request is for, and does
// what is the same for every kind of group.
package state

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/classic"
	"github.com/kiesel-mq/kiesel/group/internal/offsets"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// group is what the machine needs of a group, whatever protocol its members speak.
type group interface {
	Resume(*coordinator.Step)
	Delete(*coordinator.Step)
	IsEmpty() bool
	IsIdle() bool
	Listing() kmsg.ListGroupsResponseGroup

	AcceptOffsetDelete() error
	Consumes(topic string) bool
	Retention() (idleSince int64, expires bool)
}

// Machine implements [coordinator.Machine].
type Machine struct {
	settings func() *config.Groups
	image    func() *metadata.Image
	groups   map[string]group
	offsets  offsets.Table
	pending  offsets.Pending
}

// New returns a machine with no groups, which asks the two functions for the newest settings and metadata.
func New(settings func() *config.Groups, image func() *metadata.Image) *Machine {
	return &Machine{settings: settings, image: image, groups: map[string]group{}}
}

// Replay implements [coordinator.Machine].
func (m *Machine) Replay(stored protocol.Record) error {
	decoded, err := record.Decode(stored)
	if err != nil {
		return err
	}
	switch r := decoded.(type) {
	case record.Offset:
		if r.Value != nil {
			m.ensureGroup(r.Group)
		}
		m.pending.Overtake(r)
		m.offsets.Replay(r)
	case record.Classic:
		if r.Value == nil {
			if !m.hasConsumerProtocol(r.Group) {
				m.forget(r.Group)
			}
			break
		}
		g := m.classic(r.Group)
		g.Replay(r.Value)
		m.groups[r.Group] = g
	case record.Consumer:
		m.replayConsumer(r)
	}
	return nil
}

// Loaded implements [coordinator.Machine]. Topics may have been deleted while nobody led the partition.
func (m *Machine) Loaded(step *coordinator.Step) {
	for _, id := range m.groupIDs() {
		m.groups[id].Resume(step)
	}
	image := m.image()
	m.ForgetTopics(step, func(topic string) bool { return image.Topic(topic) == nil })
}

// classic returns the classic group of that id, or else a new one that the machine does
// not hold. An empty group refuses a member's requests just as a missing one should.
func (m *Machine) classic(id string) *classic.Group {
	if g, ok := m.groups[id].(*classic.Group); ok {
		return g
	}
	return classic.New(id, m.settings)
}

func (m *Machine) groupIDs() []string { return slices.Sorted(maps.Keys(m.groups)) }
