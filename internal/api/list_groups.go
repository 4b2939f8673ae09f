package api

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// ListGroups, versions 0 to 5.
//
//	4  each group's state, and a filter by state
//	5  the same for its type
func (h *Handler) listGroups(c *call, req *kmsg.ListGroupsRequest) kmsg.Response {
	groups, err := h.Groups.List(c.ctx)
	resp := kmsg.NewPtrListGroupsResponse()
	resp.ErrorCode = protocol.ErrorCode(err)
	resp.Groups = slices.DeleteFunc(groups, func(g kmsg.ListGroupsResponseGroup) bool {
		return !passesGroupFilter(req.StatesFilter, g.GroupState) || !passesGroupFilter(req.TypesFilter, g.GroupType)
	})
	return resp
}

func passesGroupFilter(filter []string, value string) bool {
	return len(filter) == 0 ||
		slices.ContainsFunc(filter, func(wanted string) bool { return strings.EqualFold(strings.TrimSpace(wanted), value) })
}
