package log

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestNewerFormatIsRefused(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.must(r.update(func(c *commit) { c.set(kindVersion.only(), appendRow(nil, formatVersion+1)) }))
	r.close()
	if err := r.open(); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatalf("got %v, want advice to upgrade", err)
	}
}

func TestOnlyWrittenPartitionsAreStored(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.log(0)
	r.produce(1, batchOf(1))
	deleted := r.produce(2, sent(7, 0, 0)).Partition
	r.must(r.Delete(partitionID(2), partitionID(3)))
	wantError(t, r.try(Write{Partition: deleted, Batches: []protocol.Batch{batchOf(1)}}).Err, kerr.NotLeaderForPartition)
	wantError(t, deleted.Reset(0), kerr.NotLeaderForPartition)

	r.reopen()
	ids, err := r.Stored()
	r.must(err)
	same(t, "stored", ids, []protocol.PartitionID{partitionID(1)})
	r.must(r.scan(nil, nil, func(key, _ []byte) error {
		if len(key) >= prefixBytes && partitionOf(key) != partitionID(1) {
			return fmt.Errorf("key %q was left behind", key)
		}
		return nil
	}))
}

func TestBadWriteFailsAlone(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.log(1).Fence(3)
	placed := func(offset int64, epoch int32) protocol.Batch {
		batch := batchOf(1)
		batch.Place(offset, epoch)
		return batch
	}
	writes := []Write{
		{Partition: r.log(0)},
		{Partition: r.log(0), Batches: []protocol.Batch{batchOf(1)[:30]}},
		{Partition: r.log(0), Batches: []protocol.Batch{placed(5, 0), placed(5, 0)}, Origin: FromLeader},
		{Partition: r.log(0), Batches: []protocol.Batch{placed(5, 2), placed(6, 1)}, Origin: FromLeader},
		{Partition: r.log(1), Batches: []protocol.Batch{batchOf(1)}, LeaderEpoch: 2},
		{Partition: r.log(1), Batches: []protocol.Batch{batchOf(1)}, LeaderEpoch: 3},
	}
	r.Append(writes)
	for i, want := range []error{
		kerr.InvalidRecord, kerr.CorruptMessage, kerr.OffsetOutOfRange, kerr.NotLeaderForPartition, kerr.NotLeaderForPartition, nil,
	} {
		wantError(t, writes[i].Err, want)
	}
	r.wantBounds(0, 0, 0)
	r.wantBounds(1, 0, 1)
}

func TestEpochEndIsTheStartOfTheNext(t *testing.T) {
	r := newRig(t, disk.Options{})
	wantEnd := func(epoch, wantFound int32, wantEnd int64) {
		t.Helper()
		if found, end := r.log(0).EpochEnd(epoch); found != wantFound || end != wantEnd {
			t.Errorf("EpochEnd(%d) = %d, %d, want %d, %d", epoch, found, end, wantFound, wantEnd)
		}
	}
	wantEnd(3, -1, 0)
	for _, epoch := range []int32{2, 2, 4, 4, 7} {
		r.must(r.try(Write{Partition: r.log(0), Batches: []protocol.Batch{batchOf(1)}, LeaderEpoch: epoch}).Err)
	}
	r.reopen()
	wantEnd(1, 1, 0)
	wantEnd(2, 2, 2)
	wantEnd(5, 4, 4)
	wantEnd(9, 7, 5)

	r.must(r.log(0).DeleteBefore(3))
	wantEnd(2, 2, 3)
	r.must(r.log(0).Truncate(4))
	wantEnd(7, 4, 4)
}

func TestHighWatermarkIsSavedByWritesAndCheckpoints(t *testing.T) {
	r := newRig(t, disk.Options{Fsync: true})
	for range 3 {
		r.produce(0, batchOf(1))
	}
	r.cutPower(0, 0)
	beforeLastWrite := r.log(0).Committed()
	r.log(0).Commit(99)
	r.must(r.Checkpoint())
	r.cutPower(0, 0)
	checkpointed := r.log(0).Committed()
	r.must(r.log(0).Truncate(1))
	r.cutPower(0, 0)
	same(t, "high watermarks", []int64{beforeLastWrite, checkpointed, r.log(0).Committed()}, []int64{2, 3, 1})
}

