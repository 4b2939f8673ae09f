package coordinator

import (
	"fmt"
	"time"

	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Machine is the state of one partition. It has no I/O, locks, clock or goroutines:
// it learns the time from a [Step], and leaves there what it wants done.
type Machine interface {
	// Replay applies a record, whether it was just written or is being loaded.
	// The record's bytes are valid only during the call.
	Replay(protocol.Record) error

	// Loaded follows the replay of the log. It runs again if what it writes is refused.
	Loaded(*Step)
}

// Step is one turn of a machine: the time goes in, and records, answers and timers come out.
type Step struct {
	Now      time.Time // elapsed time, for sessions and waits
	Calendar time.Time // for expiry
	Epoch    int32     // of the partition's leader, which tells this coordinator from earlier ones
	Timers   *Timers

	Writes         [][]protocol.Record // each is stored whole or not at all
	InTransactions []log.Write         // stored after those
	Jobs           []Job               // started once those are committed
	Notes          []string            // for the broker's log

	answered []*ticket
	ahead    bool
}

// Write has records appended, all or none, and then replayed. Both happen after the
// machine returns and before its next step.
func (s *Step) Write(records ...protocol.Record) {
	if len(records) > 0 {
		s.Writes = append(s.Writes, records)
	}
}

// Anticipate declares that the machine has made changes which hold only if this step's
// records are stored. If they are not, the machine is thrown away and loaded anew.
func (s *Step) Anticipate() { s.ahead = true }

// Notef reports an event that an operator would want to know of.
func (s *Step) Notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// After sets a timer to call fire, in a step of its own, once d has elapsed. It
// replaces what the timer was set to.
func (s *Step) After(timer *Timer, d time.Duration, fire func(*Step)) {
	s.Timers.set(timer, s.Now.Add(d), fire)
}

// Cancel stops a timer, if it is set.
func (s *Step) Cancel(timer *Timer) { s.Timers.cancel(timer) }

// Reply is the place for one request's answer. A machine may keep it for a later step.
type Reply[T any] struct {
	ticket
	value T
	sent  bool
}

// ticket tells a waiting request how the step that answered it ended.
type ticket struct {
	released chan struct{}
	end      int64 // of the log that the answer rests on
	err      error
}

// Send answers the request, once. The answer leaves when everything written so far is committed.
func (r *Reply[T]) Send(step *Step, value T) {
	if r.sent {
		panic("a request was answered twice")
	}
	r.value, r.sent = value, true
	step.answered = append(step.answered, &r.ticket)
}

// Sent returns the answer, if there is one yet.
func (r *Reply[T]) Sent() (T, bool) { return r.value, r.sent }
