// Package clock provides calendar time: the kind that ages records and offsets,
// and that a test may advance. Heartbeats, sessions and waits use elapsed time,
// straight from package time.
package clock

import (
	"context"
	"sync"
	"time"
)

// Calendar is the real time plus a skew that only grows. The zero value is ready for use.
type Calendar struct {
	mu       sync.Mutex
	skew     time.Duration
	advanced chan struct{} // closed and replaced by Advance
}

// Now returns the calendar time.
func (c *Calendar) Now() time.Time { return time.Now().Add(c.Skew()) }

// Skew returns how far the calendar has been advanced.
func (c *Calendar) Skew() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.skew
}

// Advance moves the calendar forward, and wakes whoever sleeps on it.
func (c *Calendar) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skew += max(d, 0)
	if c.advanced != nil {
		close(c.advanced)
		c.advanced = nil
	}
}

// Sleep waits until d of calendar time has passed. It returns false if ctx ended first.
func (c *Calendar) Sleep(ctx context.Context, d time.Duration) bool {
	return c.SleepUnless(ctx, d, nil)
}

// SleepUnless is [Calendar.Sleep] that also returns false once interrupt is ready.
func (c *Calendar) SleepUnless(ctx context.Context, d time.Duration, interrupt <-chan struct{}) bool {
	until := c.Now().Add(d)
	for {
		advanced := c.nextAdvance()
		left := until.Sub(c.Now())
		if left <= 0 {
			return ctx.Err() == nil
		}
		select {
		case <-ctx.Done():
			return false
		case <-interrupt:
			return false
		case <-advanced:
		case <-time.After(left):
		}
	}
}

func (c *Calendar) nextAdvance() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.advanced == nil {
		c.advanced = make(chan struct{})
	}
	return c.advanced
}
