// Package pace holds the two ways in which a background loop waits: for a signal, or before it tries again.
package pace

import (
	"context"
	"time"
)

// Signal wakes one goroutine. It holds one wake-up, so that none is lost between a check and the wait.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns false if ctx ended first.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}

// Backoff is a pause that doubles from a millisecond up to Max.
type Backoff struct {
	Max  time.Duration
	last time.Duration
}

// Wait pauses, or less if sooner, which may be nil, is ready. It returns false if ctx has ended.
func (b *Backoff) Wait(ctx context.Context, sooner <-chan struct{}) bool {
	b.last = min(max(2*b.last, time.Millisecond), b.Max)
	timer := time.NewTimer(b.last)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-sooner:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Reset makes the next pause the shortest.
func (b *Backoff) Reset() { b.last = 0 }

// AtMax reports whether the pauses have stopped growing, so that the trouble is no longer a passing one.
func (b *Backoff) AtMax() bool { return b.last == b.Max }
