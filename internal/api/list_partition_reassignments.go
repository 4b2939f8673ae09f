package api

// ListPartitionReassignments v0.

import "github.com/twmb/franz-go/pkg/kmsg"

// A lone broker has nowhere to move a partition to, so none is ever under way.
func (h *Handler) listPartitionReassignments(*call, *kmsg.ListPartitionReassignmentsRequest) kmsg.Response {
	return kmsg.NewPtrListPartitionReassignmentsResponse()
}
