package clock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestCalendarOnlyMovesForward(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Calendar
		for _, d := range []time.Duration{time.Hour, -time.Minute, time.Hour} {
			c.Advance(d)
		}
		if ahead := time.Until(c.Now()); ahead != 2*time.Hour || c.Skew() != ahead {
			t.Errorf("the calendar is %v ahead with a skew of %v, want 2h", ahead, c.Skew())
		}
	})
}

func TestSleepCountsElapsedAndAdvancedTime(t *testing.T) {
	for name, c := range map[string]struct {
		advance, timeout, want time.Duration
		finished               bool
	}{
		"left alone":       {0, 2 * time.Hour, time.Hour, true},
		"advanced in part": {40 * time.Minute, 2 * time.Hour, 20 * time.Minute, true},
		"advanced past":    {3 * time.Hour, 2 * time.Hour, time.Minute, true},
		"ended beforehand": {0, 5 * time.Minute, 5 * time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var calendar Calendar
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				time.AfterFunc(time.Minute, func() { calendar.Advance(c.advance) })
				start := time.Now()
				if finished := calendar.Sleep(ctx, time.Hour); finished != c.finished || time.Since(start) != c.want {
					t.Errorf("got %t after %v, want %t after %v", finished, time.Since(start), c.finished, c.want)
				}
			})
		})
	}
}
