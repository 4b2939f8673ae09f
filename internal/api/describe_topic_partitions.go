package api

// DescribeTopicPartitions v0: Metadata in pages, with the replicas that are eligible to lead.

import (
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) describeTopicPartitions(c *call, req *kmsg.DescribeTopicPartitionsRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeTopicPartitionsResponse()
	var cursor kmsg.DescribeTopicPartitionsRequestCursor
	if req.Cursor != nil {
		cursor = *req.Cursor
		listed := slices.ContainsFunc(req.Topics, func(t kmsg.DescribeTopicPartitionsRequestTopic) bool { return t.Topic == cursor.Topic })
		if cursor.Partition < 0 || len(req.Topics) > 0 && !listed {
			for _, t := range req.Topics {
				resp.Topics = append(resp.Topics, pagedTopic(t.Topic, kerr.InvalidRequest))
			}
			return resp
		}
	}
	room := int32(max(1, min(int(req.ResponsePartitionLimit), h.Metadata.Settings().MaxPartitionsPage)))
	for name := range c.namesFrom(cursor.Topic, req.Topics) {
		var first int32
		if name == cursor.Topic {
			first = cursor.Partition
		}
		if room > 0 {
			t, more := c.describePage(name, first, room)
			resp.Topics = append(resp.Topics, t)
			first, room = first+int32(len(t.Partitions)), room-int32(len(t.Partitions))
			if !more {
				continue
			}
		}
		resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: first}
		break
	}
	return resp
}

// namesFrom yields in order the names that were asked for, or all if none was.
func (c *call) namesFrom(first string, asked []kmsg.DescribeTopicPartitionsRequestTopic) iter.Seq[string] {
	if len(asked) == 0 {
		return func(yield func(string) bool) {
			c.image.TopicsFrom(first)(func(topic *metadata.Topic) bool { return yield(topic.Name) })
		}
	}
	var names []string
	for _, t := range asked {
		if t.Topic >= first {
			names = append(names, t.Topic)
		}
	}
	slices.Sort(names)
	return slices.Values(slices.Compact(names))
}

func pagedTopic(name string, err error) kmsg.DescribeTopicPartitionsResponseTopic {
	t := kmsg.NewDescribeTopicPartitionsResponseTopic()
	t.Topic, t.ErrorCode, t.IsInternal = &name, protocol.ErrorCode(err), metadata.IsInternal(name)
	return t
}

func (c *call) describePage(name string, first, room int32) (t kmsg.DescribeTopicPartitionsResponseTopic, more bool) {
	t = pagedTopic(name, nil)
	t.AuthorizedOperations = allTopicOperations
	topic := c.image.Topic(name)
	if topic == nil {
		t.ErrorCode = protocol.ErrorCode(missingTopic(name))
		return t, false
	}
	t.TopicID = topic.ID
	for index := first; topic.Partition(index) != nil; index++ {
		if index-first == room {
			return t, true
		}
		state := topic.Partition(index)
		p := kmsg.DescribeTopicPartitionsResponseTopicPartition{
			Partition: index, LeaderID: metadata.NoLeader, LeaderEpoch: state.LeaderEpoch,
			Replicas: state.Replicas, ISR: state.ISR, OfflineReplicas: c.offline(state.Replicas),
			EligibleLeaderReplicas: orEmpty(state.Eligible), LastKnownELR: orEmpty(state.LastKnown),
		}
		if _, ok := c.node(state.Leader); ok {
			p.LeaderID = state.Leader
		}
		t.Partitions = append(t.Partitions, p)
	}
	return t, false
}
