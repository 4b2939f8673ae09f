package replica

import (
	"math"
	"slices"
	"time"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// leadership is what a leader knows of its followers, and concludes from that.
// It has no lock, clock or I/O: its term brings those.
type leadership struct {
	self       int32
	epochStart int64 // where the log ended when this leader began
	end        int64
	followers  []*progress

	// proposed stands until the partition's epoch moves on, whatever the controller
	// replies: only then is it certain that no copy of the request can still pass.
	proposed *metadata.ISRChange
}

// progress is how far a follower has copied.
type progress struct {
	broker      int32
	brokerEpoch int64   // of the run that reported
	cursor      *cursor // nil until it has
	start, end  int64   // -1 until it has

	// At caughtUpAt the leader had nothing that the follower lacks now. A follower of
	// a busy leader is never at the very end, so it counts when it reaches a mark.
	caughtUpAt time.Time
	markAt     time.Time
	mark       int64
	keepingUp  bool
}

// A follower outside the ISR that reaches a mark this young is worth waiting for.
const keepingUpWithin = time.Second

// isRunning reports whether a run of a broker may be in an ISR.
type isRunning func(broker int32, epoch int64) bool

// setState takes a new state of the partition.
func (l *leadership) setState(state *metadata.Partition, now time.Time) {
	if l.proposed != nil && l.proposed.Epoch != state.Epoch {
		l.proposed = nil
	}
	l.followers = slices.DeleteFunc(l.followers, func(f *progress) bool { return !slices.Contains(state.Replicas, f.broker) })
	for _, id := range state.Replicas {
		if id != l.self && l.follower(id) == nil {
			l.followers = append(l.followers, &progress{broker: id, start: -1, end: -1, caughtUpAt: now})
		}
	}
}

func (l *leadership) follower(broker int32) *progress {
	if i := slices.IndexFunc(l.followers, func(f *progress) bool { return f.broker == broker }); i >= 0 {
		return l.followers[i]
	}
	return nil
}

// grow notes that the leader's log has reached end.
func (l *leadership) grow(end int64, now time.Time) {
	for _, f := range l.followers {
		if f.end >= l.end {
			f.caughtUpAt, f.markAt, f.mark = now, now, end
		}
	}
	l.end = max(l.end, end)
}

// copied notes how far a follower has come.
func (l *leadership) copied(f *progress, start, end int64, now time.Time) {
	f.start, f.end = start, end
	if end >= l.end {
		f.markAt = now
	} else if end < f.mark {
		return
	}
	if f.markAt.After(f.caughtUpAt) {
		f.caughtUpAt = f.markAt
	}
	f.keepingUp = now.Sub(f.markAt) <= keepingUpWithin
	f.markAt, f.mark = now, l.end
}

// holdsBack reports whether the high watermark waits for a follower. One that is about to
// join counts too, or a leader that commits alone could stay ahead of it for ever.
func (l *leadership) holdsBack(f *progress, state *metadata.Partition, running isRunning) bool {
	return slices.Contains(state.ISR, f.broker) || l.proposed != nil && slices.Contains(l.proposed.ISR, f.broker) ||
		f.keepingUp && running(f.broker, f.brokerEpoch)
}

// replicated returns the end of what every replica that counts holds.
func (l *leadership) replicated(state *metadata.Partition, running isRunning) int64 {
	end := l.end
	for _, f := range l.followers {
		if f.end < end && l.holdsBack(f, state, running) {
			end = f.end
		}
	}
	return end
}

// nextISR returns the ISR that the followers' progress calls for, and how soon one may fall out of it.
func (l *leadership) nextISR(state *metadata.Partition, committed int64, maxLag time.Duration, running isRunning, now time.Time,
) (change *metadata.ISRChange, recheckIn time.Duration) {
	recheckIn = math.MaxInt64
	edit := func() *metadata.ISRChange {
		if change == nil {
			change = &metadata.ISRChange{Epoch: state.Epoch, ISR: slices.Clone(state.ISR), Joining: map[int32]int64{}}
		}
		return change
	}
	for _, f := range l.followers {
		inSync, behind, left := slices.Contains(state.ISR, f.broker), f.end < l.end, maxLag-now.Sub(f.caughtUpAt)
		switch {
		case behind && left <= 0:
			if f.keepingUp = false; inSync {
				edit().ISR = slices.DeleteFunc(edit().ISR, func(id int32) bool { return id == f.broker })
			}
			continue
		case behind && (inSync || f.keepingUp):
			recheckIn = min(recheckIn, left)
		}
		// The watermark of a new leader may be stale, and all before its epoch may have been committed.
		if !inSync && f.end >= max(committed, l.epochStart) && running(f.broker, f.brokerEpoch) {
			edit().ISR = append(edit().ISR, f.broker)
			change.Joining[f.broker] = f.brokerEpoch
		}
	}
	return change, recheckIn
}
