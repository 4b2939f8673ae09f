package classic

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// rebalance starts collecting joins, or goes on with it, after the membership has changed.
func (g *Group) rebalance(step *coordinator.Step, reason string) {
	if g.state == preparing {
		g.completeJoinIfReady(step)
		return
	}
	step.Notef("group %q rebalances after generation %d: %s", g.id, g.generation, reason)
	for _, m := range g.members {
		g.answerSync(step, m, SyncError(kerr.RebalanceInProgress))
		g.noteSynced(m)
	}
	first := g.state == empty
	g.state = preparing
	if first {
		delay := g.settings().InitialRebalanceDelay
		g.gather(step, delay, g.rebalanceTimeout()-delay)
		return
	}
	step.After(&g.deadline, g.rebalanceTimeout(), g.completeJoin)
	g.completeJoinIfReady(step)
}

// gather holds back an empty group's first generation for delay, and again for as long as
// members keep coming, up to extension in all. Members that start together then rebalance once.
func (g *Group) gather(step *coordinator.Step, delay, extension time.Duration) {
	if delay <= 0 {
		g.completeJoin(step)
		return
	}
	g.gathering, g.grew = true, false
	step.After(&g.deadline, delay, func(step *coordinator.Step) {
		if g.grew {
			g.gather(step, min(delay, extension), extension-delay)
		} else {
			g.completeJoin(step)
		}
	})
}

func (g *Group) completeJoinIfReady(step *coordinator.Step) {
	if g.state == preparing && !g.gathering && g.joined == len(g.members) && len(g.pending) == 0 {
		g.completeJoin(step)
	}
}

// completeJoin begins the next generation with the members that have joined. A static
// member keeps its place without joining, until its session ends.
func (g *Group) completeJoin(step *coordinator.Step) {
	step.Cancel(&g.deadline)
	g.gathering = false
	g.removeAll(step, "did not rejoin in time", func(m *member) bool { return m.join == nil && m.instance == nil })
	switch {
	case len(g.members) == 0:
		step.Notef("group %q is empty in generation %d", g.id, g.generation+1)
		step.Anticipate()
		g.store(step, g.generation+1, nil)
	case g.joined == 0:
		// Nobody could lead. Every session is still running, so this ends one way or the other.
		step.After(&g.deadline, max(g.rebalanceTimeout(), time.Second), g.completeJoin)
	default:
		g.beginGeneration(step)
	}
}

func (g *Group) beginGeneration(step *coordinator.Step) {
	if leader := g.byID[g.leader]; leader == nil || leader.join == nil {
		g.leader = g.members[slices.IndexFunc(g.members, func(m *member) bool { return m.join != nil })].id
	}
	g.state, g.protocol = completing, g.vote()
	g.generation++
	g.subscribed = g.subscriptions()
	for _, m := range g.members {
		g.answerJoin(step, m, g.joinResponse(m))
		g.renewSession(step, m)
		m.newcomer, m.owesSync = false, true
	}
	g.unsynced = len(g.members)
	step.After(&g.deadline, g.rebalanceTimeout(), g.expireSyncs)
}
