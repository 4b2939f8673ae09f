package api_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/kieseltest"
)

func TestCreateTopicsReturnsTheDefaultsThatItUsed(t *testing.T) {
	c := start(t, kieseltest.Set("num.partitions", "4"))
	req := wiretest.CreateTopic("new", -1)
	req.ValidateOnly = true
	expectCode(t, "validating", c.tryCreate(req).ErrorCode, nil)
	expectCode(t, "the topic after that", c.topic("new").ErrorCode, kerr.UnknownTopicOrPartition)

	req.ValidateOnly = false
	got := c.tryCreate(req)
	expect(t, "numbers", []int32{got.NumPartitions, int32(got.ReplicationFactor)}, []int32{4, 1})
	expect(t, "id", got.TopicID, c.topic("new").TopicID)
	expect(t, "first config", got.Configs[0], kmsg.CreateTopicsResponseTopicConfig{Name: "cleanup.policy", Value: new("delete"), Source: 5})

	req.ValidateOnly = true
	expectCode(t, "validating again", c.tryCreate(req).ErrorCode, kerr.TopicAlreadyExists)
}

func TestCreateTopicsRefusesWhatKafkaRefuses(t *testing.T) {
	c := start(t)
	replicated, null := wiretest.CreateTopic("new", 1), wiretest.CreateTopic("new", 1, "retention.ms", "")
	replicated.Topics[0].ReplicationFactor, null.Topics[0].Configs[0].Value = 2, nil
	expectCode(t, "more replicas than brokers", c.tryCreate(replicated).ErrorCode, kerr.InvalidReplicationFactor)
	expectCode(t, "null value", c.tryCreate(null).ErrorCode, kerr.InvalidConfig)
	expectCode(t, "unknown config", c.tryCreate(wiretest.CreateTopic("new", 1, "retention", "1")).ErrorCode, kerr.InvalidConfig)
}

func TestErrorThatQuotesLongInputStillParses(t *testing.T) {
	req := wiretest.CreateTopic("new", 1, strings.Repeat("x", 32767), "1")
	expectCode(t, "error", wiretest.Do[*kmsg.CreateTopicsResponse](start(t).Conn, 1, req).Topics[0].ErrorCode, kerr.InvalidConfig)
}

func TestDescribeConfigsGivesEachValueItsSource(t *testing.T) {
	c := start(t, kieseltest.Set("log.retention.hours", "1"), kieseltest.Set("ssl.key.password", "secret"))
	// What Kafka Streams sets on its internal topics.
	c.create("changelog", "cleanup.policy", "compact,delete", "segment.bytes", "52428800",
		"message.timestamp.type", "CreateTime", "min.compaction.lag.ms", "0")
	describe := func(kind kmsg.ConfigResourceType, name string) map[string]string {
		req := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name}}}
		described := map[string]string{}
		for _, entry := range wiretest.Do[*kmsg.DescribeConfigsResponse](c.Conn, 4, req).Resources[0].Configs {
			if described[entry.Name] = entry.Source.String(); entry.Value != nil {
				described[entry.Name] += " " + *entry.Value
			}
		}
		return described
	}
	topic := describe(kmsg.ConfigResourceTypeTopic, "changelog")
	expect(t, "override", topic["cleanup.policy"], "DYNAMIC_TOPIC_CONFIG compact,delete")
	expect(t, "inherited in another unit", topic["retention.ms"], "DEFAULT_CONFIG 3600000")
	expect(t, "default", topic["retention.bytes"], "DEFAULT_CONFIG -1")
	expect(t, "secret", describe(kmsg.ConfigResourceTypeBroker, "1")["ssl.key.password"], "STATIC_BROKER_CONFIG")
	expect(t, "cluster defaults", describe(kmsg.ConfigResourceTypeBroker, ""),
		map[string]string{"min.insync.replicas": "DYNAMIC_DEFAULT_BROKER_CONFIG 1"})
}

func TestDeleteRecordsKeepsToTheLogAndThePolicy(t *testing.T) {
	c := start(t)
	c.produce("t", wiretest.Batch("a"))
	expectCode(t, "past the end", c.deleteRecords("t", 2).ErrorCode, kerr.OffsetOutOfRange)
	expect(t, "-1", c.deleteRecords("t", -1).LowWatermark, 1)
	expect(t, "going back", c.deleteRecords("t", 0).LowWatermark, 1)
	c.create("compacted", "cleanup.policy", "compact")
	expectCode(t, "compacted", c.deleteRecords("compacted", 0).ErrorCode, kerr.PolicyViolation)
}

func TestCreatePartitionsOnlyAdds(t *testing.T) {
	c := start(t)
	grow := func(count int32) int16 {
		req := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: count}}}
		return wiretest.Do[*kmsg.CreatePartitionsResponse](c.Conn, 3, req).Topics[0].ErrorCode
	}
	expectCode(t, "as many", grow(2), kerr.InvalidPartitions)
	expectCode(t, "more", grow(3), nil)
	expectCode(t, "the new one", c.produceAll(9, wiretest.Produce("t", nil, nil, wiretest.Batch("a")))[2].ErrorCode, nil)
}

func TestOffsetsTopicCannotGrow(t *testing.T) {
	c := start(t)
	c.metadata(1, wiretest.Metadata("__consumer_offsets"))
	req := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "__consumer_offsets", Count: 60}}}
	expectCode(t, "error", wiretest.Do[*kmsg.CreatePartitionsResponse](c.Conn, 3, req).Topics[0].ErrorCode, kerr.InvalidTopicException)
}

func TestRepeatingAnItemDoesNotMultiplyTheReply(t *testing.T) {
	c := start(t)
	broker := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}
	configs := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{broker, broker}}
	expect(t, "resources", len(wiretest.Do[*kmsg.DescribeConfigsResponse](c.Conn, 4, configs).Resources), 1)
	groups := &kmsg.DescribeGroupsRequest{Groups: []string{"g", "g"}}
	expect(t, "groups", len(wiretest.Do[*kmsg.DescribeGroupsResponse](c.Conn, 5, groups).Groups), 1)
	offsets := &kmsg.OffsetFetchRequest{Groups: []kmsg.OffsetFetchRequestGroup{{Group: "g"}, {Group: "g"}}}
	expect(t, "offsets", len(wiretest.Do[*kmsg.OffsetFetchResponse](c.Conn, 8, offsets).Groups), 1)
}
