package group

import (
	"context"

	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Transaction, in a [Commit], holds its offsets back until the producer commits.
type Transaction = state.Transaction

// WriteMarker ends a producer's transaction in a partition of __consumer_offsets, and returns once that is replicated.
func (c *Coordinator) WriteMarker(ctx context.Context, partition int32, marker protocol.Batch, raisesEpoch bool) error {
	return c.runtime.WriteMarker(ctx, partition, marker, raisesEpoch)
}
