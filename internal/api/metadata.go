package api

// Metadata v0-13. v1 tells "all topics" (null) from "none" (empty), v4 lets the
// client forbid auto-creation, v7 adds leader epochs, and v12 looks topics up by id.

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) metadata(c *call, req *kmsg.MetadataRequest) kmsg.Response {
	resp := kmsg.NewPtrMetadataResponse()
	if slices.ContainsFunc(req.Topics, func(t kmsg.MetadataRequestTopic) bool { return !legalAt(req.Version, t) }) {
		for _, t := range req.Topics {
			resp.Topics = append(resp.Topics, failedTopic(cmp.Or(t.Topic, new("")), t.TopicID, kerr.InvalidRequest))
		}
		return resp
	}
	switch {
	case req.Topics == nil || req.Version == 0 && len(req.Topics) == 0:
		for topic := range c.image.Topics() {
			resp.Topics = append(resp.Topics, c.topicMetadata(topic, req.Version))
		}
	case slices.ContainsFunc(req.Topics, hasID):
		resp.Topics = c.metadataByID(req)
	default:
		resp.Topics = h.metadataByName(c, req)
	}
	for i := range resp.Topics {
		if req.IncludeTopicAuthorizedOperations && resp.Topics[i].Topic != nil {
			resp.Topics[i].AuthorizedOperations = allTopicOperations
		}
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = allClusterOperations
	}
	for _, n := range c.nodes(false) {
		resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: n.id, Host: n.host, Port: n.port, Rack: n.rack})
	}
	resp.ClusterID, resp.ControllerID = &c.image.ClusterID, h.controllerID(c)
	return resp
}

func hasID(t kmsg.MetadataRequestTopic) bool { return t.TopicID != protocol.ID{} }

// legalAt holds back the fields that v10 and v11 have but do not use.
func legalAt(version int16, t kmsg.MetadataRequestTopic) bool {
	if version < 12 {
		return t.Topic != nil && !hasID(t)
	}
	return t.Topic != nil || hasID(t)
}

func (c *call) metadataByID(req *kmsg.MetadataRequest) []kmsg.MetadataResponseTopic {
	var topics []kmsg.MetadataResponseTopic
	for _, t := range distinct(req.Topics, func(t kmsg.MetadataRequestTopic) protocol.ID { return t.TopicID }) {
		if topic := c.image.TopicByID(t.TopicID); topic != nil {
			topics = append(topics, c.topicMetadata(topic, req.Version))
		} else if hasID(t) {
			topics = append(topics, failedTopic(nil, t.TopicID, kerr.UnknownTopicID))
		}
	}
	return topics
}

func (h *Handler) metadataByName(c *call, req *kmsg.MetadataRequest) []kmsg.MetadataResponseTopic {
	var names []string
	for _, t := range distinct(req.Topics, func(t kmsg.MetadataRequestTopic) string { return *t.Topic }) {
		names = append(names, *t.Topic)
	}
	if (req.AllowAutoTopicCreation || req.Version < 4) && h.Metadata.Settings().AutoCreateTopics {
		h.createMissing(c, names...)
	}
	var topics []kmsg.MetadataResponseTopic
	for _, name := range names {
		if topic := c.image.Topic(name); topic != nil {
			topics = append(topics, c.topicMetadata(topic, req.Version))
		} else {
			topics = append(topics, failedTopic(&name, protocol.ID{}, missingTopic(name)))
		}
	}
	return topics
}

func failedTopic(name *string, id protocol.ID, err error) kmsg.MetadataResponseTopic {
	t := kmsg.NewMetadataResponseTopic()
	t.Topic, t.TopicID, t.ErrorCode = name, id, protocol.ErrorCode(err)
	t.IsInternal = name != nil && metadata.IsInternal(*name)
	return t
}

func (c *call) topicMetadata(topic *metadata.Topic, version int16) kmsg.MetadataResponseTopic {
	t := failedTopic(&topic.Name, topic.ID, nil)
	t.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i, state := range topic.Partitions {
		p := kmsg.MetadataResponseTopicPartition{
			Partition: int32(i), Leader: state.Leader, LeaderEpoch: state.LeaderEpoch,
			Replicas: state.Replicas, ISR: state.ISR, OfflineReplicas: c.offline(state.Replicas),
		}
		if version == 0 && len(p.OfflineReplicas) > 0 {
			// A client of v0 looks up every replica among the brokers.
			isOffline := func(id int32) bool { return slices.Contains(p.OfflineReplicas, id) }
			p.Replicas = slices.DeleteFunc(slices.Clone(p.Replicas), isOffline)
			p.ISR = slices.DeleteFunc(slices.Clone(p.ISR), isOffline)
			p.ErrorCode = kerr.ReplicaNotAvailable.Code
		}
		if _, ok := c.node(state.Leader); !ok {
			p.Leader, p.ErrorCode = metadata.NoLeader, kerr.LeaderNotAvailable.Code
			if c.image.IsLive(state.Leader) && version >= 6 {
				p.ErrorCode = kerr.ListenerNotFound.Code
			}
		}
		t.Partitions[i] = p
	}
	return t
}
