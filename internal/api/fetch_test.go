package api_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/kieseltest"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestFetchNeverSendsNullRecordsOrAReadReplica(t *testing.T) {
	c := start(t)
	for _, p := range []kmsg.FetchResponseTopicPartition{c.fetch("t", 0), c.fetch("t", 9), c.fetch("missing", 0)} {
		expect(t, "records", p.RecordBatches, []byte{})
		expect(t, "preferred replica", p.PreferredReadReplica, -1)
	}
}

func TestOnlyTheFirstBatchMayExceedTheLimits(t *testing.T) {
	c, large := start(t), strings.Repeat("x", 5000)
	for range 2 {
		c.produceAll(9, wiretest.Produce("t", wiretest.Batch(large), wiretest.Batch(large)))
	}
	for name, limit := range map[string]func(*kmsg.FetchRequest){
		"request": func(r *kmsg.FetchRequest) { r.MaxBytes = 10 },
		"partitions": func(r *kmsg.FetchRequest) {
			r.Topics[0].Partitions[0].PartitionMaxBytes, r.Topics[0].Partitions[1].PartitionMaxBytes = 10, 10
		},
	} {
		req := wiretest.Fetch("t", 0, 0)
		limit(req)
		got := c.fetchAll(12, req).Topics[0].Partitions
		expect(t, "first, with a limit on the "+name, wiretest.Values(got[0].RecordBatches), []string{large})
		expect(t, "second, with a limit on the "+name, got[1].RecordBatches, []byte{})
	}
}

func TestFetchInsideABatchReturnsAllOfIt(t *testing.T) {
	c := start(t)
	c.produce("t", wiretest.Batch("a"))
	c.produce("t", wiretest.Batch("b", "c", "d"))
	expect(t, "values", wiretest.Values(c.fetch("t", 2).RecordBatches), []string{"b", "c", "d"})
}

func TestFetchRangeIncludesTheEnd(t *testing.T) {
	c := start(t)
	c.produce("t", wiretest.Batch("a", "b", "c"))
	expect(t, "new start", c.deleteRecords("t", 1).LowWatermark, 1)
	for offset, want := range []*kerr.Error{kerr.OffsetOutOfRange, nil, nil, nil, kerr.OffsetOutOfRange} {
		expectCode(t, "fetch", c.fetch("t", int64(offset)).ErrorCode, want)
	}
	end := c.fetch("t", 3)
	expect(t, "offsets", []int64{end.LogStartOffset, end.LastStableOffset, end.HighWatermark}, []int64{1, 3, 3})
}

func TestLongPollEndsWhenEnoughHasArrived(t *testing.T) {
	c := start(t)
	req := wiretest.Fetch("t", 0)
	req.MaxWaitMillis, req.MinBytes = 1<<30, int32(len(wiretest.Batch("a"))+1)
	c.Send(12, req)
	behind := wiretest.ListOffsets("t", -1)
	c.Send(1, behind)

	producer := dial(t, c.addr)
	producer.produce("t", wiretest.Batch("a"))
	producer.produce("t", wiretest.Batch("b"))
	got := wiretest.Receive[*kmsg.FetchResponse](c.Conn, req).Topics[0].Partitions[0]
	expect(t, "values", wiretest.Values(got.RecordBatches), []string{"a", "b"})
	expect(t, "the request that it held back", wiretest.Receive[*kmsg.ListOffsetsResponse](c.Conn, behind).Topics[0].Partitions[0].Offset, 2)
}

func TestLongPollEndsAtAnErrorOrItsTime(t *testing.T) {
	c := start(t)
	req := wiretest.Fetch("t", 0, 9)
	req.MaxWaitMillis = 1 << 30
	expectCode(t, "error", c.fetchAll(12, req).Topics[0].Partitions[1].ErrorCode, kerr.OffsetOutOfRange)
	req.Topics = nil
	expect(t, "topics of an empty request", len(c.fetchAll(12, req).Topics), 0)
	req = wiretest.Fetch("t", 0)
	req.MaxWaitMillis = 1
	expect(t, "records", c.fetchAll(12, req).Topics[0].Partitions[0].RecordBatches, []byte{})
}

