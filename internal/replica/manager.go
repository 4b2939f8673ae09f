// Package replica serves the partitions that a broker holds: it keeps their high
// watermarks, and lets produces and fetches wait for them.
package replica

import (
	"context"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Options is what a [Manager] needs.
type Options struct {
	NodeID   int32
	Store    *log.Store
	Metadata *metadata.Current
	Calendar *clock.Calendar
	Fail     func(error) // stops the broker
	Logger   zerolog.Logger
}

// Manager holds the current [Term] of each replica on this broker.
type Manager struct {
	opts       Options
	stop       context.CancelFunc
	background sync.WaitGroup

	mu    sync.RWMutex
	terms map[protocol.PartitionID]*Term
}

// New returns a manager with no replicas. [Manager.Apply] gives it some.
func New(opts Options) *Manager {
	ctx, stop := context.WithCancel(context.Background())
	m := &Manager{opts: opts, stop: stop, terms: map[protocol.PartitionID]*Term{}}
	m.background.Go(func() { panics.Report("retention", opts.Fail, func() { m.runRetention(ctx) }) })
	m.background.Go(func() { panics.Report("compaction", opts.Fail, func() { m.runCompaction(ctx) }) })
	return m
}

// Close ends every term, which releases whoever waits on one.
func (m *Manager) Close() {
	m.stop()
	m.background.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, term := range m.terms {
		term.end()
	}
}

// Leader returns the current term of a partition that this broker leads.
// seenEpoch is the leader epoch that the client knows, or -1.
func (m *Manager) Leader(id protocol.PartitionID, seenEpoch int32) (*Term, error) {
	term := m.current(id)
	switch {
	case term == nil:
		return nil, kerr.NotLeaderForPartition
	case seenEpoch != -1 && seenEpoch < term.epoch:
		return nil, kerr.FencedLeaderEpoch
	case seenEpoch > term.epoch:
		return nil, kerr.UnknownLeaderEpoch
	case !term.leading:
		return nil, kerr.NotLeaderForPartition
	}
	return term, nil
}

// Term returns one leadership of a partition. If it is not the current one, its
// methods return NOT_LEADER_OR_FOLLOWER.
func (m *Manager) Term(id protocol.PartitionID, leaderEpoch int32) *Term {
	term, err := m.Leader(id, leaderEpoch)
	if err != nil {
		return &Term{manager: m, id: id, epoch: leaderEpoch, ended: true}
	}
	return term
}

func (m *Manager) current(id protocol.PartitionID) *Term {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.terms[id]
}

// Apply takes on the roles that a change of the metadata gives this broker, and
// deletes the replicas that it takes away. Only one goroutine calls it.
func (m *Manager) Apply(change metadata.Change) error {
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
	if len(removed) == 0 {
		return nil
	}
	return m.opts.Store.Delete(removed...)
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
	defer m.mu.Unlock()
	if next == nil {
		delete(m.terms, id)
	} else {
		m.terms[id] = next
	}
	return last != nil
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
