package classic

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// The places for the two answers that a member may have to wait for.
type (
	JoinReply = coordinator.Reply[*kmsg.JoinGroupResponse]
	SyncReply = coordinator.Reply[*kmsg.SyncGroupResponse]
)

type member struct {
	id               string
	instance         *string // set for a static member
	clientID         string
	clientHost       string
	sessionTimeout   time.Duration
	rebalanceTimeout time.Duration
	protocols        []offer // the preferred one first
	assignment       []byte

	session  coordinator.Timer
	join     *JoinReply // set while it waits for the other members
	sync     *SyncReply // set while it waits for the leader
	newcomer bool       // it has not been part of a generation yet
	owesSync bool
}

// JoinError returns the answer to a JoinGroup that failed.
func JoinError(memberID string, err error) *kmsg.JoinGroupResponse {
	resp := kmsg.NewPtrJoinGroupResponse()
	resp.ErrorCode, resp.MemberID = protocol.ErrorCode(err), memberID
	return resp
}

// SyncError returns the answer to a SyncGroup that failed.
func SyncError(err error) *kmsg.SyncGroupResponse {
	resp := kmsg.NewPtrSyncGroupResponse()
	resp.ErrorCode = protocol.ErrorCode(err)
	return resp
}

// answerJoin answers the member's JoinGroup, if one is waiting.
func (g *Group) answerJoin(step *coordinator.Step, m *member, resp *kmsg.JoinGroupResponse) {
	if m.join != nil {
		m.join.Send(step, resp)
		m.join = nil
		g.joined--
	}
}

// answerSync answers the member's SyncGroup, if one is waiting. Its session starts
// anew, because it could not send heartbeats while it waited.
func (g *Group) answerSync(step *coordinator.Step, m *member, resp *kmsg.SyncGroupResponse) {
	if m.sync != nil {
		m.sync.Send(step, resp)
		m.sync = nil
		g.renewSession(step, m)
	}
}

func (g *Group) turnAway(step *coordinator.Step, m *member, err error) {
	g.answerJoin(step, m, JoinError(m.id, err))
	g.answerSync(step, m, SyncError(err))
}

func millis(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
