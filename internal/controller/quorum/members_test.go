package quorum

import (
	"testing"

	"github.com/rs/zerolog"
)

// group is node 1, which founded the quorum, and an empty node 2.
type group struct {
	t      *testing.T
	nodes  map[uint64]*node
	flying [][]byte
	split  bool
}

func newGroup(t *testing.T) *group {
	g := &group{t: t, nodes: map[uint64]*node{}}
	g.start(1, founded(t, 1))
	g.start(2, nil)
	g.tick(1)
	return g
}

func (g *group) start(id uint64, stored [][]byte) {
	n := &node{journal: memoryJournal{entries: stored}}
	var err error
	n.Log, err = Open(Options{
		ID: id, Journal: &n.journal, Stored: stored, Machine: &n.state, Logger: zerolog.Nop(),
		Send: func(_ uint64, message []byte) { g.flying = append(g.flying, message) },
	})
	check(g.t, err)
	g.nodes[id] = n
}

// tick shows every message to both nodes, so each must also ignore what is not for it.
func (g *group) tick(times int) {
	for range times {
		for _, n := range g.nodes {
			n.Tick()
			check(g.t, n.Advance())
		}
		for ; len(g.flying) > 0 && !g.split; g.flying = g.flying[1:] {
			for _, n := range g.nodes {
				n.Receive(g.flying[0])
				check(g.t, n.Advance())
			}
		}
		g.flying = nil
	}
}

func (g *group) admit(word string, voter bool) {
	check(g.t, g.nodes[1].ProposeMember([]byte(word), 2, voter, false))
	g.tick(2)
}

func (g *group) leaderOf(id uint64) uint64 {
	leader, _ := g.nodes[id].Leader()
	return leader
}

func TestEmptyNodeIsFilledBySnapshotEvenIfTheFirstIsLost(t *testing.T) {
	g := newGroup(t)
	g.split = true
	g.admit("second", false)
	g.nodes[1].commit(t, "third")
	g.split = false
	g.tick(2)
	want := words{"first", "second", "third"}
	expect(t, "state", g.nodes[2].state, want)
	g.start(2, g.nodes[2].journal.entries)
	g.tick(1)
	expect(t, "state after a restart", g.nodes[2].state, want)
}

func TestEntryWaitsForAVoterButNotForALearner(t *testing.T) {
	for _, voter := range []bool{false, true} {
		g := newGroup(t)
		g.admit("", false)
		g.admit("", voter)
		g.split = true
		g.nodes[1].commit(t, "second")
		expect(t, "applied", len(g.nodes[1].state) == 2, !voter)
	}
}

func TestLearnerForgetsALeaderOnlyWhileItIsSilent(t *testing.T) {
	g := newGroup(t)
	g.admit("", false)
	for _, want := range []uint64{1, 0, 1} {
		g.split = want == 0
		g.tick(3 * ElectionTicks)
		expect(t, "leader", g.leaderOf(2), want)
	}
}

func TestHandOverNeedsNoElectionTimeout(t *testing.T) {
	g := newGroup(t)
	g.admit("", false)
	g.admit("", true)
	g.nodes[1].HandOver(2)
	g.tick(1)
	expect(t, "leading", []bool{g.nodes[1].Leading(), g.nodes[2].Leading()}, []bool{false, true})
}
