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
}

func newSieve(dirtyFrom, now int64, c Compaction) *sieve {
	return &sieve{
		keys: newKeyMap(c.BufferBytes), end: dirtyFrom,
		now: now, horizon: now + min(c.DeleteRetentionMillis, math.MaxInt64-now),
	}
}

// role is what a batch is to compaction, as a whole.
type role uint8

const (
	roleData   role = iota // its records replace earlier ones, and stay until they are replaced
	roleMarker             // it stays as it is, and its key is not one of the topic's
)

func (s *sieve) roleOf(batch protocol.Batch) role {
	if batch.IsControl() {
		return roleMarker
	}
	return roleData
}

// learn notes the keys of the next dirty batch, as far as they fit.
func (s *sieve) learn(batch protocol.Batch) error {
	if s.roleOf(batch) == roleData {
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
func (s *sieve) sift(batch protocol.Batch) (protocol.Batch, error) {
	if s.roleOf(batch) == roleMarker {
		return nil, nil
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

// needsHeader reports whether a batch with no records must stay. The last one of a pass lets
// a consumer's position reach the end, and a producer's last tells a new replica its sequence.
func (s *sieve) needsHeader(batch protocol.Batch, ps producers) bool {
	return batch.LastOffset() >= s.end-1 || ps[batch.ProducerID()].restsOn(batch.LastOffset())
}
