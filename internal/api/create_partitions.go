package api

// CreatePartitions v0-3, which differ only in their encoding and throttling.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) createPartitions(c *call, req *kmsg.CreatePartitionsRequest) kmsg.Response {
	name := func(t kmsg.CreatePartitionsRequestTopic) string { return t.Topic }
	topics, twice := distinct(req.Topics, name), repeated(req.Topics, name)
	var cs commands
	for _, t := range topics {
		grow := &command.GrowTopic{Name: t.Topic, Partitions: t.Count}
		if t.Assignment != nil {
			grow.Assignment = make([][]int32, len(t.Assignment))
			for i, a := range t.Assignment {
				grow.Assignment[i] = a.Replicas
			}
		}
		var refusal error
		if twice[t.Topic] {
			refusal = protocol.Errorf(kerr.InvalidRequest, "the request names this topic twice")
		}
		cs.add(command.Command{GrowTopic: grow}, refusal)
	}
	resp := kmsg.NewPtrCreatePartitionsResponse()
	for i, result := range h.run(c, cs, req.TimeoutMillis, req.ValidateOnly) {
		resp.Topics = append(resp.Topics, kmsg.CreatePartitionsResponseTopic{
			Topic: topics[i].Topic, ErrorCode: result.Code, ErrorMessage: protocol.ErrorMessage(result.Err()),
		})
	}
	return resp
}
