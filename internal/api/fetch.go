package api

// Fetch v0-18. v0-3 get message sets; v3 limits the whole reply, v4 adds isolation,
// v7 sessions, v9 leader epochs, v10 zstd, v12 divergence, v13 topic ids, and v16 points to the leader.

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/protocol"
)

const readCommitted = 1

func (h *Handler) fetch(c *call, req *kmsg.FetchRequest) kmsg.Response {
	resp := &protocol.FetchResponse{FetchResponse: kmsg.NewPtrFetchResponse()}
	session, err := h.fetchSession(c.client, req)
	if err != nil {
		resp.ErrorCode = protocol.ErrorCode(err)
		return resp
	}
	resp.SessionID = session.id

	maxBytes := min(int(req.MaxBytes), h.Metadata.Settings().FetchMaxBytes)
	fetch := replica.Fetch{
		Reads:    make([]replica.Read, len(session.partitions)),
		MinBytes: min(int(req.MinBytes), maxBytes), MaxBytes: maxBytes,
		MaxWait: config.Millis(req.MaxWaitMillis), Oversize: true, ReadCommitted: req.IsolationLevel == readCommitted,
	}
	for i, p := range session.partitions {
		read := &fetch.Reads[i]
		read.Offset, read.MaxBytes = p.FetchOffset, int(p.PartitionMaxBytes)
		read.Term, read.Err = h.fetchable(c, p, req)
		if read.Err == nil && h.readsNearby(req) {
			if broker, found := read.Term.NearestReplica(req.Rack, read.Offset); found {
				read.Elsewhere = &broker
			}
		}
	}
	fetch.Run(c.ctx)

	c.image = h.Metadata.Image()
	reply := fetchReply{call: c, req: req, resp: resp, maxBytes: maxBytes}
	for _, unknown := range [...]bool{false, true} { // Kafka lists last the partitions that do not exist.
		for i, p := range session.partitions {
			if read := &fetch.Reads[i]; isUnknown(read.Err) == unknown && (p.hasNews(read) || req.SessionEpoch <= 0) {
				reply.add(p, read)
			}
		}
	}
	session.rotate()
	for _, n := range reply.hints {
		resp.Brokers = append(resp.Brokers, kmsg.FetchResponseBroker{NodeID: n.id, Host: n.host, Port: n.port, Rack: n.rack})
	}
	return resp
}

// readsNearby reports whether a consumer may be sent to a follower, and served by one.
func (h *Handler) readsNearby(req *kmsg.FetchRequest) bool {
	return req.Rack != "" && h.Metadata.Settings().Cluster.ReadFromNearest
}

func (h *Handler) fetchable(c *call, p *fetchPartition, req *kmsg.FetchRequest) (*replica.Term, error) {
	topic, err := c.resolve(p.topic)
	if err != nil {
		return nil, err
	}
	seenEpoch := max(p.CurrentLeaderEpoch, anyEpoch)
	term, err := h.leader(topic, p.Partition, seenEpoch)
	if errors.Is(err, kerr.NotLeaderForPartition) && h.readsNearby(req) {
		return h.Replicas.Readable(topic.PartitionID(p.Partition), seenEpoch)
	}
	if err == nil && p.LastFetchedEpoch >= 0 {
		err = term.CheckFetched(p.LastFetchedEpoch, p.FetchOffset)
	}
	return term, err
}

func isUnknown(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}

// fetchReply is a reply being built.
type fetchReply struct {
	*call
	req   *kmsg.FetchRequest
	resp  *protocol.FetchResponse
	hints leaderHints

	// Message sets are uncompressed, so they are held to the limit anew.
	maxBytes, convertedBytes int
}

func (r *fetchReply) add(asked *fetchPartition, read *replica.Read) {
	p := kmsg.NewFetchResponseTopicPartition()
	p.Partition, p.HighWatermark, p.RecordBatches = asked.Partition, -1, []byte{}
	err := read.Err
	if err == nil {
		err = r.setRecords(&p, asked, read)
	}
	p.ErrorCode = storageErrorCode(err, r.req.Version >= 6)
	switch diverged, _ := errors.AsType[*replica.Divergence](err); {
	case diverged != nil:
		p.ErrorCode, p.DivergingEpoch.Epoch, p.DivergingEpoch.EndOffset = 0, diverged.Epoch, diverged.End
		p.HighWatermark, p.LastStableOffset, p.LogStartOffset = diverged.HighWatermark, diverged.HighWatermark, diverged.LogStart
	case isUnknown(err):
		p.AbortedTransactions = orEmpty(p.AbortedTransactions)
	case err == nil:
		p.HighWatermark, p.LastStableOffset, p.LogStartOffset = read.HighWatermark, read.Stable, read.LogStart
		if read.Elsewhere != nil {
			p.PreferredReadReplica = *read.Elsewhere
		}
		if r.req.IsolationLevel == readCommitted {
			p.AbortedTransactions = make([]kmsg.FetchResponseTopicPartitionAbortedTransaction, len(read.Aborted))
			for i, a := range read.Aborted {
				p.AbortedTransactions[i].ProducerID, p.AbortedTransactions[i].FirstOffset = a.ProducerID, a.FirstOffset
			}
		}
	case r.req.Version >= 16 && (errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.FencedLeaderEpoch)):
		topic, _ := r.resolve(asked.topic)
		p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = r.hints.add(r.call, topic.Partition(p.Partition))
	}
	t := r.topic(asked.topic)
	t.Partitions = append(t.Partitions, p)
}

func (r *fetchReply) setRecords(p *kmsg.FetchResponseTopicPartition, asked *fetchPartition, read *replica.Read) error {
	if r.req.Version >= 4 {
		r.resp.SetRecords(p, read.Batches)
		return nil
	}
	room := min(int(asked.PartitionMaxBytes), r.maxBytes-r.convertedBytes)
	if room <= 0 && r.convertedBytes > 0 {
		return nil
	}
	magic := int8(r.req.Version / 2)
	set, err := protocol.MessageSet(read.Batches, magic, asked.FetchOffset, room)
	// An old consumer moves on only by the messages that it gets, and compaction may have left none in these batches.
	for err == nil && len(set) == 0 && len(read.Batches) > 0 && read.Offset < read.HighWatermark {
		next := replica.Fetch{Reads: []replica.Read{{Term: read.Term, Offset: read.Offset, MaxBytes: room}}, MaxBytes: room, Oversize: true}
		next.Run(r.ctx)
		if read, err = &next.Reads[0], next.Reads[0].Err; err == nil {
			set, err = protocol.MessageSet(read.Batches, magic, asked.FetchOffset, room)
		}
	}
	if err == nil {
		r.convertedBytes += len(set)
		p.RecordBatches = orEmpty(set)
	}
	return err
}

// topic returns the entry to which the next partition of a topic belongs.
func (r *fetchReply) topic(ref topicRef) *kmsg.FetchResponseTopic {
	topics := r.resp.Topics
	if n := len(topics); n == 0 || topics[n-1].Topic != ref.name || topics[n-1].TopicID != ref.id {
		r.resp.Topics = append(topics, kmsg.FetchResponseTopic{Topic: ref.name, TopicID: ref.id})
	}
	return &r.resp.Topics[len(r.resp.Topics)-1]
}
