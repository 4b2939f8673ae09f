package server_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

// startCompactingBroker has the compacted topic "table", in which each batch closes the segment before it.
func startCompactingBroker(t *testing.T, settings ...string) *groupBroker {
	b := startGroupBroker(t, append(settings, "log.cleaner.backoff.ms", "1", "log.cleaner.min.cleanable.ratio", "0")...)
	create := wiretest.CreateTopic("table", 1, "cleanup.policy", "compact", "segment.bytes", "14")
	wantGroupCode(t, wiretest.Do[*kmsg.CreateTopicsResponse](b.admin, 5, create).Topics[0].ErrorCode, nil)
	return b
}

// awaitOffsets waits until a partition holds records at just these offsets.
func (b *groupBroker) awaitOffsets(topic string, partition int32, want ...int64) {
	b.t.Helper()
	fetch := wiretest.Fetch(topic, 0)
	fetch.Topics[0].Partitions[0].Partition = partition
	for tick, deadline := time.Tick(2*time.Millisecond), time.After(wiretest.Patience); ; {
		var got []int64
		for _, batch := range wiretest.Batches(wiretest.Do[*kmsg.FetchResponse](b.admin, 11, fetch).Topics[0].Partitions[0].RecordBatches) {
			if err := batch.Each(func(r protocol.Record) bool { got = append(got, r.Offset); return true }); err != nil {
				b.t.Fatal(err)
			}
		}
		if slices.Equal(got, want) {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			b.t.Fatalf("%s has records at %v, want %v", topic, got, want)
		}
	}
}

// fillTable leaves a gap, a thinned batch, a tombstone and a bare header in "table".
func (b *groupBroker) fillTable(codec protocol.Codec) {
	set := func(key, value string) protocol.Record {
		return protocol.Record{Timestamp: time.Now().UnixMilli(), Key: []byte(key), Value: []byte(value)}
	}
	tombstone, idempotent := set("c", ""), protocol.NewBatch(codec, set("a", "3"))
	tombstone.Value = nil
	idempotent.SetProducer(7, 0, 0)
	for _, batch := range []protocol.Batch{
		protocol.NewBatch(codec, set("a", "1")),
		protocol.NewBatch(codec, set("a", "2"), set("b", "1"), set("c", "1")),
		idempotent,
		protocol.NewBatch(codec, set("a", "4"), tombstone),
		protocol.NewBatch(codec, set("d", "1")),
	} {
		produced := wiretest.Do[*kmsg.ProduceResponse](b.admin, 9, wiretest.Produce("table", batch))
		wantGroupCode(b.t, produced.Topics[0].Partitions[0].ErrorCode, nil)
	}
	b.awaitOffsets("table", 0, 2, 5, 6, 7)
}

func TestClientReadsACompactedTopicToItsEnd(t *testing.T) {
	for codec := protocol.CodecNone; codec <= protocol.CodecZstd; codec++ {
		t.Run(codec.String(), func(t *testing.T) {
			b, began := startCompactingBroker(t), time.Now().Truncate(time.Millisecond)
			b.fillTable(codec)
			client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.ConsumeTopics("table"), kgo.FetchMaxPartitionBytes(1))
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			ctx, cancel := context.WithTimeout(t.Context(), wiretest.Patience)
			defer cancel()
			var got []string
			for len(got) < 4 {
				fetches := client.PollFetches(ctx)
				if err := fetches.Err(); err != nil {
					t.Fatal(err)
				}
				for _, r := range fetches.Records() {
					got = append(got, fmt.Sprintf("%d:%s=%s", r.Offset, r.Key, r.Value))
					wantSame(t, "the timestamp is the producer's", !r.Timestamp.Before(began) && !r.Timestamp.After(time.Now()), true)
				}
			}
			wantSame(t, "records", got, []string{"2:b=1", "5:a=4", "6:c=", "7:d=1"})
		})
	}
}

func TestOldFetchesCrossGapsAndBareHeaders(t *testing.T) {
	b := startCompactingBroker(t)
	b.fillTable(protocol.CodecGzip)
	for version := range int16(4) {
		for offset, want := range []int64{2, 2, 2, 5, 5, 5, 6, 7} {
			fetch := wiretest.Fetch("table", int64(offset))
			fetch.Topics[0].Partitions[0].PartitionMaxBytes = 100 // Too little for two batches.
			set := wiretest.Do[*kmsg.FetchResponse](b.admin, version, fetch).Topics[0].Partitions[0].RecordBatches
			if len(set) < 8 || int64(binary.BigEndian.Uint64(set)) != want {
				t.Errorf("v%d at offset %d: got the messages %x, want the first at %d", version, offset, set, want)
			}
		}
	}
}

func TestGroupsReloadFromCompactedOffsetsUntilTheyExpire(t *testing.T) {
	const offsets, partition = "__consumer_offsets", 9
	b := startCompactingBroker(t, "offsets.topic.segment.bytes", "14")
	m := b.soleMember() // at offset 0
	m.commit("audit", 1)
	for offset := range int64(100) {
		wantGroupCode(t, m.commit("orders", offset), nil)
	}
	b.awaitOffsets(offsets, partition, 0, 1, 100, 101)
	b.restart()
	wantSame(t, "offsets", b.committed(), map[string]int64{"orders": 99, "audit": 1})
	m.conn = b.admin
	wantGroupCode(t, m.leave(), nil) // at 102

	b.config.Host.Calendar.Advance(8 * 24 * time.Hour)
	b.awaitGroup("Dead", 0) // three tombstones
	wantGroupCode(t, b.member().commit("audit", 2), nil)
	b.awaitOffsets(offsets, partition, 103, 104, 105, 106)
	b.config.Host.Calendar.Advance(2 * 24 * time.Hour)
	wantGroupCode(t, b.member().commit("audit", 3), nil)
	b.awaitOffsets(offsets, partition, 106, 107)
	b.restart()
	wantSame(t, "offsets after expiry", b.committed(), map[string]int64{"audit": 3})
}
