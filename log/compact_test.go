package log

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

// kafkaCompaction returns Kafka's defaults.
func kafkaCompaction() Compaction {
	return Compaction{
		BufferBytes: 128 << 20, DeleteRetentionMillis: day.Milliseconds(),
		SegmentBytes: 1 << 30, SegmentMillis: 7 * day.Milliseconds(), MaxLagMillis: math.MaxInt64, MinDirtyRatio: 0.5,
	}
}

// keyed returns a batch, stamped now, of records written as "key=value", or as "key" for a tombstone.
func keyed(codec protocol.Codec, pairs ...string) protocol.Batch {
	records := make([]protocol.Record, len(pairs))
	for i, pair := range pairs {
		key, value, set := strings.Cut(pair, "=")
		records[i] = protocol.Record{Timestamp: time.Now().UnixMilli(), Key: []byte(key)}
		if set {
			records[i].Value = []byte(value)
		}
	}
	return protocol.NewBatch(codec, records...)
}

// put commits a batch for each pair to partition 0.
func (r *rig) put(pairs ...string) {
	r.t.Helper()
	for _, pair := range pairs {
		r.produce(0, keyed(protocol.CodecNone, pair))
	}
}

// pairs returns the records of partition 0 as [keyed] takes them, and "-" for a bare header.
func (r *rig) pairs() (pairs []string) {
	for _, batch := range r.readAll(0) {
		if batch.Count() == 0 {
			pairs = append(pairs, "-")
		}
		r.must(batch.Each(func(record protocol.Record) bool {
			pair := string(record.Key)
			if record.Value != nil {
				pair += "=" + string(record.Value)
			}
			pairs = append(pairs, pair)
			return true
		}))
	}
	return pairs
}

func (r *rig) compactTo(want ...string) {
	r.t.Helper()
	r.must(r.log(0).Compact(context.Background(), kafkaCompaction()))
	same(r.t, "records", r.pairs(), want)
}

func TestCompactedBatchKeepsItsCodecAndOffsets(t *testing.T) {
	for codec := protocol.CodecNone; codec <= protocol.CodecZstd; codec++ {
		r := newRig(t, disk.Options{})
		r.produce(0, keyed(codec, "a=1", "b=1", "c=1"), keyed(codec, "c=2", "a=2"))
		r.compactTo("b=1", "c=2", "a=2")
		first := r.readAll(0)[0]
		same(t, "codec, base and last", []int64{int64(first.Codec()), first.BaseOffset(), first.LastOffset()}, []int64{int64(codec), 0, 2})
	}
}

func TestOnlyCommittedBatchesReplaceRecords(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.put("a=1")
	r.must(r.try(Write{Partition: r.log(0), Batches: []protocol.Batch{keyed(protocol.CodecNone, "a=2", "a=3")}}).Err)
	for committed := range int64(3) {
		r.log(0).Commit(committed)
		r.compactTo("a=1", "a=2", "a=3")
	}
	r.log(0).Commit(3)
	r.compactTo("a=3")
}

func TestTombstoneStaysFromWhenCompactionFirstPassesIt(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.put("a=1", "b=1", "a")
	r.calendar.Advance(9 * day)
	r.compactTo("b=1", "a")
	r.calendar.Advance(day - time.Minute)
	r.reopen()
	r.compactTo("b=1", "a")
	r.calendar.Advance(time.Minute)
	r.compactTo("b=1", "-")
	r.reopen()
	r.wantBounds(0, 0, 3)
	r.put("c=1")
	r.compactTo("b=1", "c=1")
}

func TestTombstonesCanBeKeptForEver(t *testing.T) {
	r, settings := newRig(t, disk.Options{}), Compaction{BufferBytes: 1024, DeleteRetentionMillis: math.MaxInt64}
	r.put("a")
	for range 2 {
		r.must(r.log(0).Compact(t.Context(), settings))
	}
	same(t, "records", r.pairs(), []string{"a"})
}

func TestProducersLastHeaderStaysUntilItExpires(t *testing.T) {
	r := newRig(t, disk.Options{})
	for sequence := range int32(2) {
		batch := keyed(protocol.CodecGzip, "a=1")
		batch.SetProducer(7, 0, sequence)
		r.produce(0, batch)
	}
	r.put("a=2")
	r.compactTo("-", "a=2")
	same(t, "sequence", []int32{r.readAll(0)[0].LastSequence()}, []int32{1})
	r.must(r.log(0).ExpireProducers(0))
	r.compactTo("a=2")
}

func TestMarkersNeitherGoNorReplaceRecords(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.put("a=1")
	for range 2 {
		r.produce(0, wiretest.Edit(keyed(protocol.CodecNone, "a=marker"), func(b *kmsg.RecordBatch) { b.Attributes |= 0x30 }))
	}
	r.compactTo("a=1", "a=marker", "a=marker")
}

