package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/protocol"
)

const maxRetryPause = 200 * time.Millisecond

var errNoVerdict = protocol.Errorf(kerr.RequestTimedOut, "the controller did not answer in time; the change may yet be made")

// Do returns a result for each command of the request, once this broker shows them.
func (c *Controller) Do(ctx context.Context, request command.Request) []command.Result {
	if len(request.Commands) == 0 {
		return nil
	}
	v, err := c.submit(ctx, request)
	if err != nil || c.opts.Shown.AwaitIndex(ctx, v.Index) != nil {
		return slices.Repeat([]command.Result{command.Failure(errNoVerdict)}, len(request.Commands))
	}
	return v.Results
}

// One is [Controller.Do] for a single command.
func (c *Controller) One(ctx context.Context, one command.Command) command.Result {
	return c.Do(ctx, command.Request{Commands: []command.Command{one}})[0]
}

// Register begins a run of this broker and returns its epoch, which is also the
// index of its entry. Images before that one belong to the last run, and must not be acted on.
func (c *Controller) Register(ctx context.Context, register command.Register) (epoch int64, err error) {
	for {
		v, err := c.submit(ctx, command.Request{Commands: []command.Command{{Register: &register}}})
		if err == nil {
			return v.Results[0].BrokerEpoch, v.Results[0].Err()
		}
		if !errors.Is(err, errNoVerdict) {
			return 0, err
		}
	}
}

// EnsureTopics creates those of the topics that do not exist: all, or none if one is refused.
func (c *Controller) EnsureTopics(ctx context.Context, topics []command.CreateTopic) error {
	var request command.Request
	for i := range topics {
		request.Commands = append(request.Commands, command.Command{CreateTopic: &topics[i]})
	}
	for _, request.ValidateOnly = range []bool{true, false} {
		results := c.Do(ctx, request)
		for len(results) > 0 && results[0].Code == kerr.RequestTimedOut.Code && ctx.Err() == nil {
			results = c.Do(ctx, request)
		}
		for i, result := range results {
			if result.Code != 0 && result.Code != kerr.TopicAlreadyExists.Code {
				return fmt.Errorf("cannot create the topic %q: %w", topics[i].Name, result.Err())
			}
		}
	}
	return nil
}

// ChangeISRs asks for the changes. The metadata shows what came of each.
func (c *Controller) ChangeISRs(ctx context.Context, changes []metadata.ISRChange) {
	var request command.Request
	for i := range changes {
		request.Commands = append(request.Commands, command.Command{ChangeISR: &changes[i]})
	}
	c.Do(ctx, request)
}

type idBlock struct{ next, end int64 }

// NextProducerID returns an id that no producer has had.
func (c *Controller) NextProducerID(ctx context.Context) (int64, error) {
	var ids idBlock
	select {
	case ids = <-c.producerIDs:
		defer func() { c.producerIDs <- ids }()
	case <-ctx.Done():
		return 0, errNoVerdict
	}
	if ids.next == ids.end {
		result := c.One(ctx, command.Command{ProducerIDs: true})
		if err := result.Err(); err != nil {
			return 0, err
		}
		ids = idBlock{result.FirstProducerID, result.FirstProducerID + command.ProducerIDBlock}
	}
	ids.next++
	return ids.next - 1, nil
}

var errStopped = errors.New("the controller has stopped")

// submit takes a request to the leader. It tries again only while nothing can have been done.
func (c *Controller) submit(ctx context.Context, request command.Request) (verdict, error) {
	for backoff := (pace.Backoff{Max: maxRetryPause}); ; {
		standing := c.standing.Load()
		v := c.submitTo(ctx, standing, c.leaderAddress(standing), request)
		switch {
		case !v.NotLeader && !v.Unknown:
			return v, nil
		case ctx.Err() != nil:
			return v, ctx.Err()
		case c.links.ctx.Err() != nil:
			return v, errStopped
		case v.Unknown:
			return v, errNoVerdict
		}
		backoff.Wait(ctx, standing.replaced)
	}
}

func (c *Controller) leaderAddress(s *standing) string { return c.links.look(s.leader).member.Address }

func (c *Controller) submitTo(ctx context.Context, s *standing, address string, request command.Request) verdict {
	if s.leader == c.opts.Self.RaftID {
		return c.submitHere(ctx, request)
	}
	if address == "" {
		return verdict{NotLeader: true}
	}
	ctx, cancel := c.whileLeads(ctx, s.leader)
	defer cancel()
	v, err := peer.Call[verdict](ctx, c.opts.Dialer, address, submitService, request)
	if errors.Is(err, peer.ErrNotSent) {
		return verdict{NotLeader: true}
	}
	if err != nil || !v.NotLeader && len(v.Results) != len(request.Commands) {
		return verdict{Unknown: true}
	}
	return v
}

// How long a node may take over a request. It bounds the wait on a connection that has silently died.
const callTimeout = 10 * time.Second

// whileLeads returns a context that ends when this node sees a leader replaced.
func (c *Controller) whileLeads(ctx context.Context, leader uint64) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	go func() {
		for s := c.standing.Load(); leader != 0; s = c.standing.Load() {
			if s.leader != leader {
				cancel()
			}
			select {
			case <-s.replaced:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}

func (c *Controller) submitHere(ctx context.Context, request command.Request) verdict {
	s := &submission{request: request, done: make(chan struct{})}
	for queue := c.submissions; ; queue = nil {
		select {
		case queue <- s:
			continue
		case <-s.done:
			return s.verdict
		case <-ctx.Done():
		case <-c.stopped:
		}
		return verdict{Unknown: true}
	}
}
