package api_test

import (
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

func TestDescribeLogDirsTakesNullForAllPartitionsAndEmptyForNone(t *testing.T) {
	c, batch := start(t), wiretest.Batch("a")
	c.produce("t", batch)
	type (
		asked = []kmsg.DescribeLogDirsRequestTopic
		sizes = []kmsg.DescribeLogDirsResponseDirTopicPartition
	)
	describe := func(topics asked) kmsg.DescribeLogDirsResponseDir {
		return wiretest.Do[*kmsg.DescribeLogDirsResponse](c.Conn, 4, &kmsg.DescribeLogDirsRequest{Topics: topics}).Dirs[0]
	}
	all := describe(nil)
	expect(t, "an absolute path", filepath.IsAbs(all.Dir), true)
	expect(t, "all", all.Topics[0].Partitions, sizes{{Size: int64(len(batch))}, {Partition: 1}})
	expect(t, "none", len(describe(asked{}).Topics), 0)
	some := describe(asked{{Topic: "t", Partitions: []int32{1, 1, 7}}, {Topic: "unknown", Partitions: []int32{0}}})
	expect(t, "some", some.Topics, []kmsg.DescribeLogDirsResponseDirTopic{{Topic: "t", Partitions: sizes{{Partition: 1}}}})
}

func TestDescribeProducersGivesTheLastSequence(t *testing.T) {
	c, batch := start(t), wiretest.Idempotent(7, 2, 0, "a", "b")
	c.produce("t", batch)
	topics := wiretest.Do[*kmsg.DescribeProducersResponse](c.Conn, 0, &kmsg.DescribeProducersRequest{
		Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "t", Partitions: []int32{0, 2}}, {Topic: "a b", Partitions: []int32{0}}},
	}).Topics
	expect(t, "producers", topics[0].Partitions[0].ActiveProducers, []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{{
		ProducerID: 7, ProducerEpoch: 2, LastSequence: 1, LastTimestamp: batch.MaxTimestamp(), CoordinatorEpoch: -1, CurrentTxnStartOffset: -1,
	}})
	expectCode(t, "a missing partition", topics[0].Partitions[1].ErrorCode, kerr.UnknownTopicOrPartition)
	expectCode(t, "a bad name", topics[1].Partitions[0].ErrorCode, kerr.InvalidTopicException)
}

func TestListConfigResourcesFiltersByType(t *testing.T) {
	c := start(t)
	type resources = []kmsg.ListConfigResourcesResponseConfigResource
	list := func(version int16, kinds ...int8) *kmsg.ListConfigResourcesResponse {
		return wiretest.Do[*kmsg.ListConfigResourcesResponse](c.Conn, version, &kmsg.ListConfigResourcesRequest{ResourceTypes: kinds})
	}
	expect(t, "v0", len(list(0).ConfigResources), 0)
	expect(t, "topics", list(1, 2, 2).ConfigResources, resources{{Name: "t", Type: 2}})
	expect(t, "brokers", list(1, 4).ConfigResources, resources{{Name: "1", Type: 4}})
	expectCode(t, "an unknown type", list(1, 2, 3).ErrorCode, kerr.UnsupportedVersion)
}
