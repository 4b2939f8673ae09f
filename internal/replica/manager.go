// Package replica serves the partitions that a broker holds: it keeps their high
// watermarks, and lets produces and fetches wait for them.
package replica

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Options is what a [Manager] needs.
type Options struct {
	NodeID      int32
	BrokerEpoch int64
	Controller  Controller
	Dialer      peer.Dialer
	Store       *log.Store
	Metadata    *metadata.Current
	Calendar    *clock.Calendar
	Fail        func(error) // stops the broker
	Logger      zerolog.Logger
}

// Controller is the only one who may change an ISR.
type Controller interface {
	// ChangeISRs returns once the metadata shows what came of the changes, or nothing has.
	ChangeISRs(context.Context, []metadata.ISRChange)
}

// Manager holds the current [Term] of each replica on this broker.
type Manager struct {
	opts       Options
	ctx        context.Context // ends at Close
	stop       context.CancelFunc
	background sync.WaitGroup

	image     atomic.Pointer[metadata.Image] // the one that the terms reflect, which clients may not see yet
	proposals *pending[*Term]
	sources   map[int32]*source // by leader; only Apply touches it

	mu         sync.RWMutex
	terms      map[protocol.PartitionID]*Term
	leaderless map[protocol.PartitionID]*Term
	streams    map[int32]*outStream // the newest to each follower
}

// New returns a manager with no replicas. [Manager.Apply] gives it some.
func New(opts Options) *Manager {
	m := &Manager{
		opts: opts, proposals: newPending[*Term](), sources: map[int32]*source{}, streams: map[int32]*outStream{},
		terms: map[protocol.PartitionID]*Term{}, leaderless: map[protocol.PartitionID]*Term{},
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.image.Store(new(metadata.Image))
	m.run("retention", m.runRetention)
	m.run("compaction", m.runCompaction)
	m.run("changing ISRs", m.proposeISRs)
	return m
}

func (m *Manager) run(job string, loop func(context.Context)) {
	m.background.Go(func() { panics.Report(job, m.opts.Fail, func() { loop(m.ctx) }) })
}

func (m *Manager) cluster() *config.Cluster { return &m.opts.Metadata.Settings().Cluster }

func (m *Manager) isRunning(id int32, epoch int64) bool {
	image := m.image.Load()
	return image.IsLive(id) && image.Broker(id).Epoch == epoch
}

// Close ends every term, which releases whoever waits on one.
func (m *Manager) Close() {
	m.stop()
	m.background.Wait()
	for _, term := range m.all() {
		term.end()
	}
}

// Leader returns the current term of a partition that this broker leads.
// seenEpoch is the leader epoch that the client knows, or -1.
func (m *Manager) Leader(id protocol.PartitionID, seenEpoch int32) (*Term, error) {
	term, err := m.Readable(id, seenEpoch)
	if err == nil && !term.leading {
		return nil, kerr.NotLeaderForPartition
	}
	return term, err
}

// Readable is [Manager.Leader] for a consumer that may read from a follower.
func (m *Manager) Readable(id protocol.PartitionID, seenEpoch int32) (*Term, error) {
	term := m.current(id)
	switch {
	case term == nil:
		return nil, kerr.NotLeaderForPartition
	case seenEpoch != -1 && seenEpoch < term.epoch:
		return nil, kerr.FencedLeaderEpoch
	case seenEpoch > term.epoch:
		return nil, kerr.UnknownLeaderEpoch
	case !term.leading && (term.leader == metadata.NoLeader || !m.image.Load().IsLive(m.opts.NodeID)):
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

// all returns the terms to go through without the manager's lock: a term's own is held while its log loads.
func (m *Manager) all() []*Term {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.AppendSeq(make([]*Term, 0, len(m.terms)), maps.Values(m.terms))
}
