package replica

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/log"
)

// prepare carries out a leader's order, or returns the write for its records. It holds the
// lock throughout, so that it cannot cut a log that a later term has begun to lead.
func (t *Term) prepare(c chunk) (log.Write, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended || t.log == nil {
		return log.Write{}, kerr.NotLeaderForPartition
	}
	var err error
	switch _, end := t.log.Bounds(); {
	case c.kind == chunkReset:
		err = t.log.Reset(c.offset)
	case c.kind == chunkTruncate:
		err = t.truncate(c.epoch, c.offset)
	case len(c.batches) > 0 && c.batches[0].BaseOffset() < end:
		err = t.log.Truncate(c.batches[0].BaseOffset()) // The leader's log starts inside this batch.
	}
	t.committed = t.log.Committed()
	if err != nil {
		return log.Write{}, err
	}
	return log.Write{Partition: t.log, Batches: c.batches, Origin: log.FromLeader, LeaderEpoch: t.epoch, Fsync: t.settings.Fsync}, nil
}

// truncate goes back to where an epoch ends in both logs. The high watermark is no guide:
// a follower's lags, and cutting to it would drop committed records.
func (t *Term) truncate(epoch int32, leaderEnd int64) error {
	_, end := t.log.EpochEnd(epoch)
	if end = min(end, leaderEnd); end < t.committed {
		t.manager.opts.Logger.Warn().Stringer("partition", t.id).Int64("from", end).Int64("to", t.committed).
			Msg("dropping committed records that the new leader does not have")
	}
	if err := t.log.Truncate(end); err != nil || t.log.LastEpoch() <= epoch {
		return err
	}
	return t.log.Reset(0) // The logs part before this one starts, so nothing in it is known to match.
}

// followed takes the leader's log start and high watermark, once a chunk's records are stored.
func (t *Term) followed(c chunk) (ack note, moved bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended || t.log == nil {
		return ack, false, kerr.NotLeaderForPartition
	}
	start, end := t.log.Bounds()
	if moved = len(c.batches) > 0; c.offset > start {
		start, moved = min(c.offset, end), true
		err = t.log.DeleteBefore(start)
	}
	t.log.Commit(c.committed)
	t.committed = t.log.Committed()
	t.wake()
	return note{kind: noteAck, cursor: c.cursor, start: start, end: end}, moved, err
}

// LogEnds returns where the logs end of the partitions whose election waits to hear that.
func (m *Manager) LogEnds() (reports []metadata.LogReport) {
	m.mu.RLock()
	leaderless := slices.Collect(maps.Values(m.leaderless))
	m.mu.RUnlock()
	for _, term := range leaderless {
		if v, err := term.open(); err == nil && v.state.AwaitsLogEnd(m.opts.NodeID) {
			_, end := v.log.Bounds()
			reports = append(reports, metadata.LogReport{
				Partition: term.id, LeaderEpoch: term.epoch, End: metadata.LogEnd{Epoch: v.log.LastEpoch(), Offset: end},
			})
		}
	}
	return reports
}
