package state

import (
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

func newcomer() protocol.Producer { return producer(-1, -1) }

func TestNextCoordinatorWritesTheMarkersOfADecision(t *testing.T) {
	w, p := newWorld(t, 0)
	expect(t, "error", w.enroll(p, 1), nil)
	expect(t, "error", w.enroll(p, 0), nil)
	w.end(p, true)
	w.failOver()
	w.wait(2 * timeout)
	retry := w.end(p, true)
	w.wantAnswer(w.end(p, false), Answer{Err: kerr.InvalidTxnState})
	expect(t, "markers", w.mark(), []Decision{{
		Producer: producer(1, 1), Marker: protocol.Marker{Commit: true, CoordinatorEpoch: 2},
		RaisesEpoch: true, Partitions: []Partition{{"t", 0}, {"t", 1}},
	}})
	w.wantAnswer(retry, Answer{Producer: producer(1, 1)})
	w.failOver()
	expect(t, "markers after completion", w.mark(), nil)
}

func TestEndWaitsOnlyASecondForTheMarkers(t *testing.T) {
	w, p := newWorld(t, 0)
	expect(t, "error", w.enroll(p, 0), nil)
	w.refusing = true // This try must leave nothing behind that holds up the next.
	w.end(p, true)
	w.refusing = false
	w.expire(time.Hour)
	w.wait(markerPatience)
	w.wantState("Ongoing")

	reply := w.end(p, true)
	w.wait(markerPatience - 1)
	_, sent := reply.Sent()
	expect(t, "answered early", sent, false)
	w.wait(1)
	w.wantAnswer(reply, Answer{Producer: producer(1, 1)})
	expect[error](t, "the next transaction", w.enroll(producer(1, 1), 0), kerr.ConcurrentTransactions)
}

func TestLateRequestsLeaveTheNextTransactionAlone(t *testing.T) {
	w, p := newWorld(t, 0)
	expect(t, "error", w.enroll(p, 0), nil)
	w.end(p, true)
	w.mark()
	expect(t, "error", w.enroll(producer(1, 1), 0), nil)
	w.wantAnswer(w.end(p, true), Answer{Err: kerr.ProducerFenced})
	w.wantAnswer(w.init(p), Answer{Producer: producer(1, 1)})
	w.wantAnswer(w.init(producer(1, 5)), Answer{Err: kerr.ProducerFenced})
	expect[error](t, "a late partition", w.enroll(p, 1), kerr.ProducerFenced)
	w.wantState("Ongoing")
}

func TestInitIsRecognisedAfterAFailoverUntilAnotherProducerComes(t *testing.T) {
	w, p := newWorld(t, 0)
	w.wantAnswer(w.init(p), Answer{Producer: producer(1, 1)})
	w.failOver()
	w.wantAnswer(w.init(p), Answer{Producer: producer(1, 1)})
	w.wantAnswer(w.init(newcomer()), Answer{Producer: producer(1, 2)})
	w.wantAnswer(w.init(p), Answer{Err: kerr.ProducerFenced})
	w.wantAnswer(w.init(producer(1, 1)), Answer{Err: kerr.ProducerFenced})
}

func TestTimeoutCountsFromTheFirstPartitionAndRaisesTheEpoch(t *testing.T) {
	w, p := newWorld(t, 0)
	w.wait(2 * timeout)
	expect(t, "error", w.enroll(p, 0), nil)
	w.wait(timeout / 2)
	expect(t, "error", w.enroll(p, 1), nil)
	w.failOver()
	w.wait(timeout/2 - time.Millisecond)
	w.wantState("Ongoing")
	w.wait(time.Millisecond)
	w.wantState("PrepareAbort")
	expect(t, "the markers' producer", w.mark()[0].Producer, producer(1, 1))
	expect[error](t, "going on", w.enroll(p, 0), kerr.ProducerFenced)
	w.wantAnswer(w.init(p), Answer{Producer: producer(1, 1)})
}

func TestTimeoutIsTriedAgainWhileTheLogRefusesIt(t *testing.T) {
	w, p := newWorld(t, 0)
	expect(t, "error", w.enroll(p, 0), nil)
	w.refusing = true
	w.end(p, true)
	w.wait(2 * timeout)
	w.refusing = false
	w.wait(time.Second)
	expect(t, "decisions", len(w.mark()), 1)
	w.wantState("CompleteAbort")
}

func TestExhaustedEpochsMoveToANewProducerID(t *testing.T) {
	last := producer(1, lastUsableEpoch)
	timeOut := func(w *world) { w.wait(timeout) }
	for name, c := range map[string]struct {
		decide func(*world)
		next   func(*world) *Reply
	}{
		"commit":               {func(w *world) { w.end(last, true) }, func(w *world) *Reply { return w.end(last, true) }},
		"init":                 {func(w *world) { w.init(last) }, func(w *world) *Reply { return w.init(last) }},
		"timeout, then init":   {timeOut, func(w *world) *Reply { return w.init(last) }},
		"timeout, then abort":  {timeOut, func(w *world) *Reply { return w.end(last, false) }},
		"abort during timeout": {func(w *world) { timeOut(w); w.end(last, false) }, func(w *world) *Reply { return w.end(last, false) }},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := newWorld(t, last.Epoch)
			expect(t, "error", w.enroll(last, 0), nil)
			c.decide(w)
			w.failOver()
			expect(t, "the markers' producer", w.mark()[0].Producer, producer(1, math.MaxInt16))
			for range 2 { // The second is a retry.
				w.wantAnswer(c.next(w), Answer{Producer: producer(2, 0)})
				w.failOver()
			}
			expect[error](t, "the old id", w.enroll(last, 0), kerr.InvalidProducerIDMapping)
			expect(t, "the new id", w.enroll(producer(2, 0), 0), nil)
		})
	}
}

func TestOnlyAnIdleIDExpires(t *testing.T) {
	w, p := newWorld(t, 0)
	expect(t, "error", w.enroll(p, 0), nil)
	w.expire(0)
	w.wantState("Ongoing")
	w.end(p, true)
	w.wait(time.Hour)
	w.expire(0)
	w.wantState("PrepareCommit")
	w.mark()
	w.wait(time.Hour - time.Millisecond)
	w.expire(time.Hour)
	w.wantState("CompleteCommit")
	w.wait(time.Millisecond)
	w.expire(time.Hour)
	w.failOver()
	w.wantState("forgotten")
	w.wantAnswer(w.init(producer(1, 1)), Answer{Producer: producer(2, 0)})
}

func TestFencedProducerCannotLearnTheNextEpochByAborting(t *testing.T) {
	w, p := newWorld(t, 0)
	expect(t, "error", w.enroll(p, 0), nil)
	w.init(newcomer())
	w.mark()
	w.wantAnswer(w.end(p, false), Answer{Err: kerr.ProducerFenced})
}
