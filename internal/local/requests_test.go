package local_test

import (
	"fmt"
	"strings"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	topic = "t" // most scripts need only its partition 0

	acksNone, acksLeader, acksAll = 0, 1, -1

	timeoutMillis = 1000
)

func (c *cluster) dial(id int32) *wiretest.Conn {
	c.t.Helper()
	conn, err := c.network.Machine("client").Dial(c.t.Context(), address(id))
	check(c.t, err)
	return wiretest.Over(c.t, conn)
}

func ask[Response kmsg.Response](c *cluster, id int32, version int16, request kmsg.Request) Response {
	c.t.Helper()
	conn := c.dial(id)
	defer conn.Close()
	return wiretest.Do[Response](conn, version, request)
}

func on(replicas ...int32) []int32 { return replicas }

// create makes the topic with one partition. The configs are names and values in turn.
func (c *cluster) create(replicas []int32, configs ...string) {
	c.t.Helper()
	req := wiretest.CreateTopic(topic, -1, configs...)
	req.Topics[0].ReplicaAssignment = []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}}
	check(c.t, c.createVia(replicas[0], req))
	synctest.Wait()
}

func (c *cluster) createVia(id int32, req *kmsg.CreateTopicsRequest) error {
	c.t.Helper()
	req.TimeoutMillis = 5 * timeoutMillis
	return kerr.ErrorForCode(ask[*kmsg.CreateTopicsResponse](c, id, 7, req).Topics[0].ErrorCode)
}

func produceRequest(acks int16, batch protocol.Batch) *kmsg.ProduceRequest {
	req := wiretest.Produce(topic, batch)
	req.Acks, req.TimeoutMillis = acks, timeoutMillis
	return req
}

func (c *cluster) produceBatch(id int32, acks int16, batch protocol.Batch) (offset int64, err error) {
	c.t.Helper()
	p := ask[*kmsg.ProduceResponse](c, id, 10, produceRequest(acks, batch)).Topics[0].Partitions[0]
	if p.ErrorCode != 0 {
		expect(c.t, "offset of a failed produce", p.BaseOffset, -1)
	}
	return p.BaseOffset, kerr.ErrorForCode(p.ErrorCode)
}

func (c *cluster) produce(id int32, acks int16, value string) error {
	c.t.Helper()
	_, err := c.produceBatch(id, acks, wiretest.Batch(value))
	return err
}

// write has the leader commit each value.
func (c *cluster) write(values ...string) {
	c.t.Helper()
	for _, value := range values {
		check(c.t, c.produce(c.leader(), acksAll, value))
	}
}

func (c *cluster) fetch(id int32, rack string) kmsg.FetchResponseTopicPartition {
	c.t.Helper()
	req := wiretest.Fetch(topic, 0)
	req.Rack = rack
	return ask[*kmsg.FetchResponse](c, id, 12, req).Topics[0].Partitions[0]
}

// consume returns the values that a broker shows to a consumer.
func (c *cluster) consume(id int32) string {
	c.t.Helper()
	p := c.fetch(id, "")
	check(c.t, kerr.ErrorForCode(p.ErrorCode))
	return strings.Join(wiretest.Values(p.RecordBatches), " ")
}

func (c *cluster) listOffset(id int32, version int16, timestamp int64) (int64, error) {
	c.t.Helper()
	p := ask[*kmsg.ListOffsetsResponse](c, id, version, wiretest.ListOffsets(topic, timestamp)).Topics[0].Partitions[0]
	return p.Offset, kerr.ErrorForCode(p.ErrorCode)
}

func (c *cluster) describeQuorum(via int32) kmsg.DescribeQuorumResponseTopicPartition {
	c.t.Helper()
	resp := ask[*kmsg.DescribeQuorumResponse](c, via, 2, &kmsg.DescribeQuorumRequest{
		Topics: []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}},
	})
	check(c.t, kerr.ErrorForCode(resp.ErrorCode))
	return resp.Topics[0].Partitions[0]
}

func (c *cluster) controller(via int32) int32 {
	c.t.Helper()
	return c.describeQuorum(via).LeaderID
}

func (c *cluster) expectQuorum(via int32, want string) {
	c.t.Helper()
	ids := func(members []kmsg.DescribeQuorumResponseTopicPartitionReplicaState) (ids []int32) {
		for _, member := range members {
			ids = append(ids, member.ReplicaID)
		}
		return ids
	}
	quorum := c.describeQuorum(via)
	expect(c.t, "quorum", fmt.Sprintf("voters %v observers %v", ids(quorum.CurrentVoters), ids(quorum.Observers)), want)
}

// brokersShownBy returns the brokers that a client learns of by bootstrapping from one.
func (c *cluster) brokersShownBy(id int32) (ids []int32) {
	c.t.Helper()
	for _, broker := range ask[*kmsg.MetadataResponse](c, id, 12, wiretest.Metadata()).Brokers {
		expect(c.t, "address", fmt.Sprintf("%s:%d", broker.Host, broker.Port), address(broker.NodeID))
		ids = append(ids, broker.NodeID)
	}
	return ids
}

func (c *cluster) deleteTopic(via int32) error {
	c.t.Helper()
	req := &kmsg.DeleteTopicsRequest{TopicNames: []string{topic}}
	return kerr.ErrorForCode(ask[*kmsg.DeleteTopicsResponse](c, via, 5, req).Topics[0].ErrorCode)
}
