package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/protocol"
)

// OffsetFetch, versions 0 to 10.
//
//	0   meant ZooKeeper; here it is version 1
//	2   null topics for all of them, and an error for the whole group
//	5   the leader epoch
//	7   can refuse offsets that a transaction is about to replace
//	8   many groups at once
//	9   the member and its epoch, for the consumer protocol
//	10  topic ids
func (h *Handler) offsetFetch(c *call, req *kmsg.OffsetFetchRequest) kmsg.Response {
	if req.Version < 8 {
		return h.offsetFetchOfOneGroup(c, req)
	}
	resp := kmsg.NewPtrOffsetFetchResponse()
	for _, asked := range distinct(req.Groups, func(g kmsg.OffsetFetchRequestGroup) string { return g.Group }) {
		fetched := kmsg.NewOffsetFetchResponseGroup()
		fetched.Group = asked.Group
		if topics, err := h.fetchOffsets(c, asked, req); err != nil {
			fetched.ErrorCode = protocol.ErrorCode(err)
		} else {
			fetched.Topics = topics
		}
		resp.Groups = append(resp.Groups, fetched)
	}
	return resp
}

// offsetFetchOfOneGroup translates the older layout to the newer and back.
func (h *Handler) offsetFetchOfOneGroup(c *call, req *kmsg.OffsetFetchRequest) kmsg.Response {
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group = req.Group
	if req.Topics != nil || req.Version < 2 {
		asked.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, 0, len(req.Topics))
	}
	for _, old := range req.Topics {
		topic := kmsg.NewOffsetFetchRequestGroupTopic()
		topic.Topic, topic.Partitions = old.Topic, old.Partitions
		asked.Topics = append(asked.Topics, topic)
	}
	topics, err := h.fetchOffsets(c, asked, req)

	resp := kmsg.NewPtrOffsetFetchResponse()
	if resp.ErrorCode = protocol.ErrorCode(err); err != nil && req.Version >= 2 {
		return resp
	}
	for _, fetched := range topics {
		topic := kmsg.NewOffsetFetchResponseTopic()
		topic.Topic = fetched.Topic
		for _, partition := range fetched.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(partition))
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

// fetchOffsets returns one group's offsets. An error is also set in each partition that was named.
func (h *Handler) fetchOffsets(c *call, asked kmsg.OffsetFetchRequestGroup, req *kmsg.OffsetFetchRequest) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
	fetch := group.Fetch{Group: asked.Group, MemberID: asked.MemberID, MemberEpoch: asked.MemberEpoch, Stable: req.RequireStable}
	if asked.Topics == nil {
		return h.fetchAllOffsets(c, fetch)
	}
	offsets := offsetsToFetch(c, asked.Topics, req.Version >= firstOffsetsByTopicID)
	err := h.Groups.FetchOffsets(c.ctx, fetch, offsets)

	var topics []kmsg.OffsetFetchResponseGroupTopic
	for _, named := range asked.Topics {
		topic := kmsg.NewOffsetFetchResponseGroupTopic()
		topic.Topic, topic.TopicID = named.Topic, named.TopicID
		for _, offset := range offsets[:len(named.Partitions)] {
			if err != nil {
				offset = group.Offset{Partition: offset.Partition, Offset: -1, LeaderEpoch: -1, Err: err}
			}
			topic.Partitions = append(topic.Partitions, fetchedOffset(offset))
		}
		offsets = offsets[len(named.Partitions):]
		topics = append(topics, topic)
	}
	return topics, err
}

// offsetsToFetch returns a blank offset for each partition, in order. One that does not
// exist is no error: it merely has no offset.
func offsetsToFetch(c *call, topics []kmsg.OffsetFetchRequestGroupTopic, byID bool) []group.Offset {
	var offsets []group.Offset
	for _, named := range topics {
		blank := group.Offset{Topic: named.Topic, Offset: -1, LeaderEpoch: -1}
		if topic := c.image.TopicByID(named.TopicID); topic != nil {
			blank.Topic = topic.Name
		} else if byID {
			blank.Err = kerr.UnknownTopicID
		}
		for _, blank.Partition = range named.Partitions {
			offsets = append(offsets, blank)
		}
	}
	return offsets
}

func (h *Handler) fetchAllOffsets(c *call, fetch group.Fetch) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
	offsets, err := h.Groups.AllOffsets(c.ctx, fetch)
	var topics []kmsg.OffsetFetchResponseGroupTopic
	for _, offset := range offsets {
		known := c.image.Topic(offset.Topic)
		if known == nil {
			continue // It has no id to be named by.
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != known.Name {
			topic := kmsg.NewOffsetFetchResponseGroupTopic()
			topic.Topic, topic.TopicID = known.Name, known.ID
			topics = append(topics, topic)
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, fetchedOffset(offset))
	}
	return topics, err
}

func fetchedOffset(offset group.Offset) kmsg.OffsetFetchResponseGroupTopicPartition {
	partition := kmsg.NewOffsetFetchResponseGroupTopicPartition()
	partition.Partition, partition.Offset, partition.LeaderEpoch = offset.Partition, offset.Offset, offset.LeaderEpoch
	partition.Metadata = new(offset.Metadata) // Sarama cannot decode a null.
	partition.ErrorCode = protocol.ErrorCode(offset.Err)
	return partition
}
