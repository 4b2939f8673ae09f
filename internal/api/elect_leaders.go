package api

// ElectLeaders v0-2. v1 adds unclean elections.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	preferredElection = 0
	uncleanElection   = 1
)

func (h *Handler) electLeaders(c *call, req *kmsg.ElectLeadersRequest) kmsg.Response {
	resp := kmsg.NewPtrElectLeadersResponse()
	var refusal error
	if req.ElectionType != preferredElection && req.ElectionType != uncleanElection {
		refusal, resp.ErrorCode = protocol.Errorf(kerr.InvalidRequest, "the election type %d is unknown", req.ElectionType), kerr.InvalidRequest.Code
	}
	asked := req.Topics
	if asked == nil && refusal == nil {
		for topic := range c.image.Topics() {
			asked = append(asked, kmsg.ElectLeadersRequestTopic{Topic: topic.Name, Partitions: allIndexes(topic)})
		}
	}
	var cs commands
	for _, t := range asked {
		for _, index := range t.Partitions {
			cs.add(command.Command{Elect: &command.Elect{Topic: t.Topic, Partition: index, Unclean: req.ElectionType == uncleanElection}}, refusal)
		}
	}
	results := h.run(c, cs, req.TimeoutMillis, false)
	for _, t := range asked {
		answer := kmsg.ElectLeadersResponseTopic{Topic: t.Topic}
		for i, index := range t.Partitions {
			// Whoever asks for all wants to hear only of those that needed it.
			if result := results[i]; req.Topics != nil || result.Code != kerr.ElectionNotNeeded.Code {
				answer.Partitions = append(answer.Partitions, kmsg.ElectLeadersResponseTopicPartition{
					Partition: index, ErrorCode: result.Code, ErrorMessage: protocol.ErrorMessage(result.Err()),
				})
			}
		}
		resp.Topics, results = append(resp.Topics, answer), results[len(t.Partitions):]
	}
	return resp
}
