package api

// Produce v0-13. v3 brings record batches in place of message sets, v7 allows zstd,
// v8 names the records at fault, v10 points to the leader, v12 adds the partition to a transaction,
// and v13 names topics by id.

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	acksNone   = 0
	acksLeader = 1
	acksAll    = -1
)

func (h *Handler) produce(c *call, req *kmsg.ProduceRequest) kmsg.Response {
	appends := h.admit(c, req)
	h.verifyProduce(c, req, appends)
	h.Replicas.Produce(appends, req.Acks == acksAll)
	switch req.Acks {
	case acksNone:
		for i := range appends {
			if err := appends[i].Err; err != nil {
				// Closing is the only way to make such a client refresh its metadata.
				c.hangUp = fmt.Errorf("a Produce with acks=0 failed: %w", err)
			}
		}
		return nil
	case acksAll:
		replica.AwaitCommits(c.ctx, appends, time.Duration(req.TimeoutMillis)*time.Millisecond)
	}
	return h.produced(c, req, appends)
}

// admit checks every batch, and returns one append for each partition of the request, in its order.
func (h *Handler) admit(c *call, req *kmsg.ProduceRequest) []replica.Append {
	var appends []replica.Append
	now := time.Now()
	for i := range req.Topics {
		t := &req.Topics[i]
		topic, err := c.resolve(topicRef{t.Topic, t.TopicID, req.Version >= 13})
		for _, p := range t.Partitions {
			a := replica.Append{LogStart: -1, Err: err}
			if a.Err == nil {
				a.Term, a.Err = h.producible(req, topic, p.Partition)
			}
			if a.Err == nil && c.ctx.Err() != nil {
				a.Err = kerr.RequestTimedOut // Checking many compressed batches must not hold up a stop.
			}
			if a.Err == nil {
				a.Batch, a.Err = protocol.Admit(p.Records, req.Version, a.Term.Settings().Rules, now)
			}
			appends = append(appends, a)
		}
	}
	return appends
}

func (h *Handler) producible(req *kmsg.ProduceRequest, topic *metadata.Topic, index int32) (*replica.Term, error) {
	switch {
	case topic.Partition(index) == nil:
		return nil, kerr.UnknownTopicOrPartition
	case req.Acks != acksNone && req.Acks != acksLeader && req.Acks != acksAll:
		return nil, kerr.InvalidRequiredAcks
	case metadata.IsInternal(topic.Name):
		return nil, protocol.Errorf(kerr.InvalidTopicException, "only the broker writes to %s", topic.Name)
	}
	return h.leader(topic, index, anyEpoch)
}

func (h *Handler) produced(c *call, req *kmsg.ProduceRequest, appends []replica.Append) kmsg.Response {
	resp := kmsg.NewPtrProduceResponse()
	resp.Topics = make([]kmsg.ProduceResponseTopic, len(req.Topics))
	var hints leaderHints
	for i := range req.Topics {
		t := &req.Topics[i]
		partitions := make([]kmsg.ProduceResponseTopicPartition, len(t.Partitions))
		for j, asked := range t.Partitions {
			p := &partitions[j]
			*p, appends = producedPartition(asked.Partition, &appends[0], req.Version), appends[1:]
			if p.ErrorCode == kerr.NotLeaderForPartition.Code {
				c.image = h.Metadata.Image()
				topic, _ := c.resolve(topicRef{t.Topic, t.TopicID, req.Version >= 13})
				p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = hints.add(c, topic.Partition(p.Partition))
			}
		}
		resp.Topics[i] = kmsg.ProduceResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: partitions}
	}
	resp.Topics = slices.DeleteFunc(resp.Topics, func(t kmsg.ProduceResponseTopic) bool { return len(t.Partitions) == 0 })
	for _, n := range hints {
		resp.Brokers = append(resp.Brokers, kmsg.ProduceResponseBroker{NodeID: n.id, Host: n.host, Port: n.port, Rack: n.rack})
	}
	return resp
}

func producedPartition(index int32, a *replica.Append, version int16) kmsg.ProduceResponseTopicPartition {
	p := kmsg.NewProduceResponseTopicPartition()
	p.Partition, p.BaseOffset, p.LogStartOffset = index, a.BaseOffset, a.LogStart
	if a.Err == nil {
		if a.Batch.HasLogAppendTime() {
			p.LogAppendTime = a.MaxTimestamp
		}
		return p
	}
	p.BaseOffset, p.ErrorCode, p.ErrorMessage = -1, storageErrorCode(a.Err, version >= 4), protocol.ErrorMessage(a.Err)
	if bad, ok := errors.AsType[*protocol.RecordErrors](a.Err); ok {
		p.ErrorRecords = bad.Records
	}
	return p
}

// storageErrorCode gives clients from before KAFKA_STORAGE_ERROR another code on which they retry.
func storageErrorCode(err error, known bool) int16 {
	if !known && errors.Is(err, kerr.KafkaStorageError) {
		return kerr.NotLeaderForPartition.Code
	}
	return protocol.ErrorCode(err)
}
