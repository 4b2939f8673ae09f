package api

// DeleteTopics v0-6. v3 has a code for "deletion is off", and v6 can name topics by id.

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/protocol"
)

// doomedTopic is an entry of the request, in a form that can be compared.
type doomedTopic struct {
	command.DeleteTopic
	named bool
}

func (h *Handler) deleteTopics(c *call, req *kmsg.DeleteTopicsRequest) kmsg.Response {
	var asked []doomedTopic
	for _, name := range req.TopicNames {
		asked = append(asked, doomedTopic{command.DeleteTopic{Name: name}, true})
	}
	ids := map[protocol.ID]bool{}
	for _, t := range req.Topics {
		doomed := doomedTopic{command.DeleteTopic{ID: t.TopicID}, t.Topic != nil}
		if doomed.named {
			doomed.Name = *t.Topic
		} else {
			ids[t.TopicID] = true
		}
		asked = append(asked, doomed)
	}
	topics, twice := distinct(asked, itself), repeated(asked, itself)
	// A topic that is given by name and again by id gets one refusal, which has both.
	merged := map[doomedTopic]bool{}
	for i, t := range topics {
		if topic := c.image.Topic(t.Name); topic != nil && ids[topic.ID] {
			topics[i].ID, merged[doomedTopic{DeleteTopic: command.DeleteTopic{ID: topic.ID}}] = topic.ID, true
		}
	}
	topics = slices.DeleteFunc(topics, func(t doomedTopic) bool { return merged[t] })

	var cs commands
	for _, t := range topics {
		cs.add(command.Command{DeleteTopic: &t.DeleteTopic}, h.refuseDeletion(t, twice[t], req.Version))
	}
	resp := kmsg.NewPtrDeleteTopicsResponse()
	for i, result := range h.run(c, cs, req.TimeoutMillis, false) {
		t := kmsg.DeleteTopicsResponseTopic{TopicID: topics[i].ID, ErrorCode: result.Code, ErrorMessage: protocol.ErrorMessage(result.Err())}
		if result.Code == 0 {
			t.Topic, t.TopicID = &result.Topic, result.TopicID
		} else if topics[i].named {
			t.Topic = &topics[i].Name
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

func (h *Handler) refuseDeletion(t doomedTopic, twice bool, version int16) error {
	switch enabled := h.Metadata.Settings().DeleteTopics; {
	case !enabled && version < 3:
		return kerr.InvalidRequest
	case !enabled:
		return kerr.TopicDeletionDisabled
	case t.named == (t.ID != protocol.ID{}):
		return protocol.Errorf(kerr.InvalidRequest, "give a topic's name or its id, and not both")
	case twice:
		return protocol.Errorf(kerr.InvalidRequest, "the request names this topic twice")
	}
	return nil
}
