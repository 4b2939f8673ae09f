package disk

import (
	"cmp"
	"context"

	"github.com/cockroachdb/pebble/v2"
)

// scheduler is Pebble's own without its tick, which only serves to notice a raised
// limit. It starts no compaction in a failed folder: each would miss the files that
// were dropped, and Pebble would try again without a pause.
type scheduler struct {
	pebble.CompactionScheduler
	health *health
}

func newScheduler(h *health) scheduler {
	return scheduler{pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest(), h}
}

func (s scheduler) Register(goroutines int, db pebble.DBForCompaction) {
	s.CompactionScheduler.Register(goroutines, scheduledDB{db, s.health})
}

type scheduledDB struct {
	pebble.DBForCompaction
	health *health
}

func (db scheduledDB) GetAllowedWithoutPermission() int {
	if db.health.err() != nil {
		return 0
	}
	return db.DBForCompaction.GetAllowedWithoutPermission()
}

// Compact is Pebble's, except that it also ends when the folder fails.
// A range deletion frees space only once its range has been compacted.
func (r *Records) Compact(ctx context.Context, start, end []byte, parallelize bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-r.Failed():
			cancel()
		case <-ctx.Done():
		}
	}()
	err := r.DB.Compact(ctx, start, end, parallelize)
	return cmp.Or(r.Err(), err)
}
