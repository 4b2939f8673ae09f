package api

// DescribeQuorum v0-2. v1 adds times, and v2 directory ids and the voters' addresses.

import (
	"encoding/binary"
	"net"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/controller"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (h *Handler) describeQuorum(c *call, req *kmsg.DescribeQuorumRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeQuorumResponse()
	resp.ErrorMessage = new("") // Kafka's is empty, not null, when there is no error.
	if len(req.Topics) != 1 || req.Topics[0].Topic != metadataTopic ||
		len(req.Topics[0].Partitions) != 1 || req.Topics[0].Partitions[0].Partition != 0 {
		for _, t := range req.Topics {
			answer := kmsg.DescribeQuorumResponseTopic{Topic: t.Topic}
			for _, p := range t.Partitions {
				answer.Partitions = append(answer.Partitions, kmsg.DescribeQuorumResponseTopicPartition{
					Partition: p.Partition, ErrorCode: kerr.UnknownTopicOrPartition.Code, ErrorMessage: protocol.ErrorMessage(kerr.UnknownTopicOrPartition),
				})
			}
			resp.Topics = append(resp.Topics, answer)
		}
		return resp
	}
	ctx, cancel := c.within(0)
	defer cancel()
	quorum, err := h.Controller.Describe(ctx)
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
		return resp
	}
	p := kmsg.DescribeQuorumResponseTopicPartition{
		ErrorMessage: new(""), LeaderID: quorum.Leader, LeaderEpoch: int32(quorum.Term), HighWatermark: int64(quorum.Committed) + 1,
	}
	for _, member := range quorum.Members {
		if state := quorumReplica(member, quorum.Committed); member.Voter {
			p.CurrentVoters, resp.Nodes = append(p.CurrentVoters, state), append(resp.Nodes, quorumNode(member))
		} else {
			p.Observers = append(p.Observers, state)
		}
	}
	resp.Topics = []kmsg.DescribeQuorumResponseTopic{{Topic: metadataTopic, Partitions: []kmsg.DescribeQuorumResponseTopicPartition{p}}}
	return resp
}

func quorumReplica(member controller.MemberProgress, committed uint64) kmsg.DescribeQuorumResponseTopicPartitionReplicaState {
	state := kmsg.NewDescribeQuorumResponseTopicPartitionReplicaState()
	state.ReplicaID, state.LogEndOffset, state.LastFetchTimestamp = member.NodeID, int64(member.Matched)+1, member.HeardAt.UnixMilli()
	binary.BigEndian.PutUint64(state.ReplicaDirectoryID[:], member.RaftID)
	if member.Matched >= committed {
		state.LastCaughtUpTimestamp = state.LastFetchTimestamp
	}
	return state
}

func quorumNode(member controller.MemberProgress) kmsg.DescribeQuorumResponseNode {
	host, portText, _ := net.SplitHostPort(member.Address)
	port, _ := strconv.ParseUint(portText, 10, 16)
	return kmsg.DescribeQuorumResponseNode{
		NodeID: member.NodeID, Listeners: []kmsg.DescribeQuorumResponseNodeListener{{Name: "CONTROLLER", Host: host, Port: uint16(port)}},
	}
}