func TestFetchSessionRepliesOnlyWithNews(t *testing.T) {
	c := start(t)
	open := wiretest.Fetch("t", 0, 0)
	open.SessionEpoch = 0
	full := c.fetchAll(12, open)
	expect(t, "partitions of the full reply", len(full.Topics[0].Partitions), 2)
	next := func(id, epoch int32, forget ...int32) *kmsg.FetchResponse {
		req := kmsg.NewPtrFetchRequest()
		req.SessionID, req.SessionEpoch = id, epoch
		req.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: "t", Partitions: forget}}
		return c.fetchAll(12, req)
	}
	expect(t, "topics when nothing happened", len(next(full.SessionID, 1).Topics), 0)
	c.produce("t", wiretest.Batch("a"))
	news := next(full.SessionID, 2).Topics[0].Partitions
	expect(t, "partitions with news", len(news), 1)
	expect(t, "values", wiretest.Values(news[0].RecordBatches), []string{"a"})
	expect(t, "topics once it is forgotten", len(next(full.SessionID, 3, 0).Topics), 0)

	expectCode(t, "wrong epoch", next(full.SessionID, 9).ErrorCode, kerr.InvalidFetchSessionEpoch)
	expectCode(t, "wrong id", next(full.SessionID+1, 4).ErrorCode, kerr.FetchSessionIDNotFound)
}

func TestFetchSessionTakesTurnsAmongBusyPartitions(t *testing.T) {
	c := start(t)
	c.produceAll(9, wiretest.Produce("t", wiretest.Batch("zero"), wiretest.Batch("one")))
	req := wiretest.Fetch("t", 0, 0)
	req.SessionEpoch, req.MaxBytes = 0, 1
	req.SessionID = c.fetchAll(12, req).SessionID
	req.SessionEpoch, req.Topics = 1, nil
	expect(t, "values", wiretest.Values(c.fetchAll(12, req).Topics[0].Partitions[0].RecordBatches), []string{"one"})
}

func TestFetchGoesOnWithoutASessionWhenSlotsRunOut(t *testing.T) {
	c := start(t, kieseltest.Set("max.incremental.fetch.session.cache.slots", "1"))
	req := wiretest.Fetch("t", 0)
	req.SessionEpoch = 0
	expect(t, "the first client has one", c.fetchAll(12, req).SessionID != 0, true)
	expect(t, "the second client's id", dial(t, c.addr).fetchAll(12, req).SessionID, 0)
}

func TestListOffsetsLooksInsideBatchesWhoseTimesFall(t *testing.T) {
	c := start(t)
	c.produce("t", protocol.NewBatch(protocol.CodecSnappy, protocol.Record{Timestamp: 100}, protocol.Record{Timestamp: 900}))
	c.produce("t", protocol.NewBatch(protocol.CodecNone, protocol.Record{Timestamp: 500}))
	for target, want := range map[int64][]int64{
		0: {0, 100, 0}, 500: {1, 900, 0}, 901: {-1, -1, -1}, -1: {3, -1, 0}, -2: {0, -1, 0}, -3: {1, 900, 0},
	} {
		got := c.listOffset(7, "t", target)
		expect(t, "offset, time and epoch", []int64{got.Offset, got.Timestamp, int64(got.LeaderEpoch)}, want)
	}
	expect(t, "v0", c.listOffset(0, "t", -1).OldStyleOffsets, []int64{3})
}

func TestEmptyPartitionStartsAndEndsAtOneOffset(t *testing.T) {
	c := start(t)
	c.produce("t", wiretest.Batch("a", "b"))
	c.deleteRecords("t", -1)
	expect(t, "offsets", []int64{c.listOffset(1, "t", -2).Offset, c.listOffset(1, "t", -1).Offset}, []int64{2, 2})
}

func TestListOffsetsRefusesWhatItsVersionLacks(t *testing.T) {
	c := start(t)
	for timestamp, since := range map[int64]int16{-3: 7, -4: 8, -5: 9} {
		expectCode(t, "too old", c.listOffset(since-1, "t", timestamp).ErrorCode, kerr.UnsupportedVersion)
		expectCode(t, "new enough", c.listOffset(since, "t", timestamp).ErrorCode, nil)
	}
	req := wiretest.ListOffsets("t", -1)
	req.Topics = append(req.Topics, req.Topics[0])
	expectCode(t, "twice", wiretest.Do[*kmsg.ListOffsetsResponse](c.Conn, 1, req).Topics[0].Partitions[0].ErrorCode, kerr.InvalidRequest)
}

func TestMessageSetsKeepToTheLimitOnceInflated(t *testing.T) {
	c := start(t)
	small := func() []byte {
		return protocol.NewBatch(protocol.CodecGzip, protocol.Record{Value: make([]byte, 100_000)})
	}
	c.produceAll(9, wiretest.Produce("t", small(), small()))
	req := wiretest.Fetch("t", 0, 0)
	req.MaxBytes = 10_000
	got := c.fetchAll(3, req).Topics[0].Partitions
	expect(t, "the first has its record", len(got[0].RecordBatches) > 100_000, true)
	expect(t, "bytes of the second", len(got[1].RecordBatches), 0)
}
