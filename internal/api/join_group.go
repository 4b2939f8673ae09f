package api

import "github.com/twmb/franz-go/pkg/kmsg"

// JoinGroup, versions 0 to 9.
//
//	1  a rebalance timeout apart from the session timeout
//	4  a new member is first sent back with its id
//	5  static members
//	7  the protocol type in the reply, and a null protocol on error
//	9  a static leader that returns is told to skip the assignment
func (h *Handler) joinGroup(c *call, req *kmsg.JoinGroupRequest) kmsg.Response {
	if req.Version == 0 {
		req.RebalanceTimeoutMillis = req.SessionTimeoutMillis
	}
	return h.Groups.Join(c.ctx, req, c.clientID, c.client.Host)
}
