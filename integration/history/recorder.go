package history

import (
	"sync"
	"sync/atomic"
)

// Recorder builds a [History] from many goroutines. The zero value is ready for use.
type Recorder struct {
	clock atomic.Int64

	mu      sync.Mutex
	history History
}

// Now returns a time for a [Span], later than any that it returned before.
func (r *Recorder) Now() int64 { return r.clock.Add(1) }

// Edit changes the history, one goroutine at a time.
func (r *Recorder) Edit(edit func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history.Transactions == nil {
		r.history.Transactions = map[string]Outcome{}
	}
	edit(&r.history)
}

// Send notes a send before it leaves. Its outcome is unknown until settle is called.
func (r *Recorder) Send(send Send) (settle func(outcome Outcome, offset int64)) {
	var index int
	r.Edit(func(h *History) { index, h.Sends = len(h.Sends), append(h.Sends, send) })
	return func(outcome Outcome, offset int64) {
		r.Edit(func(h *History) { h.Sends[index].Outcome, h.Sends[index].Offset = outcome, offset })
	}
}

// History returns what was recorded. Call it once the clients have stopped.
func (r *Recorder) History() (history History) {
	r.Edit(func(h *History) { history = *h })
	return history
}
