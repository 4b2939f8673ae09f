// Package classic is the group protocol of JoinGroup, SyncGroup and Heartbeat, in which
// the coordinator gathers the members and one of them, the leader, assigns the work.
//
//	Empty ──▶ PreparingRebalance ──▶ CompletingRebalance ──▶ Stable
//	  ▲          │    ▲    (all joined)        │   (leader synced) │
//	  └──────────┘    └────────────────────────┴───────────────────┘
//	 (nobody left)          (a member comes, goes or changes)
//
// Only Empty and Stable are stored, and a group enters them by replaying its record.
// A rebalance lives in memory: after a restart the members simply begin it again.
// Metadata and assignments are opaque, so eager and cooperative groups look alike here.
package classic

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// The states, by the names that Kafka's tools expect.
const (
	empty      = "Empty"
	preparing  = "PreparingRebalance"
	completing = "CompletingRebalance"
	stable     = "Stable"
)

// Group is one classic group.
type Group struct {
	id       string
	settings func() *config.Groups

	state        string
	storedAt     int64 // the calendar time of its last record, or record.NoTime
	generation   int32
	protocolType string // empty if the group only keeps offsets
	protocol     string
	leader       string
	subscribed   map[string]bool // nil if the members' topics are not known

	members  []*member // the oldest first
	byID     map[string]*member
	static   map[string]*member            // by instance id
	support  map[string]int                // how many members speak each protocol
	pending  map[string]*coordinator.Timer // ids that were handed out and not yet used
	joined   int                           // members that wait for the join to complete
	unsynced int                           // members that have yet to ask for their assignment

	deadline  coordinator.Timer // of the joins or the syncs, whichever are being collected
	gathering bool              // the initial delay is running
	grew      bool              // a member came during this round of it
}

// New returns an empty group.
func New(id string, settings func() *config.Groups) *Group {
	return &Group{
		id: id, settings: settings, state: empty, storedAt: record.NoTime,
		byID: map[string]*member{}, static: map[string]*member{},
		support: map[string]int{}, pending: map[string]*coordinator.Timer{},
	}
}

// identify returns the member that a request speaks for.
func (g *Group) identify(id string, instance *string) (*member, error) {
	m := g.byID[id]
	if instance != nil {
		if m = g.static[*instance]; m != nil && m.id != id {
			return nil, kerr.FencedInstanceID
		}
	}
	if m == nil {
		return nil, kerr.UnknownMemberID
	}
	return m, nil
}

// identifyCurrent is identify for a request that must be of the current generation.
func (g *Group) identifyCurrent(id string, instance *string, generation int32) (*member, error) {
	m, err := g.identify(id, instance)
	if err == nil && generation != g.generation {
		return nil, kerr.IllegalGeneration
	}
	return m, err
}

func (g *Group) add(m *member) {
	g.members = append(g.members, m)
	g.byID[m.id] = m
	if m.instance != nil {
		g.static[*m.instance] = m
	}
}

// remove takes a member out, and fails the requests that it has waiting.
func (g *Group) remove(step *coordinator.Step, m *member) {
	g.turnAway(step, m, kerr.UnknownMemberID)
	step.Cancel(&m.session)
	g.setProtocols(m, nil)
	g.noteSynced(m)
	g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
	delete(g.byID, m.id)
	if m.instance != nil {
		delete(g.static, *m.instance)
	}
}

// removeAll removes the members that match, and logs why.
func (g *Group) removeAll(step *coordinator.Step, why string, matches func(*member) bool) {
	for _, m := range slices.Clone(g.members) {
		if matches(m) {
			step.Notef("group %q drops member %q, which %s", g.id, m.id, why)
			g.remove(step, m)
		}
	}
}

// rebalanceTimeout is the longest that any member asked for.
func (g *Group) rebalanceTimeout() (longest time.Duration) {
	for _, m := range g.members {
		longest = max(longest, m.rebalanceTimeout)
	}
	return longest
}
