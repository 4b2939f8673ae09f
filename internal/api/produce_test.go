package api_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestAcksZeroGetsNoReplyAndAFailureHangsUp(t *testing.T) {
	c := start(t)
	req := wiretest.Produce("t", wiretest.Batch("a"))
	req.Acks = 0
	c.Send(9, req)
	expect(t, "values", wiretest.Values(c.fetch("t", 0).RecordBatches), []string{"a"})

	req.Acks = 2
	expectCode(t, "acks=2", c.produceAll(9, req)[0].ErrorCode, kerr.InvalidRequiredAcks)

	req.Acks, req.Topics[0].Topic = 0, "missing"
	c.Send(9, req)
	c.ExpectClosed()
}

func TestPipelinedProducesLandAndAreAnsweredInOrder(t *testing.T) {
	c := start(t)
	var req *kmsg.ProduceRequest
	var want []string
	for i := range int32(200) {
		want = append(want, strconv.Itoa(int(i)))
		req = wiretest.Produce("t", wiretest.Idempotent(7, 0, i, want[i]))
		c.Send(9, req)
	}
	for i := range int64(200) {
		expect(t, "offset", wiretest.Receive[*kmsg.ProduceResponse](c.Conn, req).Topics[0].Partitions[0].BaseOffset, i)
	}
	expect(t, "values", wiretest.Values(c.fetch("t", 0).RecordBatches), want)
}

func TestBadBatchIsRefusedAloneAndLeavesNothing(t *testing.T) {
	edited := func(edit func(*kmsg.RecordBatch)) []byte { return wiretest.Edit(wiretest.Batch("a", "b"), edit) }
	flipped := wiretest.Batch("a")
	flipped[len(flipped)-2] ^= 1
	for name, tc := range map[string]struct {
		records []byte
		want    *kerr.Error
	}{
		"null":              {nil, kerr.InvalidRecord},
		"two batches":       {slices.Concat(wiretest.Batch("a"), wiretest.Batch("b")), kerr.InvalidRecord},
		"base offset":       {edited(func(b *kmsg.RecordBatch) { b.FirstOffset = 5 }), kerr.InvalidRecord},
		"no records":        {edited(func(b *kmsg.RecordBatch) { b.NumRecords = 0 }), kerr.InvalidRecord},
		"wrong last offset": {edited(func(b *kmsg.RecordBatch) { b.LastOffsetDelta = 9 }), kerr.InvalidRecord},
		"control bit":       {edited(func(b *kmsg.RecordBatch) { b.Attributes |= 0x20 }), kerr.InvalidRecord},
		"negative sequence": {wiretest.Idempotent(7, 0, -1, "a"), kerr.InvalidRecord},
		"checksum":          {flipped, kerr.CorruptMessage},
		"too large":         {wiretest.Batch(strings.Repeat("x", 1048588)), kerr.MessageTooLarge},
		"far future":        {edited(func(b *kmsg.RecordBatch) { b.FirstTimestamp += 2 * time.Hour.Milliseconds() }), kerr.InvalidTimestamp},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			got := c.produceAll(9, wiretest.Produce("t", tc.records, wiretest.Batch("good")))
			expectCode(t, "the bad partition", got[0].ErrorCode, tc.want)
			expect(t, "its offset", got[0].BaseOffset, -1)
			expect(t, "its end", c.fetch("t", 0).HighWatermark, 0)
			expectCode(t, "the other partition", got[1].ErrorCode, nil)
		})
	}
}

func TestTopicsRefuseWhatTheyCannotHold(t *testing.T) {
	c := start(t)
	c.create("compacted", "cleanup.policy", "compact")
	keyless := c.produce("compacted", wiretest.Batch("a"))
	expectCode(t, "no key", keyless.ErrorCode, kerr.InvalidRecord)
	expect(t, "records at fault", len(keyless.ErrorRecords), 1)

	c.metadata(1, wiretest.Metadata("__consumer_offsets"))
	expectCode(t, "internal", c.produce("__consumer_offsets", wiretest.Batch("a")).ErrorCode, kerr.InvalidTopicException)

	c.create("careful", "min.insync.replicas", "2")
	expectCode(t, "min.insync.replicas above the replicas", c.produce("careful", wiretest.Batch("a")).ErrorCode, nil)
}

