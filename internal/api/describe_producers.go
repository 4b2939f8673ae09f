package api

// DescribeProducers v0. Any replica answers it, not only the leader.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) describeProducers(c *call, req *kmsg.DescribeProducersRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeProducersResponse()
	for _, t := range distinct(req.Topics, func(t kmsg.DescribeProducersRequestTopic) string { return t.Topic }) {
		answer := kmsg.DescribeProducersResponseTopic{Topic: t.Topic}
		for _, index := range distinct(t.Partitions, itself) {
			producers, err := h.producersOf(c, t.Topic, index)
			partition := kmsg.DescribeProducersResponseTopicPartition{
				Partition: index, ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err),
			}
			for _, p := range producers {
				partition.ActiveProducers = append(partition.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
					ProducerID: p.ID, ProducerEpoch: int32(p.Epoch), LastSequence: p.LastSequence, LastTimestamp: p.LastTimestamp,
					CoordinatorEpoch: p.CoordinatorEpoch, CurrentTxnStartOffset: p.TransactionStart,
				})
			}
			answer.Partitions = append(answer.Partitions, partition)
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (h *Handler) producersOf(c *call, name string, index int32) ([]log.Producer, error) {
	topic := c.image.Topic(name)
	switch {
	case topic == nil:
		return nil, missingTopic(name)
	case topic.Partition(index) == nil:
		return nil, kerr.UnknownTopicOrPartition
	}
	term, err := h.Replicas.Replica(topic.PartitionID(index))
	if err != nil {
		return nil, err
	}
	return term.Producers()
}
