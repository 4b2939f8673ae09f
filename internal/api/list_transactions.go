package api

import (
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// ListTransactions v0-2. v1 filters by duration, and v2 by a pattern for the id.

func (h *Handler) listTransactions(c *call, req *kmsg.ListTransactionsRequest) kmsg.Response {
	resp := kmsg.NewPtrListTransactionsResponse()
	pattern, err := regexp.Compile(`(?s)`)
	if given := req.TransactionalIDPattern; given != nil && *given != "" {
		if _, err = regexp.Compile(*given); err == nil {
			pattern, err = regexp.Compile(`^(?:` + *given + `)$`)
		}
	}
	if err != nil {
		resp.ErrorCode = kerr.InvalidRegularExpression.Code
		return resp
	}
	states := map[kmsg.TransactionState]bool{}
	for _, name := range distinct(req.StateFilters, itself) {
		if known, err := kmsg.ParseTransactionState(name); err == nil && known.String() == name {
			states[known] = true
		} else {
			resp.UnknownStateFilters = append(resp.UnknownStateFilters, name)
		}
	}
	all, err := h.Transactions.List(c.ctx)
	if resp.ErrorCode = protocol.ErrorCode(err); err != nil {
		return resp
	}
	slices.Sort(req.ProducerIDFilters)
	now := h.Calendar.Now().UnixMilli()
	for _, t := range all {
		_, named := slices.BinarySearch(req.ProducerIDFilters, t.Producer.ID)
		if (len(req.StateFilters) == 0 || states[t.State]) && (len(req.ProducerIDFilters) == 0 || named) &&
			(req.DurationFilterMillis < 0 || now-t.Started > req.DurationFilterMillis) && pattern.MatchString(t.ID) {
			resp.TransactionStates = append(resp.TransactionStates, kmsg.ListTransactionsResponseTransactionState{
				TransactionalID: t.ID, ProducerID: t.Producer.ID, TransactionState: t.State.String(),
			})
		}
	}
	return resp
}