func TestBrokerSetsTheLeaderEpochAndTheMaxTimestamp(t *testing.T) {
	c := start(t)
	sent := protocol.NewBatch(protocol.CodecGzip, protocol.Record{Timestamp: 300}, protocol.Record{Timestamp: 900}, protocol.Record{Timestamp: 500})
	got := c.produce("t", wiretest.Edit(sent, func(b *kmsg.RecordBatch) { b.PartitionLeaderEpoch, b.MaxTimestamp = 77, 0 }))
	expect(t, "append time", got.LogAppendTime, -1)
	sent.Place(0, 0)
	expect(t, "stored batch", c.fetch("t", 0).RecordBatches, []byte(sent))
}

func TestLogAppendTimeIsStoredAndReturned(t *testing.T) {
	c := start(t)
	c.create("stamped", "message.timestamp.type", "LogAppendTime")
	before := time.Now().UnixMilli()
	got := c.produce("stamped", protocol.NewBatch(protocol.CodecNone, protocol.Record{Timestamp: 1}))
	stored := protocol.Batch(c.fetch("stamped", 0).RecordBatches)
	expect(t, "the broker's time", got.LogAppendTime >= before && stored.HasLogAppendTime(), true)
	expect(t, "stored time", stored.MaxTimestamp(), got.LogAppendTime)
}

func TestZstdNeedsVersionsThatKnowIt(t *testing.T) {
	c := start(t)
	c.create("z", "compression.type", "zstd")
	req := wiretest.Produce("z", protocol.NewBatch(protocol.CodecZstd, protocol.Record{Value: []byte("a")}))
	expectCode(t, "Produce v6", c.produceAll(6, req)[0].ErrorCode, kerr.UnsupportedCompressionType)
	expectCode(t, "Produce v7", c.produceAll(7, req)[0].ErrorCode, nil)
	expectCode(t, "Fetch v3", c.fetchAll(3, wiretest.Fetch("z", 0)).Topics[0].Partitions[0].ErrorCode, kerr.UnsupportedCompressionType)
	expect(t, "Fetch v10", wiretest.Values(c.fetchAll(10, wiretest.Fetch("z", 0)).Topics[0].Partitions[0].RecordBatches), []string{"a"})
}

func TestOldVersionsSpeakMessageSets(t *testing.T) {
	c := start(t)
	c.produce("t", wiretest.Batch("a"))
	const atMagic = 16
	for version, magic := range []byte{0, 0, 1, 1} {
		set := c.fetchAll(int16(version), wiretest.Fetch("t", int64(version))).Topics[0].Partitions[0].RecordBatches
		expect(t, "magic", set[atMagic], magic)
		expectCode(t, "producing it again", c.produceAll(int16(min(version, 2)), wiretest.Produce("t", set))[0].ErrorCode, nil)
	}
	expect(t, "values", wiretest.Values(c.fetch("t", 0).RecordBatches), []string{"a", "a", "a", "a", "a"})
}

func TestRetryOfTheLastFiveBatchesGetsItsFirstOffset(t *testing.T) {
	c := start(t)
	for sequence := range int32(6) {
		c.produce("t", wiretest.Idempotent(7, 0, sequence, "a"))
	}
	for sequence := int32(1); sequence < 6; sequence++ {
		expect(t, "offset of the retry", c.produce("t", wiretest.Idempotent(7, 0, sequence, "a")).BaseOffset, int64(sequence))
	}
	expectCode(t, "an older one", c.produce("t", wiretest.Idempotent(7, 0, 0, "a")).ErrorCode, kerr.OutOfOrderSequenceNumber)
	expect(t, "end", c.fetch("t", 0).HighWatermark, 6)
}

func TestSequencesAndEpochsFollowKafkasRules(t *testing.T) {
	c := start(t)
	c.produce("t", wiretest.Batch("a"))
	for _, step := range []struct {
		what     string
		epoch    int16
		sequence int32
		want     *kerr.Error
	}{
		{"an unknown producer starts anywhere", 1, math.MaxInt32, nil},
		{"the sequence wraps", 1, 0, nil},
		{"a gap", 1, 2, kerr.OutOfOrderSequenceNumber},
		{"a lower epoch", 0, 1, kerr.InvalidProducerEpoch},
		{"a higher epoch that carries on", 2, 1, kerr.OutOfOrderSequenceNumber},
		{"a higher epoch that starts over", 2, 0, nil},
	} {
		expectCode(t, step.what, c.produce("t", wiretest.Idempotent(7, step.epoch, step.sequence, "a")).ErrorCode, step.want)
	}
}