func TestKeysThatDoNotFitTakeSeveralPasses(t *testing.T) {
	r := newRig(t, disk.Options{})
	var pairs []string
	for round := range 2 {
		pairs = []string{fmt.Sprintf("%s=%d", strings.Repeat("k", 5000), round)}
		for key := range 300 {
			pairs = append(pairs, fmt.Sprintf("%d=%d", key, round))
		}
		r.produce(0, keyed(protocol.CodecLZ4, pairs...))
	}
	r.must(r.log(0).Compact(t.Context(), Compaction{BufferBytes: 1024}))
	same(t, "records", r.pairs(), pairs)
}

func TestRemovalsDoNotWaitForAPass(t *testing.T) {
	for name, c := range map[string]struct {
		remove  func(*rig) error
		wantErr error
		want    []string
	}{
		"truncation": {func(r *rig) error { return r.log(0).Truncate(2) }, nil, []string{"a=1", "b=1"}},
		"retention":  {func(r *rig) error { return r.log(0).DeleteBefore(1) }, nil, []string{"b=1", "a=2"}},
		"deletion":   {func(r *rig) error { return r.Delete(partitionID(0)) }, kerr.NotLeaderForPartition, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, disk.Options{})
			r.put("a=1", "b=1", "a=2")
			p, reading, removed := r.log(0), false, false
			err := p.Compact(probe{t.Context(), func() error {
				// The first pause after some reading comes when all keys have been learnt.
				if !p.trimming.TryLock() {
					reading = true
					return nil
				}
				p.trimming.Unlock()
				if reading && !removed {
					removed = true
					r.must(c.remove(r))
				}
				return nil
			}}, kafkaCompaction())
			wantError(t, err, c.wantErr)
			same(t, "records", r.pairs(), c.want)
		})
	}
}

func TestProducersAndReadersGoOnDuringCompaction(t *testing.T) {
	const producers, rounds = 4, 200
	r := newRig(t, disk.Options{})
	r.chunkBytes = 4 << 10
	p := r.log(0)
	var running sync.WaitGroup
	for id := range int64(producers) {
		running.Go(func() {
			for round := range int32(rounds) {
				pair := fmt.Sprintf("%d=%d", id, round)
				batch := keyed(protocol.CodecNone, pair)
				batch.SetProducer(id, 0, round)
				w := r.try(Write{Partition: p, Batches: []protocol.Batch{batch}})
				p.Commit(w.LastOffset + 1)
				if w.Err != nil || !slices.Contains(r.pairs(), pair) {
					t.Errorf("%s cannot be read back; its write gave %v", pair, w.Err)
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()
	for finished := false; !finished; {
		finished = isClosed(done)
		r.must(p.Compact(t.Context(), kafkaCompaction()))
	}
	same(t, "records", slices.Sorted(slices.Values(r.pairs())), []string{"0=199", "1=199", "2=199", "3=199"})
	size := int64(len(slices.Concat(r.readAll(0)...)))
	r.reopen()
	same(t, "size before and after a restart", []int64{p.Size(), r.log(0).Size()}, []int64{size, size})
}

func TestKeyMapStaysWithinItsBuffer(t *testing.T) {
	for _, maxBytes := range []int64{1024, 100_000, 4 << 20} {
		m := newKeyMap(maxBytes)
		key := func(n int) []byte { return strconv.AppendInt(nil, int64(n), 10) }
		n := 0
		for m.put(key(n), int64(n)) {
			n++
		}
		held := int64(len(m.slots)) * keySlotBytes
		for _, page := range m.pages {
			held += int64(cap(page))
		}
		if held > maxBytes || int64(n) < maxBytes/100 {
			t.Errorf("%d keys hold %d bytes of %d", n, held, maxBytes)
		}
		for i := range n {
			same(t, "offset", []int64{m.newest(key(i))}, []int64{int64(i)})
		}
		same(t, "a known key fits", []bool{m.put(key(0), 9)}, []bool{true})
		same(t, "offsets", []int64{m.newest(key(0)), m.newest(key(n))}, []int64{9, -1})
	}
}

func TestKeyMapTellsKeysWithOneHashApart(t *testing.T) {
	m, byHash := newKeyMap(1024), map[uint32][]byte{}
	var first, second []byte
	for n := int64(0); first == nil; n++ {
		second = strconv.AppendInt(nil, n, 10)
		first, byHash[m.hash(second)] = byHash[m.hash(second)], second
	}
	m.put(first, 1)
	m.put(second, 2)
	same(t, "offsets", []int64{m.newest(first), m.newest(second)}, []int64{1, 2})
}

func TestNearlyFullDiskAllowsOnlyCompactionThatFrees(t *testing.T) {
	d := newSmallDisk()
	r := newRig(t, disk.Options{FS: d})
	r.put("a=1", "a=2")
	d.nearlyFull.Store(true)
	r.compactTo("a=2")

	d.nearlyFull.Store(false)
	r.produce(0, keyed(protocol.CodecNone, "b=1", "b=2"))
	d.nearlyFull.Store(true)
	r.compactTo("a=2", "b=1", "b=2")
	d.nearlyFull.Store(false)
	r.compactTo("a=2", "b=2")
}
