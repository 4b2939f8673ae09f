package api_test

import (
	"context"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/server"
)

// runs returns a function that ends the last run of a broker, and starts the next on the same disk.
func runs(t *testing.T, fs vfs.FS, end func(*server.Server)) (restart func() client) {
	var broker *server.Server
	t.Cleanup(func() { broker.Kill() })
	return func() client {
		if broker != nil {
			end(broker)
		}
		var err error
		broker, err = server.Start(context.Background(), server.Config{
			Listen: "127.0.0.1:0", Topics: []server.Topic{{Name: "t"}}, Host: host.Host{FS: fs},
		})
		if err != nil {
			t.Fatal(err)
		}
		return dial(t, broker.Addr())
	}
}

func TestIdentitiesAndRetriesOutlastAKill(t *testing.T) {
	restart := runs(t, vfs.NewMem(), (*server.Server).Kill)
	producerID := func(c client) int64 {
		return wiretest.Do[*kmsg.InitProducerIDResponse](c.Conn, 4, kmsg.NewPtrInitProducerIDRequest()).ProducerID
	}
	c := restart()
	topicID, id := c.topic("t").TopicID, producerID(c)
	c.produce("t", wiretest.Batch("a"))
	c.produce("t", wiretest.Idempotent(id, 0, 0, "b"))

	c = restart()
	expect(t, "topic id", c.topic("t").TopicID, topicID)
	expect(t, "the next producer id is new", producerID(c) > id, true)
	expect(t, "offset of the retry", c.produce("t", wiretest.Idempotent(id, 0, 0, "b")).BaseOffset, 1)
	expect(t, "values", wiretest.Values(c.fetch("t", 0).RecordBatches), []string{"a", "b"})
}

func TestLeaderEpochRisesWithARestartAndIsTheSameEverywhere(t *testing.T) {
	restart := runs(t, vfs.NewMem(), func(s *server.Server) { s.Close() })
	restart().produce("t", wiretest.Batch("a", "b"))
	c := restart()
	c.produce("t", wiretest.Batch("c"))
	epoch := c.topic("t").Partitions[0].LeaderEpoch
	expect(t, "the epoch has risen", epoch > 0, true)
	expect(t, "epoch in ListOffsets", c.listOffset(4, "t", -1).LeaderEpoch, epoch)
	expect(t, "epoch of the batch", wiretest.Batches(c.fetch("t", 2).RecordBatches)[0].LeaderEpoch(), epoch)

	for seen, want := range map[int32]*kerr.Error{-1: nil, epoch - 1: kerr.FencedLeaderEpoch, epoch: nil, epoch + 1: kerr.UnknownLeaderEpoch} {
		req := wiretest.Fetch("t", 0)
		req.Topics[0].Partitions[0].CurrentLeaderEpoch = seen
		expectCode(t, "fetch", c.fetchAll(12, req).Topics[0].Partitions[0].ErrorCode, want)
	}
	for asked, want := range map[int32][]int64{epoch - 1: {0, 2}, epoch: {int64(epoch), 3}, epoch + 1: {-1, -1}} {
		req := &kmsg.OffsetForLeaderEpochRequest{Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
			Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1, LeaderEpoch: asked}},
		}}}
		got := wiretest.Do[*kmsg.OffsetForLeaderEpochResponse](c.Conn, 4, req).Topics[0].Partitions[0]
		expect(t, "epoch and its end", []int64{int64(got.LeaderEpoch), got.EndOffset}, want)
	}
}

func TestFullDiskRefusesProducersUntilThereIsRoom(t *testing.T) {
	fs := vfs.NewMem()
	setFree := func(bytes uint64) { fs.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: bytes}) }
	setFree(1 << 29)
	c := runs(t, fs, nil)()
	c.produce("t", wiretest.Batch("a"))

	setFree(1 << 10)
	expectCode(t, "full", c.produce("t", wiretest.Batch("b")).ErrorCode, kerr.KafkaStorageError)
	expectCode(t, "full, to an old client", c.produceAll(3, wiretest.Produce("t", wiretest.Batch("b")))[0].ErrorCode, kerr.NotLeaderForPartition)

	setFree(1 << 29)
	c.produce("t", wiretest.Batch("c"))
	expect(t, "values", wiretest.Values(c.fetch("t", 0).RecordBatches), []string{"a", "c"})
}
