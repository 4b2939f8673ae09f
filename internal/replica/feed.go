package replica

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// isOver reports whether err only says that a term has ended.
func isOver(err error) bool { return errors.Is(err, kerr.NotLeaderForPartition) }

func (t *Term) hasReplica(broker int32) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Contains(t.state.Replicas, broker)
}

// attach begins to feed a follower, or returns what it must do first to make its log a prefix of this one.
func (t *Term) attach(c *cursor) (order *chunk, err error) {
	v, err := t.open()
	if err != nil {
		return nil, err
	}
	seek := c.seek
	start, end := v.log.Bounds()
	epoch, epochEnd := int32(-1), end
	if seek.lastEpoch >= 0 {
		epoch, epochEnd = v.log.EpochEnd(seek.lastEpoch)
	}
	switch {
	case epoch >= 0 && epoch < seek.lastEpoch || epochEnd < seek.end:
		return &chunk{kind: chunkTruncate, cursor: seek.cursor, epoch: epoch, offset: epochEnd}, nil
	case seek.end < start:
		return &chunk{kind: chunkReset, cursor: seek.cursor, offset: start}, nil
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.lead.follower(c.stream.Broker)
	if t.ended || f == nil {
		return nil, kerr.NotLeaderForPartition
	}
	c.next, c.start, c.committed = seek.end, -1, -1
	c.term.Store(t)
	now := time.Now()
	f.cursor, f.brokerEpoch, f.keepingUp, f.markAt, f.mark = c, c.stream.Epoch, false, now, t.lead.end
	t.lead.copied(f, seek.start, seek.end, now)
	t.review()
	return nil, nil
}

// nextChunk returns what a follower has not been sent yet, or nil, and whether there is more after it.
func (t *Term) nextChunk(c *cursor) (next *chunk, more bool, err error) {
	v, err := t.open()
	if err != nil {
		return nil, false, err
	}
	batches, err := v.log.Read(c.next, v.end, maxChunkBytes, true)
	start, _ := v.log.Bounds()
	switch {
	case c.next < start:
		c.closed.Store(true)
		return &chunk{kind: chunkReset, cursor: c.seek.cursor, offset: start}, false, nil
	case err != nil || len(batches) == 0 && c.start == start && c.committed == v.committed:
		return nil, false, err
	case len(batches) > 0:
		c.next = batches[len(batches)-1].LastOffset() + 1
	}
	c.start, c.committed = start, v.committed
	next = &chunk{kind: chunkRecords, cursor: c.seek.cursor, offset: start, committed: v.committed, batches: batches}
	return next, len(batches) > 0 && c.next < v.end, nil
}

// acknowledge takes a follower's word for the bounds of its log.
func (t *Term) acknowledge(c *cursor, start, end int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.lead.follower(c.stream.Broker)
	if t.ended || f == nil || f.cursor != c {
		return
	}
	if start > f.start {
		t.wake() // DeleteRecords waits for this.
	}
	t.lead.copied(f, start, end, time.Now())
	t.review()
}
