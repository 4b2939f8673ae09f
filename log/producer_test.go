package log

import (
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

// wantSend sends one record from producer 7 to partition 0, and leaves it uncommitted.
func (r *rig) wantSend(epoch int16, sequence int32, wantOffset int64, wantErr error) {
	r.t.Helper()
	w := r.try(Write{Partition: r.log(0), Batches: []protocol.Batch{sent(7, epoch, sequence)}})
	wantError(r.t, w.Err, wantErr)
	if w.BaseOffset != wantOffset {
		r.t.Fatalf("sequence %d got offset %d, want %d", sequence, w.BaseOffset, wantOffset)
	}
}

func TestSequencesAndEpochsFollowKafkasRules(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.wantSend(1, math.MaxInt32, 0, nil) // An unknown producer starts anywhere.
	r.wantSend(1, 0, 1, nil)
	r.wantSend(1, 2, -1, kerr.OutOfOrderSequenceNumber)
	r.wantSend(2, 1, -1, kerr.OutOfOrderSequenceNumber)
	r.wantSend(2, 0, 2, nil)
	r.wantSend(1, 0, -1, kerr.InvalidProducerEpoch)
	r.wantBounds(0, 0, 3)
}

func TestRetryOfTheLastFiveIsRecognisedAfterARestart(t *testing.T) {
	r := newRig(t, disk.Options{})
	for sequence := range int32(20) {
		r.produce(0, sent(7, 0, sequence))
	}
	r.must(r.log(0).DeleteBefore(20))
	r.reopen()
	for sequence := int32(15); sequence < 20; sequence++ {
		r.wantSend(0, sequence, int64(sequence), nil)
	}
	r.wantSend(0, 14, -1, kerr.OutOfOrderSequenceNumber)
	r.wantBounds(0, 20, 20)
	if kept := len(r.log(0).producers[7]); kept > retryWindow+1 {
		t.Errorf("%d entries are stored for one producer", kept)
	}
}

func TestTruncationBringsBackAWholeWindow(t *testing.T) {
	r := newRig(t, disk.Options{})
	for sequence := range int32(10) {
		r.produce(0, sent(7, 0, sequence))
	}
	for sequence := range int32(10) {
		r.wantSend(1, sequence, 10+int64(sequence), nil)
	}
	r.must(r.log(0).Truncate(10))
	r.wantSend(0, 5, 5, nil)
	r.reopen()
	r.wantSend(0, 5, 5, nil)
	r.wantSend(0, 10, 10, nil)
}

func TestCoordinatorMovesTheEpochAndKeepsTheSequence(t *testing.T) {
	r := newRig(t, disk.Options{})
	mark := func(epoch int16) error {
		return r.try(Write{Partition: r.log(0), Origin: FromCoordinator, Batches: []protocol.Batch{sent(7, epoch, -1)}}).Err
	}
	r.wantSend(0, 0, 0, nil)
	r.must(mark(0))
	r.wantSend(0, 1, 2, nil)
	r.must(mark(1))
	wantError(t, mark(0), kerr.InvalidProducerEpoch)
	r.wantSend(0, 2, -1, kerr.InvalidProducerEpoch)
	r.wantSend(1, 0, 4, nil)
}

func TestWriteOfSeveralBatchesIsAllOrNothing(t *testing.T) {
	r := newRig(t, disk.Options{})
	w := r.try(Write{Partition: r.log(0), Batches: []protocol.Batch{sent(7, 0, 0), sent(7, 0, 2)}})
	wantError(t, w.Err, kerr.OutOfOrderSequenceNumber)
	r.wantBounds(0, 0, 0)
	for range 2 {
		w = r.produce(0, sent(7, 0, 0), sent(7, 0, 1))
		same(t, "offsets", []int64{w.BaseOffset, w.LastOffset}, []int64{0, 1})
	}
}

func TestProducerExpiresByWhenItWroteAndNotByItsTimestamps(t *testing.T) {
	r := newRig(t, disk.Options{})
	old := batchAt(8, 1000)
	old.SetProducer(7, 0, 0)
	r.produce(0, old)
	r.must(r.log(0).ExpireProducers(time.Hour))
	same(t, "producers", r.log(0).Producers(), []Producer{{ID: 7, LastTimestamp: 1000, CoordinatorEpoch: -1, TransactionStart: -1}})

	r.calendar.Advance(2 * time.Hour)
	r.must(r.log(0).ExpireProducers(time.Hour))
	r.reopen()
	r.wantSend(0, 40, 1, nil)
}