func TestTruncationBelowTheStartResets(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.produce(0, batchAt(1, 1, 2, 3, 4))
	r.must(r.log(0).DeleteBefore(3))
	r.must(r.log(0).Truncate(1))
	r.wantBounds(0, 1, 1)
	wantError(t, r.log(0).Truncate(-1), kerr.OffsetOutOfRange)
}

func TestClosedOrFailedStoreAcknowledgesNothing(t *testing.T) {
	for name, stop := range map[string]func(*rig){
		"closed": func(r *rig) { r.must(r.Close()) },
		"failed": func(r *rig) { r.folder.Fail(errors.New("the disk is gone")) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, disk.Options{})
			p := r.produce(0, sent(7, 0, 0)).Partition
			stop(r)
			_, readErr := p.Read(0, 1, 1, true)
			retry := r.try(Write{Partition: p, Batches: []protocol.Batch{sent(7, 0, 0)}})
			for _, err := range []error{readErr, retry.Err, p.DeleteBefore(1), r.Checkpoint(), r.Delete(p.id)} {
				wantError(t, err, kerr.KafkaStorageError)
			}
		})
	}
}

func TestPanicStopsTheBrokerAndLeavesNoLockHeld(t *testing.T) {
	r := newRig(t, disk.Options{})
	p := r.log(0)
	func() {
		defer func() { _ = recover() }()
		_ = r.updateLocking(lockSet{p}, func(*commit) { panic("a bug") })
	}()
	p.Settle()
	if r.folder.Err() == nil {
		t.Error("the folder has not failed")
	}
}

func TestConcurrentProducersReadersAndRetention(t *testing.T) {
	const producers, each = 4, 150
	r := newRig(t, disk.Options{})
	r.cache.maxBytes = 4 << 10
	logs := []*Partition{r.log(0), r.log(1)}
	var wg sync.WaitGroup

	// Each producer runs twice, so that retries race with first tries, and names the partitions in both orders.
	for twin := range 2 * producers {
		wg.Go(func() {
			for sequence := range int32(each) {
				writes := []Write{{Partition: logs[twin%2]}, {Partition: logs[1-twin%2]}}
				for i := range writes {
					writes[i].Batches = []protocol.Batch{sent(int64(twin/2), 0, sequence)}
				}
				r.Append(writes)
				for _, w := range writes {
					if !errors.Is(w.Err, kerr.OutOfOrderSequenceNumber) { // The twin is more than a window ahead.
						readBack(t, w, int64(twin/2), sequence)
					}
				}
			}
		})
	}
	wg.Wait()
	r.reopen()
	for index := range logs {
		start, _ := r.log(index).Bounds()
		r.wantBounds(index, start, producers*each)
		if batches := r.readAll(index); r.log(index).Size() != int64(len(batches)*len(batches[0])) {
			t.Errorf("%d batches have a size of %d", len(batches), r.log(index).Size())
		}
	}
}

// readBack commits a write, trims its log, and checks that the batch is in its place or gone.
func readBack(t *testing.T, w Write, producer int64, sequence int32) {
	w.Partition.Commit(w.LastOffset + 1)
	if err := errors.Join(w.Err, w.Partition.Retain(-1, 8<<10)); err != nil {
		t.Error(err)
	}
	batches, err := w.Partition.Read(w.BaseOffset, noLimit, 0, true)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		if start, _ := w.Partition.Bounds(); start > w.BaseOffset {
			return
		}
	}
	if len(batches) != 1 || batches[0].ProducerID() != producer || batches[0].BaseSequence() != sequence {
		t.Errorf("offset %d does not hold sequence %d of producer %d (error %v)", w.BaseOffset, sequence, producer, err)
	}
}
