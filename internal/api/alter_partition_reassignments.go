package api

// AlterPartitionReassignments v0-1. v1 can forbid a change in the number of replicas.

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) alterPartitionReassignments(c *call, req *kmsg.AlterPartitionAssignmentsRequest) kmsg.Response {
	var cs commands
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			cs.add(command.Command{Reassign: &command.Reassign{
				Topic: t.Topic, Partition: p.Partition, Replicas: p.Replicas, KeepCount: !req.AllowReplicationFactorChange,
			}}, nil)
		}
	}
	results := h.run(c, cs, req.TimeoutMillis, false)
	resp := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
	if len(req.Topics) == 0 {
		resp.ErrorMessage = new("") // As in Kafka, whose other replies have null.
	}
	for _, t := range req.Topics {
		answer := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: t.Topic}
		for i, p := range t.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.AlterPartitionAssignmentsResponseTopicPartition{
				Partition: p.Partition, ErrorCode: results[i].Code, ErrorMessage: protocol.ErrorMessage(results[i].Err()),
			})
		}
		resp.Topics, results = append(resp.Topics, answer), results[len(t.Partitions):]
	}
	return resp
}
