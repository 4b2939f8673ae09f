package api

// FindCoordinator v0-6. v1 adds the key type, and v4 asks for many keys at once.

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	groupKey       = 0
	transactionKey = 1
)

func (h *Handler) findCoordinator(c *call, req *kmsg.FindCoordinatorRequest) kmsg.Response {
	keys := req.CoordinatorKeys
	if req.Version < 4 {
		keys = []string{req.CoordinatorKey}
	}
	topic, topicErr := h.coordinatorTopic(c, req.CoordinatorType)
	resp := kmsg.NewPtrFindCoordinatorResponse()
	for _, key := range keys {
		found := kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: -1, Port: -1}
		err := topicErr
		if err == nil {
			partition := topic.Partitions[coordinator.PartitionFor(key, len(topic.Partitions))]
			if n, ok := c.node(partition.Leader); ok {
				found.NodeID, found.Host, found.Port = n.id, n.host, n.port
			} else {
				err = kerr.CoordinatorNotAvailable
			}
		}
		found.ErrorCode, found.ErrorMessage = protocol.ErrorCode(err), cmp.Or(protocol.ErrorMessage(err), new(""))
		resp.Coordinators = append(resp.Coordinators, found)
	}
	if req.Version < 4 {
		only := resp.Coordinators[0]
		resp.ErrorCode, resp.ErrorMessage = only.ErrorCode, only.ErrorMessage
		resp.NodeID, resp.Host, resp.Port = only.NodeID, only.Host, only.Port
		if only.ErrorCode == 0 {
			resp.ErrorMessage = new("NONE") // as in Kafka
		}
	}
	return resp
}

// coordinatorTopic returns the topic whose leaders coordinate a type of key, and creates it on first use.
func (h *Handler) coordinatorTopic(c *call, keyType int8) (*metadata.Topic, error) {
	name, known := map[int8]string{groupKey: metadata.OffsetsTopic, transactionKey: metadata.TransactionsTopic}[keyType]
	if !known {
		return nil, protocol.Errorf(kerr.InvalidRequest, "this broker coordinates only groups and transactions (key type %d)", keyType)
	}
	h.createMissing(c, name)
	if topic := c.image.Topic(name); topic != nil {
		return topic, nil
	}
	return nil, kerr.CoordinatorNotAvailable
}
