package api

import "github.com/kiesel-mq/kiesel/internal/controller/command"

// commands is the items of an admin request: some refused at once, the rest for the controller.
type commands struct {
	request  command.Request
	refusals []error // for each item; nil if it became a command
}

func (cs *commands) add(c command.Command, refusal error) {
	cs.refusals = append(cs.refusals, refusal)
	if refusal == nil {
		cs.request.Commands = append(cs.request.Commands, c)
	}
}

// run returns a result for each item, in the order in which they were added.
func (h *Handler) run(c *call, cs commands, timeoutMillis int32, validateOnly bool) []command.Result {
	ctx, cancel := c.within(timeoutMillis)
	defer cancel()
	cs.request.ValidateOnly = validateOnly
	decided := h.Controller.Do(ctx, cs.request)
	c.image = h.Metadata.Image()
	results := make([]command.Result, len(cs.refusals))
	for i, refusal := range cs.refusals {
		if refusal != nil {
			results[i] = command.Failure(refusal)
		} else {
			results[i], decided = decided[0], decided[1:]
		}
	}
	return results
}
