package replica

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/memnet"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// rig is broker 1, which begins as the lone replica of partitions 0 and 1 of one topic.
type rig struct {
	*Manager
	t *testing.T
}

type deafController struct{}

func (deafController) ChangeISRs(context.Context, []metadata.ISRChange) {}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		folder, err := disk.Open(disk.Options{FS: vfs.NewMem(), Dir: "data", Logger: zerolog.Nop()})
		check(t, err)
		check(t, folder.Begin())
		calendar := new(clock.Calendar)
		store, err := log.Open(log.Options{Folder: folder, Calendar: calendar, Logger: zerolog.Nop()})
		check(t, err)
		r := &rig{New(Options{NodeID: 1, Controller: deafController{}, Dialer: peer.Dialer{Network: new(memnet.Network).Machine("1")}, Store: store, Metadata: metadata.NewCurrent(1, nil), Calendar: calendar, Logger: zerolog.Nop()}), t}
		defer func() {
			r.Close()
			check(t, errors.Join(store.Close(), folder.Close()))
		}()
		r.apply(topic(nil), ledBy(0, 1, 0), ledBy(1, 1, 0))
		test(t, r)
	})
}

func partition(index int32) protocol.PartitionID {
	return protocol.PartitionID{Topic: protocol.ID{1}, Index: index}
}

func topic(config map[string]string) metadata.Record {
	return metadata.Record{Topic: &metadata.Topic{ID: protocol.ID{1}, Name: "t", Config: config}}
}

func deletion() metadata.Record { return metadata.Record{DeleteTopic: &protocol.ID{1}} }

// ledBy gives a partition to a lone replica.
func ledBy(index, leader, epoch int32) metadata.Record {
	only := []int32{leader}
	return metadata.PartitionChange(partition(index), &metadata.Partition{Replicas: only, ISR: only, Leader: leader, LeaderEpoch: epoch})
}

// shared puts partition 0 on brokers 1 and 2, led by the first of isr.
func shared(epoch int32, isr ...int32) metadata.Record {
	return metadata.PartitionChange(partition(0), &metadata.Partition{Replicas: []int32{1, 2}, ISR: isr, Leader: isr[0], LeaderEpoch: epoch})
}

func (r *rig) apply(records ...metadata.Record) {
	image := r.opts.Metadata.Image()
	change, err := image.Replay(image.Index+1, records)
	check(r.t, err)
	check(r.t, r.Apply(change))
	r.opts.Metadata.Show(change)
}

func (r *rig) restart(records ...metadata.Record) {
	r.Close()
	opts := r.opts
	opts.Metadata = metadata.NewCurrent(1, nil)
	r.Manager = New(opts)
	r.apply(records...)
}

func (r *rig) term(index int32) *Term { return r.Term(partition(index), -1) }

// oneRecord returns a batch that is stamped now, and always of the same size.
func oneRecord() protocol.Batch {
	return protocol.NewBatch(protocol.CodecNone, protocol.Record{Timestamp: time.Now().UnixMilli(), Value: []byte("value")})
}

func (r *rig) produce(indexes ...int32) {
	r.t.Helper()
	for _, index := range indexes {
		_, err := r.term(index).Append(oneRecord())
		check(r.t, err)
	}
}

func (r *rig) expectBounds(index int32, want ...int64) {
	r.t.Helper()
	start, end, err := r.term(index).Bounds()
	check(r.t, err)
	expect(r.t, "bounds", []int64{start, end}, want)
}

func (r *rig) expectStored(want int) {
	r.t.Helper()
	stored, err := r.opts.Store.Stored()
	check(r.t, err)
	expect(r.t, "stored partitions", len(stored), want)
}

func TestLeaderChecksTheClientsEpoch(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.apply(shared(5, 2, 1), ledBy(1, 1, 5))
		for _, c := range []struct {
			index, epoch int32
			want         error
		}{
			{1, -1, nil}, {1, 5, nil}, {1, 4, kerr.FencedLeaderEpoch}, {1, 6, kerr.UnknownLeaderEpoch},
			{0, 5, kerr.NotLeaderForPartition}, {2, -1, kerr.NotLeaderForPartition},
		} {
			_, err := r.Leader(partition(c.index), c.epoch)
			expectError(t, err, c.want)
		}
	})
}

func TestEndedTermTakesNoWrites(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.produce(0)
		ended := r.term(0)
		r.apply(ledBy(0, 1, 1))
		for _, term := range []*Term{ended, r.Term(partition(0), 0)} {
			_, err := term.Append(oneRecord())
			expectError(t, err, kerr.NotLeaderForPartition)
		}
		r.produce(0)
		r.expectBounds(0, 0, 2)
	})
}

func TestRecordsGoWithTheirReplica(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.produce(0, 1)
		r.apply(ledBy(0, 2, 1))
		r.expectStored(1)
		r.apply(deletion())
		r.expectStored(0)
	})
}

func TestStraysAreDeletedOnlyOnTheMetadatasWord(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.produce(0, 1)
		r.restart()
		r.expectStored(2)
		r.restart(topic(nil), ledBy(0, 1, 1), ledBy(1, 2, 1))
		r.expectStored(1)
		r.expectBounds(0, 0, 1)
		r.restart(deletion())
		r.expectStored(0)
	})
}

func TestAlteredSettingsReachARunningTerm(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		term := r.term(0)
		r.apply(metadata.Record{BrokerConfig: &metadata.BrokerConfig{Node: 1, Config: map[string]string{"message.max.bytes": "10"}}})
		_, err := term.Append(oneRecord())
		expectError(t, err, kerr.MessageTooLarge)
		r.apply(topic(map[string]string{"max.message.bytes": "500"}))
		expect(t, "limit", term.Settings().Rules.MaxBytes, 500)
	})
}

func TestRetentionRunsEarlyAndThenAtItsInterval(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.apply(topic(map[string]string{"retention.ms": "1000"}))
		for i, wait := range []time.Duration{firstRetentionCheck, 5 * time.Minute} {
			r.produce(0)
			for deleted, step := range []time.Duration{wait - time.Millisecond, time.Millisecond} {
				time.Sleep(step)
				synctest.Wait()
				r.expectBounds(0, int64(i+deleted), int64(i+1))
			}
		}
	})
}

func TestRetentionFollowsTheCalendarAndThePolicy(t *testing.T) {
	for policy, start := range map[string]int64{"delete": 1, "compact,delete": 1, "compact": 0} {
		withRig(t, func(_ *testing.T, r *rig) {
			r.apply(topic(map[string]string{"cleanup.policy": policy}))
			r.produce(0)
			synctest.Wait()
			r.opts.Calendar.Advance(8 * 24 * time.Hour)
			synctest.Wait()
			r.expectBounds(0, start, 1)
		})
	}
}

func TestShortenedCleanerBackoffCountsAtOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.apply(topic(map[string]string{"cleanup.policy": "compact", "segment.bytes": "14"}))
		term := r.Term(partition(0), 0)
		for range 3 {
			_, err := term.Append(protocol.NewBatch(protocol.CodecNone, protocol.Record{Key: []byte("k"), Value: []byte("v")}))
			check(t, err)
		}
		synctest.Wait()
		r.apply(metadata.Record{BrokerConfig: &metadata.BrokerConfig{Node: 1, Config: map[string]string{"log.cleaner.backoff.ms": "100"}}})
		time.Sleep(time.Second)
		batches, err := term.Read(0, 1<<20)
		check(t, err)
		expect(t, "batches", len(batches), 2)
	})
}
