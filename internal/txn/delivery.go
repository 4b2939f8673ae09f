package txn

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
)

// delivery is a decision on its way to one leader.
//
// A copy that was given up on may still arrive, after the producer has begun its next transaction.
// If the epoch rose, the partition refuses it. If not, nothing in the marker tells the two apart,
// so the coordinator first asks how far each partition has heard of the producer, and the
// delivery holds only while that is so. Any marker that lands makes all other copies stale.
type delivery struct {
	state.Decision
	Heard []int64 `json:",omitempty"`
}

// deliver returns a code for each partition of the decision, or nil if the leader did not answer.
func (c *Coordinator) deliver(ctx context.Context, image *metadata.Image, leader int32, decision state.Decision) []int16 {
	d := delivery{Decision: decision}
	if !decision.RaisesEpoch {
		if d.Heard = ask(ctx, c, image, leader, heardService, c.heard, decision); d.Heard == nil {
			return nil
		}
	}
	return ask(ctx, c, image, leader, markersService, c.receive, d)
}

// heard returns where each partition last heard of the producer, or -1 for one that this broker does not lead.
func (c *Coordinator) heard(_ context.Context, decision state.Decision) []int64 {
	image, heard := c.opts.Metadata.Image(), slices.Repeat([]int64{-1}, len(decision.Partitions))
	for i, p := range decision.Partitions {
		if topic := image.Topic(p.Topic); topic != nil {
			if term, err := c.opts.Replicas.Leader(topic.PartitionID(p.Index), -1); err == nil {
				if guard, _, err := term.Guard(decision.Producer, -1); err == nil {
					heard[i] = guard.Next
				}
			}
		}
	}
	return heard
}

func (c *Coordinator) receive(ctx context.Context, d delivery) []int16 {
	if d.RaisesEpoch {
		return c.WriteMarkers(ctx, d.Decision)
	}
	// One copy at a time, or both could pass the check.
	if _, busy := c.receiving.LoadOrStore(d.Producer.ID, true); !busy {
		defer c.receiving.Delete(d.Producer.ID)
		if slices.Equal(c.heard(ctx, d.Decision), d.Heard) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			return c.WriteMarkers(ctx, d.Decision)
		}
	}
	return slices.Repeat([]int16{kerr.ConcurrentTransactions.Code}, len(d.Partitions))
}
