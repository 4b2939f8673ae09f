package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// LeaveGroup, versions 0 to 5.
//
//	3  many members at once, each with its own outcome, and by instance id
func (h *Handler) leaveGroup(c *call, req *kmsg.LeaveGroupRequest) kmsg.Response {
	leavers := req.Members
	if req.Version < 3 {
		only := kmsg.NewLeaveGroupRequestMember()
		only.MemberID = req.MemberID
		leavers = []kmsg.LeaveGroupRequestMember{only}
	}
	outcomes, err := h.Groups.Leave(c.ctx, req.Group, leavers)
	if err == nil && req.Version < 3 {
		err = outcomes[0]
	}
	resp := kmsg.NewPtrLeaveGroupResponse()
	resp.ErrorCode = protocol.ErrorCode(err)
	for i, outcome := range outcomes {
		member := kmsg.NewLeaveGroupResponseMember()
		member.MemberID, member.InstanceID = leavers[i].MemberID, leavers[i].InstanceID
		member.ErrorCode = protocol.ErrorCode(outcome)
		resp.Members = append(resp.Members, member)
	}
	return resp
}
