package api

// ListOffsets v0-11. v0 answers with a list, v2 adds isolation, v4 leader epochs,
// and v7, v8, v9 and v11 each add a special timestamp.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) listOffsets(c *call, req *kmsg.ListOffsetsRequest) kmsg.Response {
	asked := map[fetchKey]int{}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			asked[fetchKey{topicRef{name: t.Topic}, p.Partition}]++
		}
	}
	resp := kmsg.NewPtrListOffsetsResponse()
	for _, t := range req.Topics {
		answer := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		partitions := t.Partitions
		if req.Version > 0 {
			partitions = distinct(partitions, func(p kmsg.ListOffsetsRequestTopicPartition) int32 { return p.Partition })
		}
		for _, p := range partitions {
			found := kmsg.NewListOffsetsResponseTopicPartition()
			found.Partition = p.Partition
			if req.Version > 0 && asked[fetchKey{topicRef{name: t.Topic}, p.Partition}] > 1 {
				found.ErrorCode = kerr.InvalidRequest.Code
			} else {
				found.ErrorCode = protocol.ErrorCode(h.listOffset(req, c.image.Topic(t.Topic), p, &found))
			}
			if found.ErrorCode == kerr.OffsetNotAvailable.Code && req.Version < 5 {
				found.ErrorCode = kerr.LeaderNotAvailable.Code
			}
			answer.Partitions = append(answer.Partitions, found)
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (h *Handler) listOffset(req *kmsg.ListOffsetsRequest, topic *metadata.Topic,
	asked kmsg.ListOffsetsRequestTopicPartition, answer *kmsg.ListOffsetsResponseTopicPartition,
) error {
	if !understands(req.Version, asked.Timestamp) {
		return kerr.UnsupportedVersion
	}
	term, err := h.leader(topic, asked.Partition, asked.CurrentLeaderEpoch)
	if err != nil {
		return err
	}
	if req.Version == 0 {
		answer.OldStyleOffsets, err = oldStyleOffsets(term, asked)
		return err
	}
	position, found, err := term.Find(asked.Timestamp, req.IsolationLevel == readCommitted)
	if found {
		answer.Offset, answer.Timestamp, answer.LeaderEpoch = position.Offset, position.Timestamp, position.LeaderEpoch
	}
	return err
}

func understands(version int16, timestamp int64) bool {
	switch timestamp {
	case replica.LargestTime:
		return version >= 7
	case replica.EarliestLocal:
		return version >= 8
	case replica.LatestTiered:
		return version >= 9
	case replica.EarliestPending:
		return version >= 11
	}
	return timestamp >= replica.Earliest
}

// oldStyleOffsets lists, newest first, the places from which to read to miss nothing
// after the time. In Kafka they are where segments begin; here the log is one segment.
func oldStyleOffsets(term *replica.Term, asked kmsg.ListOffsetsRequestTopicPartition) ([]int64, error) {
	start, _, err := term.Find(replica.Earliest, false)
	if err != nil {
		return nil, err
	}
	position, found, err := term.Find(asked.Timestamp, false)
	if err == nil && !found {
		position, _, err = term.Find(replica.Latest, false)
	}
	if err != nil {
		return nil, err
	}
	offsets := []int64{position.Offset}
	if position.Offset > start.Offset {
		offsets = append(offsets, start.Offset)
	}
	return offsets[:min(len(offsets), max(0, int(asked.MaxNumOffsets)))], nil
}
