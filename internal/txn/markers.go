package txn

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

const complaintInterval = 30 * time.Second

// announce implements [state.Announce]. It follows each partition to whoever leads it.
func (c *Coordinator) announce(ctx context.Context, decision state.Decision) bool {
	// The shard loads before clients see the image that gave it to this broker.
	if c.opts.Metadata.AwaitIndex(ctx, c.applied.Load()) != nil {
		return false
	}
	complainAt := time.Now().Add(complaintInterval)
	for backoff := (pace.Backoff{Max: 200 * time.Millisecond}); ; {
		if decision.Partitions = c.tryMarkers(ctx, decision); len(decision.Partitions) == 0 {
			return true
		}
		if time.Now().After(complainAt) {
			complainAt = time.Now().Add(complaintInterval)
			first := decision.Partitions[0]
			c.opts.Logger.Warn().Int64("producer", decision.Producer.ID).Str("topic", first.Topic).Int32("partition", first.Index).
				Msg("a transaction cannot end, because a partition does not take its marker")
		}
		if !backoff.Wait(ctx, nil) {
			return false
		}
	}
}

// tryMarkers asks all leaders at once, and returns the partitions that still lack their marker.
func (c *Coordinator) tryMarkers(ctx context.Context, decision state.Decision) (left []state.Partition) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	image, byLeader := c.opts.Metadata.Image(), map[int32][]state.Partition{}
	for _, p := range decision.Partitions {
		if known := image.Topic(p.Topic).Partition(p.Index); known != nil { // Else its topic has been deleted.
			byLeader[known.Leader] = append(byLeader[known.Leader], p)
		}
	}
	var mu sync.Mutex
	send := func(leader int32) {
		share := decision
		share.Partitions = byLeader[leader]
		codes := c.deliver(ctx, image, leader, share)
		mu.Lock()
		defer mu.Unlock()
		for i, p := range share.Partitions {
			// A partition that has gone on to a later epoch had this marker before.
			if len(codes) != len(share.Partitions) || codes[i] != 0 && codes[i] != kerr.InvalidProducerEpoch.Code {
				left = append(left, p)
			}
		}
	}
	var sending sync.WaitGroup
	for leader := range byLeader {
		if leader != c.opts.NodeID {
			sending.Go(func() { send(leader) })
		}
	}
	if byLeader[c.opts.NodeID] != nil {
		send(c.opts.NodeID)
	}
	sending.Wait()
	return left
}

// WriteMarkers ends a transaction in partitions that this broker leads, and returns a code for each once it is committed.
func (c *Coordinator) WriteMarkers(ctx context.Context, decision state.Decision) []int16 {
	image := c.opts.Metadata.Image()
	marker := protocol.NewMarker(decision.Producer, decision.Marker, time.Now().UnixMilli())
	appends := make([]replica.Append, len(decision.Partitions))
	toGroups := make([]bool, len(appends))
	for i, p := range decision.Partitions {
		a, topic := &appends[i], image.Topic(p.Topic)
		a.Batch, a.RaisesEpoch = slices.Clone(marker), decision.RaisesEpoch
		switch {
		case topic.Partition(p.Index) == nil:
			a.Err = kerr.UnknownTopicOrPartition
		case metadata.IsInternal(p.Topic):
			a.Err, toGroups[i] = kerr.InvalidTopicException, p.Topic == metadata.OffsetsTopic // Only its coordinator writes to it.
		default:
			a.Term, a.Err = c.opts.Replicas.Leader(topic.PartitionID(p.Index), -1)
		}
	}
	c.opts.Replicas.WriteMarkers(appends)
	groupErrs := make([]error, len(appends))
	for i, p := range decision.Partitions {
		if toGroups[i] {
			groupErrs[i] = c.opts.Groups.WriteMarker(ctx, p.Index, appends[i].Batch, decision.RaisesEpoch)
		}
	}
	replica.AwaitCommits(ctx, appends, requestTimeout)
	codes := make([]int16, len(appends))
	for i, a := range appends {
		if toGroups[i] {
			a.Err = groupErrs[i]
		}
		codes[i] = protocol.ErrorCode(a.Err)
	}
	return codes
}
