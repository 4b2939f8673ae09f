package group

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/consumer"
	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// ConsumerHeartbeat is all that a member of the consumer protocol sends: with it, it joins, stays,
// gets and gives up partitions, and leaves. The client's id and IP address are kept for [Coordinator.DescribeConsumers].
func (c *Coordinator) ConsumerHeartbeat(
	ctx context.Context, req *kmsg.ConsumerGroupHeartbeatRequest, clientID, clientIP string,
) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
	h := consumer.Heartbeat{ConsumerGroupHeartbeatRequest: new(*req), ClientID: clientID, ClientHost: "/" + clientIP}
	if err := h.Check(c.opts.Settings().Consumer.Assignors); err != nil {
		return nil, err
	}
	if h.MemberID == "" {
		h.MemberID = protocol.NewID().String()
	}
	return coordinator.Ask(ctx, c.runtime, req.Group,
		func(m *state.Machine, step *coordinator.Step) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
			return m.ConsumerHeartbeat(step, h)
		})
}

// DescribeConsumers returns the epochs, members and assignments of a group of the consumer protocol.
func (c *Coordinator) DescribeConsumers(ctx context.Context, group string) (kmsg.ConsumerGroupDescribeResponseGroup, error) {
	if group == "" {
		return kmsg.NewConsumerGroupDescribeResponseGroup(), kerr.InvalidGroupID
	}
	return coordinator.Ask(ctx, c.runtime, group,
		func(m *state.Machine, _ *coordinator.Step) (kmsg.ConsumerGroupDescribeResponseGroup, error) {
			return m.DescribeConsumers(group)
		})
}
