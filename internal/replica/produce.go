package replica

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Append is one partition's share of a produce, and its outcome. One that has an Err already is skipped.
type Append struct {
	Term        *Term
	Batch       protocol.Batch
	Guard       log.Guard // for a transactional batch
	RaisesEpoch bool      // for a marker

	// For a retry that was recognised, the first three are those of the first try.
	BaseOffset, End int64
	MaxTimestamp    int64
	LogStart        int64
	Err             error
}

// Produce stores clients' batches in one commit, without waiting for followers.
// With needReplicas, a partition that has too few in-sync replicas refuses its batch.
func (m *Manager) Produce(appends []Append, needReplicas bool) {
	m.write(appends, log.FromClient, needReplicas)
}

// WriteMarkers is [Manager.Produce] for the markers that end a transaction.
func (m *Manager) WriteMarkers(appends []Append) { m.write(appends, log.FromCoordinator, true) }

// Append stores a coordinator's batch, and returns the end to give [Term.AwaitCommit].
func (t *Term) Append(batch protocol.Batch) (end int64, err error) {
	return t.AppendInTransaction(batch, log.Guard{}, false)
}

// AppendInTransaction is [Term.Append] with what [Append] says of a transaction.
func (t *Term) AppendInTransaction(batch protocol.Batch, guard log.Guard, raisesEpoch bool) (end int64, err error) {
	v, err := t.open()
	if err != nil {
		return 0, err
	}
	if len(batch) > v.settings.Rules.MaxBytes && !batch.IsControl() {
		return 0, kerr.MessageTooLarge
	}
	appends := []Append{{Term: t, Batch: batch, Guard: guard, RaisesEpoch: raisesEpoch}}
	t.manager.write(appends, log.FromCoordinator, true)
	return appends[0].End, appends[0].Err
}

// Guard is [log.Partition.Guard].
func (t *Term) Guard(producer protocol.Producer, sequence int32) (g log.Guard, open bool, err error) {
	v, err := t.open()
	if err == nil {
		g, open = v.log.Guard(producer, sequence)
	}
	return g, open, err
}

func (m *Manager) write(appends []Append, origin log.Origin, needReplicas bool) {
	writes := make([]log.Write, 0, len(appends))
	for i := range appends {
		a := &appends[i]
		var v view
		if a.Err == nil {
			v, a.Err = a.Term.open()
		}
		if a.Err != nil {
			continue
		}
		a.LogStart, _ = v.log.Bounds()
		if needReplicas && v.underMinISR() {
			a.Err = kerr.NotEnoughReplicas
			continue
		}
		writes = append(writes, log.Write{
			Partition: v.log, Batches: []protocol.Batch{a.Batch},
			Origin: origin, LeaderEpoch: a.Term.epoch, Fsync: v.settings.Fsync, Guard: a.Guard, RaisesEpoch: a.RaisesEpoch,
		})
	}
	m.opts.Store.Append(writes)
	for i := range appends {
		a := &appends[i]
		if a.Err != nil {
			continue
		}
		var w log.Write
		w, writes = writes[0], writes[1:]
		if a.Err = w.Err; a.Err == nil {
			a.BaseOffset, a.End, a.MaxTimestamp = w.BaseOffset, w.LastOffset+1, w.MaxTimestamp
			a.Term.appended()
		}
	}
}

func (v view) underMinISR() bool {
	return len(v.state.ISR) < min(v.settings.MinInsyncReplicas, len(v.state.Replicas))
}

// AwaitCommits is [Term.AwaitCommit] for each append that has not failed.
func AwaitCommits(ctx context.Context, appends []Append, timeout time.Duration) {
	if !slices.ContainsFunc(appends, func(a Append) bool { return a.Err == nil && !a.Term.hasCommitted(a.End) }) {
		return // A lone replica never needs the timer.
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for i := range appends {
		if a := &appends[i]; a.Err == nil {
			a.Err = a.Term.AwaitCommit(ctx, a.End)
		}
	}
}

func (t *Term) hasCommitted(end int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.committed >= end
}

// AwaitCommit waits until every in-sync replica holds the records before end.
// After an error they may or may not be kept.
func (t *Term) AwaitCommit(ctx context.Context, end int64) error {
	return t.await(ctx, func() (bool, error) {
		if t.committed < end && !t.ended && t.view().underMinISR() {
			return true, kerr.NotEnoughReplicasAfterAppend
		}
		return t.committed >= end, nil
	})
}
