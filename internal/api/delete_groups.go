package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// DeleteGroups, versions 0 to 3.
//
//	3  a message with each error
func (h *Handler) deleteGroups(c *call, req *kmsg.DeleteGroupsRequest) kmsg.Response {
	resp := kmsg.NewPtrDeleteGroupsResponse()
	for _, id := range distinct(req.Groups, itself) {
		err := h.Groups.Delete(c.ctx, id)
		result := kmsg.NewDeleteGroupsResponseGroup()
		result.Group, result.ErrorCode, result.ErrorMessage = id, protocol.ErrorCode(err), protocol.ErrorMessage(err)
		resp.Groups = append(resp.Groups, result)
	}
	return resp
}
