package api

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Every operation that applies to a group, as a bit set.
const groupOperations = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationDescribe |
	1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs

// DescribeGroups, versions 0 to 6.
//
//	3  the operations that the client may perform
//	4  static members
//	6  a missing group is GROUP_ID_NOT_FOUND, not merely Dead
func (h *Handler) describeGroups(c *call, req *kmsg.DescribeGroupsRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeGroupsResponse()
	for _, id := range distinct(req.Groups, itself) {
		described, err := h.Groups.Describe(c.ctx, id)
		if err != nil {
			described = kmsg.NewDescribeGroupsResponseGroup()
			described.Group = id
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			described.State = "Dead"
			if req.Version < 6 {
				err = nil
			}
		}
		described.ErrorCode, described.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
		if err == nil && req.IncludeAuthorizedOperations {
			described.AuthorizedOperations = groupOperations
		}
		resp.Groups = append(resp.Groups, described)
	}
	return resp
}
