package coordinator

import (
	"context"
	"time"
)

// How long overdue timers wait when a failure keeps them from firing.
const alarmRetry = time.Second

// alarm is the one real timer behind all of a machine's. It exists only while one of them is set.
type alarm struct {
	timer *time.Timer
	due   time.Time
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}

// setAlarm makes the alarm ring for the machine's first timer, but not within pause. Most
// steps only put a timer off, so it is cheaper to let the alarm ring early than to move it.
func (s *shard[M]) setAlarm(pause time.Duration) {
	if s.live == nil {
		return
	}
	alarm, now := &s.live.alarm, time.Now()
	due, needed := s.live.timers.Next()
	if !needed {
		alarm.stop()
		return
	}
	wait := max(due.Sub(now), pause)
	if due = now.Add(wait); alarm.timer == nil || !alarm.due.After(now) || due.Before(alarm.due) {
		alarm.stop()
		alarm.timer, alarm.due = time.AfterFunc(wait, s.ring), due
	}
}

// ring fires the timers that are due.
func (s *shard[M]) ring() {
	_ = s.enter(context.Background(), func() error { // Failures are logged where they arise.
		now := time.Now()
		for fire := s.live.timers.Pop(now); fire != nil; fire = s.live.timers.Pop(now) {
			if err := s.step(fire); err != nil {
				return err
			}
		}
		return nil
	})
}

// planReload has a shard that a failure has left unloaded try again.
func (s *shard[M]) planReload() {
	if s.reload.stop(); s.live == nil && !s.isDropped() {
		s.reload.timer = time.AfterFunc(alarmRetry, s.ring)
	}
}
