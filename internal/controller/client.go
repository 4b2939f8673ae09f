package controller

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
)

// Do returns a result for each command of the request, once this broker shows them.
func (c *Controller) Do(ctx context.Context, request command.Request) []command.Result {
	if len(request.Commands) == 0 {
		return nil
	}
	results, index, err := c.submit(ctx, request)
	if err == nil && c.opts.Shown.AwaitIndex(ctx, index) != nil {
		err = kerr.RequestTimedOut
	}
	if err != nil {
		return slices.Repeat([]command.Result{command.Failure(err)}, len(request.Commands))
	}
	return results
}

// One is [Controller.Do] for a single command.
func (c *Controller) One(ctx context.Context, one command.Command) command.Result {
	return c.Do(ctx, command.Request{Commands: []command.Command{one}})[0]
}

// Register begins a run of this broker and returns its epoch, which is also the
// index of its entry. Images before that one belong to the last run, and must not be acted on.
func (c *Controller) Register(ctx context.Context, register command.Register) (epoch int64, err error) {
	results, _, err := c.submit(ctx, command.Request{Commands: []command.Command{{Register: &register}}})
	if err != nil {
		return 0, err
	}
	return results[0].BrokerEpoch, results[0].Err()
}

// NextProducerID returns an id that no producer has had.
func (c *Controller) NextProducerID(ctx context.Context) (int64, error) {
	ids := &c.producerIDs
	ids.Lock()
	defer ids.Unlock()
	if ids.next == ids.end {
		result := c.One(ctx, command.Command{ProducerIDs: true})
		if err := result.Err(); err != nil {
			return 0, err
		}
		ids.next, ids.end = result.FirstProducerID, result.FirstProducerID+command.ProducerIDBlock
	}
	ids.next++
	return ids.next - 1, nil
}
