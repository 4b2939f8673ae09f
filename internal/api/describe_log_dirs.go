package api

// DescribeLogDirs v0-5. v3 adds an error for the whole reply, v4 the size of the disk, and v5 cordoning.

import (
	"errors"
	"math"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) describeLogDirs(c *call, req *kmsg.DescribeLogDirsRequest) kmsg.Response {
	dir := kmsg.NewDescribeLogDirsResponseDir()
	dir.Dir = h.Folder.Dir()
	if absolute, err := filepath.Abs(dir.Dir); err == nil {
		dir.Dir = absolute
	}
	// A filesystem that cannot be measured leaves both at -1, for unknown.
	if total, free, err := h.Folder.Usage(); err == nil {
		dir.TotalBytes, dir.UsableBytes = int64(min(total, math.MaxInt64)), int64(min(free, math.MaxInt64))
	}
	topics, err := h.replicaSizes(c, req.Topics)
	dir.Topics, dir.ErrorCode = topics, protocol.ErrorCode(err)

	resp := kmsg.NewPtrDescribeLogDirsResponse()
	resp.Dirs = append(resp.Dirs, dir)
	return resp
}

// replicaSizes measures those of the asked partitions that this broker holds. Nil asks for all.
func (h *Handler) replicaSizes(c *call, asked []kmsg.DescribeLogDirsRequestTopic) ([]kmsg.DescribeLogDirsResponseDirTopic, error) {
	wanted := map[protocol.PartitionID]bool{}
	for _, t := range asked {
		topic := c.image.Topic(t.Topic)
		for _, index := range t.Partitions {
			if topic.Partition(index) != nil {
				wanted[topic.PartitionID(index)] = true
			}
		}
	}
	var topics []kmsg.DescribeLogDirsResponseDirTopic
	for topic := range c.image.Topics() {
		answer := kmsg.DescribeLogDirsResponseDirTopic{Topic: topic.Name}
		for index := range int32(len(topic.Partitions)) {
			id := topic.PartitionID(index)
			if asked != nil && !wanted[id] {
				continue
			}
			switch size, err := h.replicaSize(id); {
			case err == nil:
				answer.Partitions = append(answer.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: index, Size: size})
			case !errors.Is(err, kerr.NotLeaderForPartition):
				return nil, err
			}
		}
		if len(answer.Partitions) > 0 {
			topics = append(topics, answer)
		}
	}
	return topics, nil
}

func (h *Handler) replicaSize(id protocol.PartitionID) (int64, error) {
	term, err := h.Replicas.Replica(id)
	if err != nil {
		return 0, err
	}
	return term.Size()
}
