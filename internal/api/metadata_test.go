package api_test

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/kieseltest"
)

func TestEmptyTopicListMeansAllOnlyInVersionZero(t *testing.T) {
	c := start(t)
	expect(t, "v0, empty", len(c.metadata(0, wiretest.Metadata()).Topics), 1)
	expect(t, "v1, empty", len(c.metadata(1, wiretest.Metadata()).Topics), 0)
	expect(t, "v1, null", len(c.metadata(1, &kmsg.MetadataRequest{}).Topics), 1)
}

func TestTopicsAreCreatedOnlyWhenMetadataAllowsIt(t *testing.T) {
	c := start(t)
	expectCode(t, "produce", c.produce("new", wiretest.Batch("a")).ErrorCode, kerr.UnknownTopicOrPartition)
	expectCode(t, "fetch", c.fetch("new", 0).ErrorCode, kerr.UnknownTopicOrPartition)
	expectCode(t, "without the flag", c.topic("new").ErrorCode, kerr.UnknownTopicOrPartition)

	allowed := wiretest.Metadata("new")
	allowed.AllowAutoTopicCreation = true
	expect(t, "leader, with the flag", c.metadata(4, allowed).Topics[0].Partitions[0].Leader, 1)
	expectCode(t, "the first produce", c.produce("new", wiretest.Batch("a")).ErrorCode, nil)
	expect(t, "leader, before the flag existed", c.metadata(3, wiretest.Metadata("old")).Topics[0].Partitions[0].Leader, 1)

	off := start(t, kieseltest.Set("auto.create.topics.enable", "false"))
	expectCode(t, "turned off", off.metadata(4, allowed).Topics[0].ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestIllegalTopicNamesAreToldApartFromMissingOnes(t *testing.T) {
	c := start(t)
	for _, name := range []string{"", ".", "..", "a b", "ü", strings.Repeat("x", 250)} {
		expectCode(t, name, c.metadata(1, wiretest.Metadata(name)).Topics[0].ErrorCode, kerr.InvalidTopicException)
	}
	expectCode(t, "the longest name", c.topic(strings.Repeat("x", 249)).ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestMetadataAndFindCoordinatorNameTheSameBroker(t *testing.T) {
	c := start(t)
	resp := c.metadata(13, wiretest.Metadata())
	broker := resp.Brokers[0]
	expect(t, "address", net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), c.addr)
	expect(t, "controller", resp.ControllerID, broker.NodeID)
	expect(t, "length of the cluster id", len(*resp.ClusterID), 22)

	find := &kmsg.FindCoordinatorRequest{CoordinatorKey: "g", CoordinatorKeys: []string{"g"}}
	want := []any{broker.NodeID, broker.Host, broker.Port}
	old := wiretest.Do[*kmsg.FindCoordinatorResponse](c.Conn, 0, find)
	expect(t, "v0", []any{old.NodeID, old.Host, old.Port}, want)
	batched := wiretest.Do[*kmsg.FindCoordinatorResponse](c.Conn, 4, find).Coordinators[0]
	expect(t, "v4", []any{batched.NodeID, batched.Host, batched.Port}, want)

	offsets := c.topic("__consumer_offsets")
	expect(t, "internal", offsets.IsInternal, true)
	expect(t, "partitions", len(offsets.Partitions), 50)
}

func TestRecreatedTopicHasANewIDAndNoRecords(t *testing.T) {
	c := start(t)
	first := c.topic("t").TopicID
	byID := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{TopicID: first}}}
	expect(t, "name", c.metadata(12, byID).Topics[0].Topic, new("t"))
	c.produce("t", wiretest.Batch("a"))

	wiretest.Do[*kmsg.DeleteTopicsResponse](c.Conn, 1, &kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}})
	c.create("t")
	expect(t, "same id", c.topic("t").TopicID == first, false)
	expect(t, "high watermark", c.fetch("t", 0).HighWatermark, 0)
	gone := c.metadata(12, byID).Topics[0]
	expectCode(t, "the old id", gone.ErrorCode, kerr.UnknownTopicID)
	expect(t, "its name", gone.Topic, nil)

	stale := wiretest.Produce("", wiretest.Batch("a"))
	stale.Topics[0].TopicID = first
	expectCode(t, "a produce to the old id", c.produceAll(13, stale)[0].ErrorCode, kerr.UnknownTopicID)
}

func TestDescribeTopicPartitionsPagesWithoutNulls(t *testing.T) {
	c := start(t, kieseltest.Topic("s", 3))
	req := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 2}
	var pages []string
	for {
		resp := wiretest.Do[*kmsg.DescribeTopicPartitionsResponse](c.Conn, 0, req)
		page := ""
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				page += *topic.Topic + strconv.Itoa(int(p.Partition))
				expect(t, "eligible leaders", [][]int32{p.EligibleLeaderReplicas, p.LastKnownELR}, [][]int32{{}, {}})
			}
		}
		if pages = append(pages, page); resp.NextCursor == nil {
			break
		}
		req.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: resp.NextCursor.Topic, Partition: resp.NextCursor.Partition}
	}
	expect(t, "pages", pages, []string{"s0s1", "s2t0", "t1"})
}
