package log

import (
	"math"

	"github.com/kiesel-mq/kiesel/protocol"
)

// sieve decides what one pass of compaction keeps. It first learns the keys of the
// dirty records, and then sifts every batch from the start of the log up to there.
type sieve struct {
	keys *keyMap
	end  int64 // the offset after what it has learnt, which may lie inside a batch
	full bool  // the key at end did not fit

	now     int64   // calendar time
	horizon int64   // for the tombstones that it is the first to pass
	kept    []int64 // reused from batch to batch

	// sifted holds the producers of which this pass has met a batch since their last marker.
	sifted map[int64]bool
}

func newSieve(dirtyFrom, now int64, c Compaction) *sieve {
	return &sieve{
		keys: newKeyMap(c.BufferBytes), end: dirtyFrom, sifted: map[int64]bool{},
		now: now, horizon: now + min(c.DeleteRetentionMillis, math.MaxInt64-now),
	}
}

// learn notes the keys of the next dirty batch, as far as they fit. Those of markers and aborted records replace nothing.
func (s *sieve) learn(batch protocol.Batch, aborted bool) error {
	if !batch.IsControl() && !aborted {
		err := batch.Each(func(r protocol.Record) bool {
			if r.Offset >= s.end && r.Key != nil && !s.keys.put(r.Key, r.Offset) {
				s.end, s.full = r.Offset, true
			}
			return !s.full
		})
		if err != nil || s.full {
			return err
		}
	}
	s.end = batch.LastOffset() + 1
	return nil
}

// sift returns what is left of a batch, or nil if it stays as it is. A bare header always
// comes back, because the reason for which an earlier pass kept it may have gone.
func (s *sieve) sift(batch protocol.Batch, aborted bool) (protocol.Batch, error) {
	if batch.IsControl() {
		return s.siftMarker(batch)
	}
	if batch.IsTransactional() {
		s.sifted[batch.ProducerID()] = true
	}
	if aborted {
		return batch.Thin(nil, protocol.NoTimestamp)
	}
	// A horizon covers a whole batch, so it counts only once all of that has been learnt.
	// By then this pass has removed whatever its tombstones delete.
	passed, horizon := batch.LastOffset() < s.end, batch.DeleteHorizon()
	expired := passed && horizon != protocol.NoTimestamp && horizon <= s.now
	s.kept = s.kept[:0]
	err := batch.Each(func(r protocol.Record) bool {
		tombstone := r.Value == nil
		if r.Offset < s.end && (r.Key == nil || tombstone && expired || s.keys.newest(r.Key) > r.Offset) {
			return true
		}
		if tombstone && passed && horizon == protocol.NoTimestamp {
			horizon = s.horizon
		}
		s.kept = append(s.kept, r.Offset)
		return true
	})
	if err != nil || len(s.kept) > 0 && len(s.kept) == int(batch.Count()) && horizon == batch.DeleteHorizon() {
		return nil, err
	}
	return batch.Thin(s.kept, horizon)
}

// siftMarker treats a marker as a tombstone, from the first pass that meets nothing of its
// transaction. Even a bare header needs it, or a new replica would find that transaction open.
func (s *sieve) siftMarker(batch protocol.Batch) (protocol.Batch, error) {
	needed, horizon := s.sifted[batch.ProducerID()], batch.DeleteHorizon()
	delete(s.sifted, batch.ProducerID())
	switch {
	case needed:
		return nil, nil
	case batch.Count() == 0 || horizon != protocol.NoTimestamp && horizon <= s.now:
		return batch.Thin(nil, protocol.NoTimestamp)
	case horizon == protocol.NoTimestamp:
		return batch.Thin([]int64{batch.BaseOffset()}, s.horizon)
	}
	return nil, nil
}

// needsHeader reports whether a batch with no records must stay. The last one of a pass lets
// a consumer's position reach the end, and a producer's last tells a new replica its sequence.
func (s *sieve) needsHeader(batch protocol.Batch, ps producers) bool {
	return batch.LastOffset() >= s.end-1 || ps[batch.ProducerID()].restsOn(batch.LastOffset())
}
