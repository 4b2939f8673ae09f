package txn

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	enrollService  = "enroll"
	heardService   = "heard"
	markersService = "markers"
)

// Services returns what the coordinator offers to other brokers, by name.
func (c *Coordinator) Services() map[string]peer.Service {
	return map[string]peer.Service{
		enrollService: peer.Answer(c.enrollHere), heardService: peer.Answer(c.heard), markersService: peer.Answer(c.receive),
	}
}

type enrollment struct {
	state.Enroll

	// The coordinator's metadata must have come this far, or it would take a new topic for a deleted one.
	Index uint64
}

// Verify asks a transaction's coordinator, wherever that is, whether its producer may write to
// some partitions, and unless VerifyOnly is set has them added. It returns an error or nil for each.
func (c *Coordinator) Verify(ctx context.Context, req state.Enroll) []error {
	if err := checkID(req.ID); err != nil {
		return slices.Repeat([]error{err}, len(req.Partitions))
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	image := c.opts.Metadata.Image()
	var codes []int16
	if topic := image.Topic(metadata.TransactionsTopic); topic != nil {
		leader := topic.Partitions[coordinator.PartitionFor(req.ID, len(topic.Partitions))].Leader
		codes = ask(ctx, c, image, leader, enrollService, c.enrollHere, enrollment{req, image.Index})
	}
	if len(codes) != len(req.Partitions) {
		return slices.Repeat([]error{kerr.CoordinatorNotAvailable}, len(req.Partitions))
	}
	errs := make([]error, len(codes))
	for i, code := range codes {
		errs[i] = kerr.ErrorForCode(code)
	}
	return errs
}

func (c *Coordinator) enrollHere(ctx context.Context, req enrollment) []int16 {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if c.opts.Metadata.AwaitIndex(ctx, req.Index) != nil {
		return nil
	}
	enrolled, err := c.Enroll(ctx, req.Enroll)
	codes := slices.Repeat([]int16{protocol.ErrorCode(err)}, len(req.Partitions))
	for i := range enrolled {
		if err == nil && !enrolled[i] {
			codes[i] = kerr.TransactionAbortable.Code
		}
	}
	return codes
}

// ask calls a service of a broker, which is here for this one. It returns nil if there is no answer.
func ask[Request, Item any](ctx context.Context, c *Coordinator, image *metadata.Image, broker int32,
	service string, here func(context.Context, Request) []Item, request Request,
) (reply []Item) {
	if broker == c.opts.NodeID {
		return here(ctx, request)
	}
	if !image.IsLive(broker) {
		return nil
	}
	if err := c.peers.Call(ctx, image.BrokerAddress(broker), service, request, &reply); err != nil && !errors.Is(err, context.Canceled) {
		c.opts.Logger.Debug().Err(err).Int32("broker", broker).Str("service", service).Msg("a broker did not answer")
	}
	return reply
}
