package log

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/kiesel-mq/kiesel/internal/panics"
)

// Reclaiming rewrites files that also hold live data, so it waits until it is worth that.
const (
	minGarbageBytes = 1 << 20
	minGarbageShare = 16 // one part in so many of the store
)

// reclaimer gives the space of deleted batches back. Pebble would do so only
// when later writes happen to compact them, which on an idle broker is never.
type reclaimer struct {
	store   *Store
	garbage atomic.Int64 // bytes deleted since the last pass began
	signal  chan struct{}
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startReclaimer(s *Store) (*reclaimer, error) {
	var garbage int64
	if _, err := s.getRow(kindGarbage.only(), &garbage); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &reclaimer{store: s, signal: make(chan struct{}, 1), cancel: cancel}
	r.garbage.Store(garbage)
	r.wake()
	r.running.Go(func() { panics.Report("reclaiming space", s.folder.Fail, func() { r.run(ctx) }) })
	return r, nil
}

func (r *reclaimer) stop() {
	r.cancel()
	r.running.Wait()
}

// note counts the garbage of a commit, and saves the total in it so that a restart
// does not forget. Concurrent commits may save theirs out of order: it is only a hint.
func (r *reclaimer) note(c *commit) {
	c.set(kindGarbage.only(), appendRow(nil, r.garbage.Add(c.garbage)))
}

func (r *reclaimer) wake() {
	select {
	case r.signal <- struct{}{}:
	default:
	}
}

func (r *reclaimer) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.signal:
		}
		if garbage := r.garbage.Load(); r.worthwhile(garbage) {
			if err := r.reclaim(ctx, garbage); err != nil && ctx.Err() == nil {
				r.store.logger.Error().Err(err).Msg("cannot reclaim the space of deleted records")
			}
		}
	}
}

func (r *reclaimer) worthwhile(garbage int64) bool {
	if garbage < minGarbageBytes || r.store.folder.Err() != nil {
		return false
	}
	m := r.store.db.Metrics()
	storeBytes := int64(m.Table.Local.LiveSize + m.BlobFiles.Local.LiveSize)
	return garbage >= storeBytes/minGarbageShare || r.store.db.Room() != nil
}

func (r *reclaimer) reclaim(ctx context.Context, garbage int64) error {
	if err := r.store.db.Flush(); err != nil {
		return err
	}
	if err := r.store.db.Compact(ctx, kindIndex.only(), (kindRecords + 1).only(), false); err != nil {
		return err
	}
	return r.store.update(func(c *commit) { c.set(kindGarbage.only(), appendRow(nil, r.garbage.Add(-garbage))) })
}
