package api

// WriteTxnMarkers v0-2. v2 says whether the marker raises the epoch. Kiesel's own
// coordinators do not need it: it is how kafka-transactions aborts by force.

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) writeTxnMarkers(c *call, req *kmsg.WriteTxnMarkersRequest) kmsg.Response {
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	for _, m := range req.Markers {
		decision := state.Decision{
			Producer:    protocol.Producer{ID: m.ProducerID, Epoch: m.ProducerEpoch},
			Marker:      protocol.Marker{Commit: m.Committed, CoordinatorEpoch: m.CoordinatorEpoch},
			RaisesEpoch: m.TransactionVersion >= 2,
		}
		for _, t := range m.Topics {
			for _, index := range t.Partitions {
				decision.Partitions = append(decision.Partitions, state.Partition{Topic: t.Topic, Index: index})
			}
		}
		codes := slices.Repeat([]int16{kerr.InvalidRequest.Code}, len(decision.Partitions))
		if m.ProducerID >= 0 && m.ProducerEpoch >= 0 {
			codes = h.Transactions.WriteMarkers(c.ctx, decision)
		}
		answer := kmsg.WriteTxnMarkersResponseMarker{ProducerID: m.ProducerID}
		for _, t := range m.Topics {
			topic := kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: t.Topic}
			for i, index := range t.Partitions {
				topic.Partitions = append(topic.Partitions, kmsg.WriteTxnMarkersResponseMarkerTopicPartition{Partition: index, ErrorCode: codes[i]})
			}
			answer.Topics, codes = append(answer.Topics, topic), codes[len(t.Partitions):]
		}
		resp.Markers = append(resp.Markers, answer)
	}
	return resp
}
