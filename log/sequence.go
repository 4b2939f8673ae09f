package log

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// retryWindow is how many batches an idempotent producer may have in flight, and so may send again.
const retryWindow = 5

// producerEntry is the state of a producer just after one of its batches.
type producerEntry struct {
	base, last    int64
	epoch         int16
	firstSequence int32 // -1 if the broker wrote the batch for the producer
	lastSequence  int32 // the newest in this epoch, or -1
	maxTime       int64
	writtenAt     int64 // calendar time

	txnFirst         int64 // the first offset of the transaction that the batch continues or ends, or none
	isMarker         bool
	coordinatorEpoch int32 // of the producer's newest marker, or -1
}

// history is a producer's entries, oldest first. It holds all that are not committed
// and a window of those that are, so a full window is left after any truncation.
type history []producerEntry

// producers holds the histories by producer id. None is empty.
type producers map[int64]history

// newest returns the current state of a producer, if it is known.
func (h history) newest() (producerEntry, bool) {
	if len(h) == 0 {
		return producerEntry{}, false
	}
	return h[len(h)-1], true
}

// before returns how many entries end below offset.
func (h history) before(offset int64) int {
	n := len(h)
	for n > 0 && h[n-1].last >= offset {
		n--
	}
	return n
}

// outdated returns how many of the oldest entries no retry can need, whatever is truncated.
func (h history) outdated(committed int64) int {
	n := 0
	for n+retryWindow < len(h) && h[n+retryWindow].last < committed {
		n++
	}
	return n
}

// restsOn reports whether the batch that ends at last is the newest, or the newest with a sequence.
func (h history) restsOn(last int64) bool {
	for _, e := range slices.Backward(h) {
		if e.last == last || e.firstSequence >= 0 {
			return e.last == last
		}
	}
	return false
}

// firstTry returns the entry of the batch that batch repeats.
func (h history) firstTry(batch protocol.Batch) (producerEntry, bool) {
	if newest, ok := h.newest(); ok && newest.epoch == batch.ProducerEpoch() && batch.BaseSequence() >= 0 {
		for _, e := range h[max(0, len(h)-retryWindow):] {
			if e.epoch == newest.epoch && e.firstSequence == batch.BaseSequence() && e.lastSequence == batch.LastSequence() {
				return e, true
			}
		}
	}
	return producerEntry{}, false
}

// recognise reports whether every batch of w is stored already, and if so fills in its results.
func (ps producers) recognise(w *Write) bool {
	w.MaxTimestamp = protocol.NoTimestamp
	for i, batch := range w.Batches {
		e, ok := ps[batch.ProducerID()].firstTry(batch)
		if !ok {
			return false
		}
		if i == 0 {
			w.BaseOffset = e.base
		}
		w.LastOffset, w.MaxTimestamp = e.last, max(w.MaxTimestamp, e.maxTime)
	}
	return true
}

// check applies Kafka's rules for idempotent producers to a write that is not a retry.
func (ps producers) check(w *Write) error {
	if w.Origin == FromLeader {
		return nil
	}
	for i, batch := range w.Batches {
		id := batch.ProducerID()
		if id < 0 {
			continue
		}
		state, known := ps[id].newest()
		for _, earlier := range w.Batches[:i] {
			if earlier.ProducerID() == id {
				state, known = state.after(earlier, known), true
			}
		}
		// A producer that has expired here cannot know it, so any sequence is a fresh start.
		if known {
			if err := state.allows(batch, w.Origin); err != nil {
				return err
			}
		}
		if err := state.allowsInTransaction(batch, known, w); err != nil {
			return err
		}
	}
	return nil
}

func (e producerEntry) allows(batch protocol.Batch, origin Origin) error {
	expected := (e.lastSequence + 1) & math.MaxInt32
	switch epoch := batch.ProducerEpoch(); {
	case epoch < e.epoch:
		return protocol.Errorf(kerr.InvalidProducerEpoch, "producer %d sent epoch %d, but has reached %d",
			batch.ProducerID(), epoch, e.epoch)
	case epoch > e.epoch:
		expected = 0
	}
	if origin == FromClient && batch.BaseSequence() != expected {
		return protocol.Errorf(kerr.OutOfOrderSequenceNumber, "producer %d sent sequence %d in epoch %d, where %d is next",
			batch.ProducerID(), batch.BaseSequence(), batch.ProducerEpoch(), expected)
	}
	return nil
}

// after returns the state that batch leads to. known says whether e is a state at all.
func (e producerEntry) after(batch protocol.Batch, known bool) producerEntry {
	next := producerEntry{
		base: batch.BaseOffset(), last: batch.LastOffset(), epoch: batch.ProducerEpoch(),
		firstSequence: batch.BaseSequence(), lastSequence: batch.LastSequence(), maxTime: batch.MaxTimestamp(),
		txnFirst: none, isMarker: batch.IsControl(), coordinatorEpoch: -1,
	}
	if marker, ok := batch.Marker(); ok {
		next.coordinatorEpoch = marker.CoordinatorEpoch
	} else if known {
		next.coordinatorEpoch = e.coordinatorEpoch
	}
	if known && e.isOpen() {
		next.txnFirst = e.txnFirst
	} else if batch.IsTransactional() && !next.isMarker {
		next.txnFirst = next.base
	}
	if next.firstSequence < 0 && known && next.epoch == e.epoch {
		next.lastSequence = e.lastSequence
	}
	return next
}
