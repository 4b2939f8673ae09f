package replica

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// The timestamps that ask ListOffsets for something other than a time.
const (
	Latest          = -1
	Earliest        = -2
	LargestTime     = -3
	EarliestLocal   = -4
	LatestTiered    = -5
	EarliestPending = -6
)

// Find returns the first committed record at or after a time, or the place that a special timestamp names.
func (t *Term) Find(timestamp int64, readCommitted bool) (position log.Position, found bool, err error) {
	v, err := t.open()
	if err != nil {
		return position, false, err
	}
	position, found, err = t.find(v, timestamp, v.readable(readCommitted))
	// A new leader's watermark may lag behind what the last one showed, and an answer must not go back.
	if open := timestamp == Latest || timestamp == LargestTime || timestamp >= 0 && !found; err == nil && open && v.committed < v.epochStart {
		return position, false, kerr.OffsetNotAvailable
	}
	return position, found, err
}

func (t *Term) find(v view, timestamp, limit int64) (position log.Position, found bool, err error) {
	switch timestamp {
	case Latest:
		return log.Position{Offset: limit, Timestamp: protocol.NoTimestamp, LeaderEpoch: t.epoch}, true, nil
	case Earliest, EarliestLocal:
		start, _ := v.log.Bounds()
		epoch := v.log.EpochAt(start)
		if epoch < 0 {
			epoch = t.epoch
		}
		return log.Position{Offset: start, Timestamp: protocol.NoTimestamp, LeaderEpoch: epoch}, true, nil
	case LargestTime:
		return v.log.FindMaxTime(limit)
	case LatestTiered, EarliestPending:
		return position, false, nil // There is no tiered storage.
	}
	return v.log.FindTime(timestamp, limit)
}

// EpochEnd returns the largest leader epoch of this log that is not above
// epoch, and the offset at which it ends. A lone replica gives -1 for both if the epoch is yet to come.
func (t *Term) EpochEnd(epoch int32) (found int32, end int64, err error) {
	v, err := t.open()
	if err == nil && epoch > t.epoch && len(v.state.Replicas) > 1 {
		// The client has read from a successor that this leader has not heard of. It would take -1 for lost records, and rewind.
		err = kerr.UnknownLeaderEpoch
	}
	if err != nil || epoch < 0 || epoch > t.epoch {
		return -1, -1, err
	}
	if found, end = v.log.EpochEnd(epoch); found < 0 || epoch == t.epoch {
		found = epoch
	}
	return found, end, nil
}

// DeleteBefore moves the log start up to offset, or to the high watermark for -1, and returns the new start.
func (t *Term) DeleteBefore(offset int64) (start int64, err error) {
	v, err := t.open()
	if err != nil {
		return 0, err
	}
	if offset == Latest {
		offset = v.committed
	}
	switch {
	case v.settings.Compact && !v.settings.Delete:
		return 0, kerr.PolicyViolation
	case offset < 0 || offset > v.committed:
		return 0, kerr.OffsetOutOfRange
	}
	err = v.log.DeleteBefore(offset)
	start, _ = v.log.Bounds()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tellFollowers(true)
	return start, err
}

// AwaitStart waits until the log of every running follower starts at offset or later.
func (t *Term) AwaitStart(ctx context.Context, offset int64) error {
	return t.await(ctx, func() (bool, error) {
		image := t.manager.image.Load()
		return !slices.ContainsFunc(t.lead.followers, func(f *progress) bool { return f.start < offset && image.IsLive(f.broker) }), nil
	})
}
