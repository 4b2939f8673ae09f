package classic

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// The versions of JoinGroup that changed what a client can be told.
const (
	firstWithIDRequired     = 4
	firstWithSkipAssignment = 9
)

// A client that gives up on its first join comes back under a new id, so the
// members that it leaves behind must not be kept for a whole rebalance timeout.
const newcomerTimeout = 5 * time.Minute

// Join is a JoinGroup request and its sender.
type Join struct {
	*kmsg.JoinGroupRequest
	ClientID   string
	ClientHost string
	NewID      string // the member id to hand out, if the sender has none
}

// Join admits a member or takes its word for the next generation. The answer waits
// for the other members, unless the current generation will do.
func (g *Group) Join(step *coordinator.Step, j Join, reply *JoinReply) {
	offers := offersIn(j.JoinGroupRequest)
	switch {
	case !g.hasRoomFor(j):
		if m := g.byID[j.MemberID]; m != nil {
			g.remove(step, m)
			g.completeJoinIfReady(step)
		}
		reply.Send(step, JoinError("", kerr.GroupMaxSizeReached))
	case !g.fits(j.ProtocolType, offers):
		reply.Send(step, JoinError(j.MemberID, kerr.InconsistentGroupProtocol))
	case j.MemberID == "":
		g.joinWithoutID(step, j, offers, reply)
	case j.InstanceID == nil && g.dropPending(step, j.MemberID):
		g.admit(step, j.MemberID, j, offers, reply)
	default:
		g.rejoin(step, j, offers, reply)
	}
}

func (g *Group) hasRoomFor(j Join) bool {
	m, limit := g.byID[j.MemberID], g.settings().MaxSize
	if j.MemberID == "" && j.InstanceID != nil {
		m = g.static[*j.InstanceID] // A restart takes no new place.
	}
	if g.state == preparing {
		// The first to come back get the places, which is how a group shrinks to a lowered limit.
		return m != nil && m.join != nil || g.joined < limit
	}
	return m != nil || len(g.members) < limit
}

func (g *Group) joinWithoutID(step *coordinator.Step, j Join, offers []offer, reply *JoinReply) {
	id := j.NewID
	switch {
	case j.InstanceID != nil && g.static[*j.InstanceID] != nil:
		g.restartStatic(step, id, j, offers, reply)
	case j.InstanceID != nil || j.Version < firstWithIDRequired:
		g.admit(step, id, j, offers, reply)
	default:
		g.holdPending(step, id, millis(j.SessionTimeoutMillis))
		reply.Send(step, JoinError(id, kerr.MemberIDRequired))
	}
}

func (g *Group) admit(step *coordinator.Step, id string, j Join, offers []offer, reply *JoinReply) {
	m := &member{id: id, instance: j.InstanceID, clientID: j.ClientID, clientHost: j.ClientHost, newcomer: true}
	g.protocolType, g.grew = j.ProtocolType, true
	g.add(m)
	g.enlist(step, m, j, offers, reply)
	g.expireAfter(step, m, newcomerTimeout)
	g.rebalance(step, fmt.Sprintf("member %q joined", id))
}

func (g *Group) rejoin(step *coordinator.Step, j Join, offers []offer, reply *JoinReply) {
	m, err := g.identify(j.MemberID, j.InstanceID)
	if err != nil {
		reply.Send(step, JoinError(j.MemberID, err))
		return
	}
	// A member that brings nothing new has only missed its answer. But a stable group's
	// leader rejoins to have the work assigned anew, as when a topic has grown.
	unchanged := slices.EqualFunc(m.protocols, offers, offer.equal)
	if unchanged && (g.state == completing || g.state == stable && m.id != g.leader) {
		reply.Send(step, g.joinResponse(m))
		return
	}
	g.enlist(step, m, j, offers, reply)
	g.rebalance(step, fmt.Sprintf("member %q rejoined", m.id))
}

// restartStatic gives a known instance a new member id, which fences its previous run.
func (g *Group) restartStatic(step *coordinator.Step, id string, j Join, offers []offer, reply *JoinReply) {
	m, oldLeader := g.static[*j.InstanceID], g.leader
	g.turnAway(step, m, kerr.FencedInstanceID)
	if g.leader == m.id {
		g.leader = id
	}
	delete(g.byID, m.id)
	g.byID[id] = m
	m.id, m.clientID, m.clientHost, m.newcomer = id, j.ClientID, j.ClientHost, false
	g.enlist(step, m, j, offers, reply)
	g.renewSession(step, m)

	// While syncs are collected the leader may be assigning to the old id, so that takes a rebalance too.
	if g.state != stable || g.vote() != g.protocol {
		g.rebalance(step, fmt.Sprintf("instance %q restarted", *j.InstanceID))
		return
	}
	step.Anticipate()
	g.store(step, g.generation, func(m *member) []byte { return m.assignment })

	// A stable group would ignore new assignments, so a returning leader must not make any.
	resp := g.joinResponse(m)
	if j.Version >= firstWithSkipAssignment {
		resp.SkipAssignment = m.id == g.leader
	} else {
		resp.LeaderID, resp.Members = oldLeader, nil
	}
	g.answerJoin(step, m, resp)
}

// enlist takes what a member says of itself, and has it wait for the next generation.
func (g *Group) enlist(step *coordinator.Step, m *member, j Join, offers []offer, reply *JoinReply) {
	g.answerJoin(step, m, JoinError(m.id, kerr.RebalanceInProgress)) // An earlier try may still be waiting.
	g.setProtocols(m, offers)
	m.sessionTimeout, m.rebalanceTimeout = millis(j.SessionTimeoutMillis), millis(j.RebalanceTimeoutMillis)
	m.join = reply
	g.joined++
}

// joinResponse tells a member of the current generation, and the leader of all the members.
func (g *Group) joinResponse(m *member) *kmsg.JoinGroupResponse {
	resp := kmsg.NewPtrJoinGroupResponse()
	resp.Generation, resp.LeaderID, resp.MemberID = g.generation, g.leader, m.id
	resp.ProtocolType, resp.Protocol = new(g.protocolType), new(g.protocol)
	if m.id != g.leader {
		return resp
	}
	for _, m := range g.members {
		listed := kmsg.NewJoinGroupResponseMember()
		listed.MemberID, listed.InstanceID, listed.ProtocolMetadata = m.id, m.instance, m.metadata(g.protocol)
		resp.Members = append(resp.Members, listed)
	}
	return resp
}
