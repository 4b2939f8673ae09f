package log

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

// The transactions here are those of producer 7 in partition 0, and all that is stored is committed at once.

func (r *rig) guard(epoch int16) Guard {
	g, _ := r.log(0).Guard(protocol.Producer{ID: 7, Epoch: epoch}, -1)
	return g
}

func (r *rig) tryCommitted(w Write, batch protocol.Batch) error {
	w.Partition, w.Batches = r.log(0), []protocol.Batch{batch}
	w = r.try(w)
	w.Partition.Commit(w.LastOffset + 1)
	return w.Err
}

func (r *rig) transact(g Guard, epoch int16, sequence int32) error {
	batch := protocol.NewBatch(protocol.CodecNone, protocol.Record{Key: []byte("k"), Value: []byte("v")})
	batch.SetTransaction(protocol.Producer{})
	batch.SetProducer(7, epoch, sequence)
	return r.tryCommitted(Write{Guard: g}, batch)
}

func (r *rig) mark(epoch int16, marker protocol.Marker, raisesEpoch bool) error {
	return r.tryCommitted(Write{Origin: FromCoordinator, RaisesEpoch: raisesEpoch}, protocol.NewMarker(protocol.Producer{ID: 7, Epoch: epoch}, marker, 0))
}

func TestWriteThatAMarkerOvertakesOpensNoTransaction(t *testing.T) {
	r := newRig(t, disk.Options{})
	unknown := r.guard(0)
	r.must(r.mark(0, protocol.Marker{}, false))
	wantError(t, r.transact(unknown, 0, 0), kerr.InvalidTxnState)

	closed := r.guard(0)
	r.must(r.transact(closed, 0, 0))
	r.must(r.transact(closed, 0, 1)) // An earlier batch of its own transaction does not make it stale.
	open := r.guard(0)
	r.must(r.mark(0, protocol.Marker{Commit: true}, false))
	wantError(t, r.transact(open, 0, 2), kerr.InvalidTxnState)
	r.wantBounds(0, 0, 4)
	same(t, "last stable offset", []int64{r.log(0).Stable()}, []int64{4})
}

func TestSecondBatchCannotOvertakeAFirstThatWasNotConfirmed(t *testing.T) {
	r := newRig(t, disk.Options{})
	guard := func(sequence int32) Guard {
		g, _ := r.log(0).Guard(protocol.Producer{ID: 7}, sequence)
		return g
	}
	guard(40)
	wantError(t, r.transact(guard(41), 0, 41), kerr.OutOfOrderSequenceNumber)
	r.must(r.transact(guard(40), 0, 40))
	r.must(r.transact(guard(41), 0, 41))
}

func TestStaleMarkerEndsNoLaterTransaction(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.must(r.transact(r.guard(0), 0, 0))
	r.must(r.mark(1, protocol.Marker{Commit: true, CoordinatorEpoch: 3}, true))
	r.must(r.transact(r.guard(1), 1, 0))
	r.reopen()
	wantError(t, r.mark(1, protocol.Marker{Commit: true, CoordinatorEpoch: 3}, true), kerr.InvalidProducerEpoch)
	wantError(t, r.mark(0, protocol.Marker{CoordinatorEpoch: 3}, false), kerr.InvalidProducerEpoch)
	wantError(t, r.mark(2, protocol.Marker{CoordinatorEpoch: 2}, true), kerr.TransactionCoordinatorFenced)
	same(t, "last stable offset", []int64{r.log(0).Stable()}, []int64{2})
}

func TestOpenTransactionOutlastsRetentionAndExpiry(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.produce(0, batchOf(8))
	r.must(r.transact(r.guard(0), 0, 0))
	r.produce(0, batchOf(8))
	r.calendar.Advance(time.Hour)
	r.must(r.log(0).ExpireProducers(time.Minute))
	r.must(r.log(0).Retain(0, 0))
	r.wantBounds(0, 1, 3)
	wantError(t, r.tryCommitted(Write{}, sent(7, 1, 0)), kerr.InvalidTxnState)

	r.must(r.mark(0, protocol.Marker{}, false))
	r.must(r.log(0).Retain(0, 0))
	r.wantBounds(0, 4, 4)
}

func TestMarkerGoesOnlyWellAfterItsTransaction(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.must(r.transact(r.guard(0), 0, 0))
	r.must(r.mark(0, protocol.Marker{}, false))
	r.produce(0, protocol.NewBatch(protocol.CodecNone, protocol.Record{Key: []byte("other"), Value: []byte("v")}))
	passAfter := func(wait time.Duration) (offsets []int64) {
		r.calendar.Advance(wait)
		r.must(r.log(0).Compact(t.Context(), Compaction{DeleteRetentionMillis: time.Hour.Milliseconds()}))
		for _, batch := range r.readAll(0) {
			offsets = append(offsets, batch.BaseOffset())
		}
		return offsets
	}
	passAfter(0)
	same(t, "with the producer's last header", passAfter(2*time.Hour), []int64{0, 1, 2})
	r.must(r.log(0).ExpireProducers(time.Minute))
	same(t, "once the producer has expired", passAfter(2*time.Hour), []int64{1, 2})
	same(t, "when the marker gets its horizon", passAfter(2*time.Hour), []int64{1, 2})
	same(t, "before the horizon", passAfter(time.Minute), []int64{1, 2})
	same(t, "after it", passAfter(time.Hour), []int64{2})
	aborted, err := r.log(0).Aborted(0, 3)
	r.must(err)
	same(t, "aborted", aborted, nil)
}
