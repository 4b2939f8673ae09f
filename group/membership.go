package group

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/classic"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Join adds a member to a classic group, or has it rejoin, and waits for the next
// generation. The client's id and IP address are kept for [Coordinator.Describe].
func (c *Coordinator) Join(ctx context.Context, req *kmsg.JoinGroupRequest, clientID, clientIP string) *kmsg.JoinGroupResponse {
	if err := c.checkJoin(req); err != nil {
		return classic.JoinError(req.MemberID, err)
	}
	// Kafka's tools show the host as Java prints an address.
	join := classic.Join{JoinGroupRequest: req, ClientID: clientID, ClientHost: "/" + clientIP}
	if req.MemberID == "" {
		join.NewID = newMemberID(*cmp.Or(req.InstanceID, &clientID))
	}
	resp, err := coordinator.Await(ctx, c.runtime, req.Group,
		func(m *state.Machine, step *coordinator.Step, reply *classic.JoinReply) { m.Join(step, join, reply) })
	if err != nil {
		return classic.JoinError("", err)
	}
	return resp
}

func (c *Coordinator) checkJoin(req *kmsg.JoinGroupRequest) error {
	settings, session := c.opts.Settings(), time.Duration(req.SessionTimeoutMillis)*time.Millisecond
	switch {
	case req.Group == "" || tooLong(req.Group):
		return kerr.InvalidGroupID
	case session < settings.MinSessionTimeout || session > settings.MaxSessionTimeout:
		return kerr.InvalidSessionTimeout
	case tooLong(req.ProtocolType), req.InstanceID != nil && tooLong(*req.InstanceID),
		slices.ContainsFunc(req.Protocols, func(p kmsg.JoinGroupRequestProtocol) bool { return tooLong(p.Name) }):
		return kerr.InvalidRequest
	}
	return nil
}

// tooLong reports whether a string, which a flexible request can carry, does not fit a record.
func tooLong(s string) bool { return len(s) > record.MaxStringBytes }

// newMemberID returns an id in Kafka's form: a name that tells whose it is, and a UUID.
func newMemberID(name string) string {
	id := protocol.NewID()
	suffix := fmt.Sprintf("-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	return name[:min(len(name), record.MaxStringBytes-len(suffix))] + suffix
}

// Sync waits for a member's assignment. The leader's request brings them all.
func (c *Coordinator) Sync(ctx context.Context, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	if req.Group == "" {
		return classic.SyncError(kerr.InvalidGroupID)
	}
	resp, err := coordinator.Await(ctx, c.runtime, req.Group,
		func(m *state.Machine, step *coordinator.Step, reply *classic.SyncReply) { m.Sync(step, req, reply) })
	if err != nil {
		return classic.SyncError(err)
	}
	return resp
}

// Heartbeat keeps a member in its group. REBALANCE_IN_PROGRESS tells it to rejoin.
func (c *Coordinator) Heartbeat(ctx context.Context, req *kmsg.HeartbeatRequest) error {
	if req.Group == "" {
		return kerr.InvalidGroupID
	}
	return coordinator.Do(ctx, c.runtime, req.Group,
		func(m *state.Machine, step *coordinator.Step) error { return m.Heartbeat(step, req) })
}

// Leave removes members from a group, and returns the outcome for each.
func (c *Coordinator) Leave(ctx context.Context, group string, members []kmsg.LeaveGroupRequestMember) ([]error, error) {
	if group == "" {
		return nil, kerr.InvalidGroupID
	}
	return coordinator.Ask(ctx, c.runtime, group,
		func(m *state.Machine, step *coordinator.Step) ([]error, error) {
			return m.Leave(step, group, members), nil
		})
}
