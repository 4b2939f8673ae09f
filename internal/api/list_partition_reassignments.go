package api

// ListPartitionReassignments v0.

import "github.com/twmb/franz-go/pkg/kmsg"

func (h *Handler) listPartitionReassignments(c *call, req *kmsg.ListPartitionReassignmentsRequest) kmsg.Response {
	asked := req.Topics
	if asked == nil {
		for topic := range c.image.Topics() {
			asked = append(asked, kmsg.ListPartitionReassignmentsRequestTopic{Topic: topic.Name, Partitions: allIndexes(topic)})
		}
	}
	resp := kmsg.NewPtrListPartitionReassignmentsResponse()
	for _, t := range asked {
		answer, topic := kmsg.ListPartitionReassignmentsResponseTopic{Topic: t.Topic}, c.image.Topic(t.Topic)
		for _, index := range t.Partitions {
			if p := topic.Partition(index); p != nil && p.IsMoving() {
				answer.Partitions = append(answer.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
					Partition: index, Replicas: p.Replicas, AddingReplicas: p.Adding, RemovingReplicas: p.Removing,
				})
			}
		}
		if len(answer.Partitions) > 0 {
			resp.Topics = append(resp.Topics, answer)
		}
	}
	return resp
}
