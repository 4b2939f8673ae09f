package api

// CreateTopics v0-7. v1 can validate only, v4 allows -1 for the defaults,
// v5 returns what the topic came to be, and v7 its id.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Kafka's tools take a topic of this name for the metadata log.
const metadataTopic = "__cluster_metadata"

func (h *Handler) createTopics(c *call, req *kmsg.CreateTopicsRequest) kmsg.Response {
	name := func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic }
	topics, twice := distinct(req.Topics, name), repeated(req.Topics, name)
	var cs commands
	for _, t := range topics {
		var refusal error
		if twice[t.Topic] {
			refusal = protocol.Errorf(kerr.InvalidRequest, "the request names this topic twice")
		} else if t.Topic == metadataTopic {
			refusal = protocol.Errorf(kerr.InvalidRequest, "the name %s is reserved", metadataTopic)
		}
		cs.add(command.Command{CreateTopic: newTopic(t)}, refusal)
	}
	resp := kmsg.NewPtrCreateTopicsResponse()
	for i, result := range h.run(c, cs, req.TimeoutMillis, req.ValidateOnly) {
		t := kmsg.NewCreateTopicsResponseTopic()
		t.Topic, t.ErrorCode, t.ErrorMessage = topics[i].Topic, result.Code, protocol.ErrorMessage(result.Err())
		t.Configs = orEmpty(t.Configs)
		if result.Code == 0 {
			t.TopicID, t.NumPartitions, t.ReplicationFactor = result.TopicID, result.Partitions, result.Replicas
			t.Configs = h.createdConfigs(c, topics[i])
		}
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

func newTopic(t kmsg.CreateTopicsRequestTopic) *command.CreateTopic {
	topic := &command.CreateTopic{
		Name: t.Topic, Partitions: t.NumPartitions, Replicas: t.ReplicationFactor, Config: map[string]*string{},
	}
	for _, a := range t.ReplicaAssignment {
		topic.Assignment = append(topic.Assignment, command.Assignment{Partition: a.Partition, Replicas: a.Replicas})
	}
	for _, setting := range t.Configs {
		topic.Config[setting.Name] = setting.Value
	}
	return topic
}

func (h *Handler) createdConfigs(c *call, t kmsg.CreateTopicsRequestTopic) []kmsg.CreateTopicsResponseTopicConfig {
	overrides := map[string]string{}
	for _, setting := range t.Configs {
		if setting.Value != nil {
			overrides[setting.Name] = *setting.Value
		}
	}
	var configs []kmsg.CreateTopicsResponseTopicConfig
	for _, entry := range h.Metadata.View(c.image).DescribeTopic(overrides) {
		if given, ok := overrides[entry.Name]; ok {
			entry.Value = &given // Kafka echoes it as it was spelt.
		}
		configs = append(configs, kmsg.CreateTopicsResponseTopicConfig{Name: entry.Name, Value: entry.Value, Source: int8(entry.Source)})
	}
	return configs
}
