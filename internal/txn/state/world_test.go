package state

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	testID  = "x"
	timeout = 10 * time.Second
)

// world stands in for the runtime around one machine. Markers are written only when a test says so.
type world struct {
	t        *testing.T
	machine  *Machine
	timers   *coordinator.Timers
	now      time.Time
	epoch    int32
	log      []protocol.Record
	refusing bool // the log takes no records
	jobs     []coordinator.Job
	markers  []Decision
	lastID   int64
}

// newWorld returns one in which producer 1 holds the id in an epoch.
func newWorld(t *testing.T, epoch int16) (*world, protocol.Producer) {
	held := Transaction{
		ID: testID, Producer: producer(1, epoch), TimeoutMillis: int32(timeout.Milliseconds()),
		Started: -1, Updated: 1e12, PreviousID: NoID, NextID: NoID, LastEpoch: -1,
	}
	w := &world{t: t, now: time.UnixMilli(held.Updated), log: []protocol.Record{held.encode()}, lastID: 1}
	w.failOver()
	return w, held.Producer
}

func producer(id int64, epoch int16) protocol.Producer {
	return protocol.Producer{ID: id, Epoch: epoch}
}

// failOver replaces the machine with one that knows only the log.
func (w *world) failOver() {
	w.machine = New(func(_ context.Context, d Decision) bool { w.markers = append(w.markers, d); return true })
	w.timers, w.jobs, w.epoch = new(coordinator.Timers), nil, w.epoch+1
	for _, r := range w.log {
		expect(w.t, "error", w.machine.Replay(r), nil)
	}
	w.step(w.machine.Loaded)
}

func (w *world) step(do func(*coordinator.Step)) {
	step := &coordinator.Step{Now: w.now, Calendar: w.now, Epoch: w.epoch, Timers: w.timers}
	if do(step); w.refusing {
		return
	}
	for _, r := range slices.Concat(step.Writes...) {
		w.log = append(w.log, r)
		expect(w.t, "error", w.machine.Replay(r), nil)
	}
	w.jobs = append(w.jobs, step.Jobs...)
}

func (w *world) wait(d time.Duration) {
	until := w.now.Add(d)
	for due, ok := w.timers.Next(); ok && !due.After(until); due, ok = w.timers.Next() {
		w.now = due
		w.step(w.timers.Pop(due))
	}
	w.now = until
}

// mark lets the markers be written, and returns them.
func (w *world) mark() []Decision {
	jobs := w.jobs
	w.jobs, w.markers = nil, nil
	for _, job := range jobs {
		w.step(job(w.t.Context()))
	}
	return w.markers
}

// ask puts a request, and again with a spare id if it needs one.
func (w *world) ask(do func(step *coordinator.Step, spareID int64, reply *Reply)) *Reply {
	reply := new(Reply)
	w.step(func(step *coordinator.Step) { do(step, NoID, reply) })
	if answer, _ := reply.Sent(); errors.Is(answer.Err, ErrNeedsID) {
		reply, w.lastID = new(Reply), w.lastID+1
		w.step(func(step *coordinator.Step) { do(step, w.lastID, reply) })
	}
	return reply
}

func (w *world) init(current protocol.Producer) *Reply {
	return w.ask(func(step *coordinator.Step, spareID int64, reply *Reply) {
		w.machine.Init(step, Init{ID: testID, TimeoutMillis: int32(timeout.Milliseconds()), Current: current, SpareID: spareID}, reply)
	})
}

func (w *world) end(p protocol.Producer, commit bool) *Reply {
	return w.ask(func(step *coordinator.Step, spareID int64, reply *Reply) {
		w.machine.End(step, End{ID: testID, Producer: p, Commit: commit, SpareID: spareID, RaisesEpoch: true}, reply)
	})
}

func (w *world) enroll(p protocol.Producer, index int32) (err error) {
	w.step(func(step *coordinator.Step) {
		_, err = w.machine.Enroll(step, Enroll{ID: testID, Producer: p, Partitions: []Partition{{"t", index}}})
	})
	return err
}

func (w *world) expire(retention time.Duration) {
	w.step(func(step *coordinator.Step) { w.machine.Expire(step, retention) })
}

func (w *world) wantState(want string) {
	w.t.Helper()
	got := "forgotten"
	if t, known := w.machine.Describe(testID); known {
		got = t.State.String()
	}
	expect(w.t, "state", got, want)
}

func (w *world) wantAnswer(reply *Reply, want Answer) {
	w.t.Helper()
	got, sent := reply.Sent()
	expect(w.t, "answered", sent, true)
	expect(w.t, "answer", got, want)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateErrors()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
