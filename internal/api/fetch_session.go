package api

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/replica"
)

const (
	openingEpoch = 0
	closingEpoch = -1

	maxSessionPartitions = 100_000
)

// fetchSession is the partitions that a client fetches, so that requests and replies
// can name only those that changed. It belongs to one connection and ends with it, so
// it needs no lock and no eviction. A client that reconnects is told to open a new one.
type fetchSession struct {
	id, epoch  int32         // the id is 0 if the session lasts for one request
	slots      *atomic.Int64 // the count in which it is one
	byID       bool
	partitions []*fetchPartition
	index      map[fetchKey]*fetchPartition
}

type fetchKey struct {
	topic     topicRef
	partition int32
}

type fetchPartition struct {
	topic topicRef
	kmsg.FetchRequestTopicPartition

	// What the client was last told.
	highWatermark, logStart int64
	hadRecords              bool
}

// fetchSession returns the session of a request, with the request's changes made.
func (h *Handler) fetchSession(client *Client, req *kmsg.FetchRequest) (*fetchSession, error) {
	s, byID := client.session, req.Version >= 13
	switch {
	case req.SessionEpoch == openingEpoch || req.SessionEpoch == closingEpoch:
		return h.newFetchSession(client, req), nil
	case s == nil || s.id != req.SessionID:
		return nil, kerr.FetchSessionIDNotFound
	case s.epoch != req.SessionEpoch:
		return nil, kerr.InvalidFetchSessionEpoch
	case s.byID != byID:
		return nil, kerr.FetchSessionTopicIDError
	}
	s.update(req)
	s.epoch = s.epoch%math.MaxInt32 + 1
	if len(s.partitions) == 0 || len(s.partitions) > maxSessionPartitions {
		client.closeFetchSession()
	}
	return s, nil
}

func (h *Handler) newFetchSession(client *Client, req *kmsg.FetchRequest) *fetchSession {
	s := &fetchSession{epoch: 1, byID: req.Version >= 13, index: map[fetchKey]*fetchPartition{}}
	s.update(req)
	opening := req.SessionEpoch == openingEpoch
	if opening || client.session != nil && client.session.id == req.SessionID {
		client.closeFetchSession()
	}
	if !opening || len(s.partitions) > maxSessionPartitions {
		return s
	}
	if h.fetchSessions.Add(1) > int64(h.Metadata.Settings().FetchSessionSlots) {
		h.fetchSessions.Add(-1)
		return s
	}
	s.id, s.slots, client.session = 1+rand.Int32N(math.MaxInt32), &h.fetchSessions, s
	return s
}

func (c *Client) closeFetchSession() {
	if s := c.session; s != nil {
		s.id, c.session = 0, nil
		s.slots.Add(-1)
	}
}

func (s *fetchSession) update(req *kmsg.FetchRequest) {
	for _, t := range req.Topics {
		for _, asked := range t.Partitions {
			key := fetchKey{topicRef{t.Topic, t.TopicID, s.byID}, asked.Partition}
			p := s.index[key]
			if p == nil {
				p = &fetchPartition{topic: key.topic, highWatermark: -1}
				s.index[key], s.partitions = p, append(s.partitions, p)
			}
			asked.UnknownTags = kmsg.Tags{} // They would keep the frame alive.
			p.FetchRequestTopicPartition = asked
		}
	}
	if req.SessionEpoch <= 0 || len(req.ForgottenTopics) == 0 {
		return
	}
	for _, t := range req.ForgottenTopics {
		for _, index := range t.Partitions {
			delete(s.index, fetchKey{topicRef{t.Topic, t.TopicID, s.byID}, index})
		}
	}
	s.partitions = slices.DeleteFunc(s.partitions, func(p *fetchPartition) bool {
		return s.index[fetchKey{p.topic, p.Partition}] == nil
	})
}

// hasNews notes the outcome of a read, and reports whether the client must hear of it.
func (p *fetchPartition) hasNews(read *replica.Read) bool {
	moved := p.highWatermark != read.HighWatermark || p.logStart != read.LogStart
	p.highWatermark, p.logStart, p.hadRecords = read.HighWatermark, read.LogStart, len(read.Batches) > 0
	if read.Err != nil {
		p.highWatermark = -1 // The end of the error is news too.
	}
	return moved || p.hadRecords || read.Err != nil || read.Elsewhere != nil
}

// rotate moves the partitions that had records to the back, so that a busy one cannot use up every reply.
func (s *fetchSession) rotate() {
	var served []*fetchPartition
	waiting := s.partitions[:0]
	for _, p := range s.partitions {
		if p.hadRecords {
			served = append(served, p)
		} else {
			waiting = append(waiting, p)
		}
	}
	s.partitions = append(waiting, served...)
}
