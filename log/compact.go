package log

import (
	"cmp"
	"context"
)

// Compaction is the settings for compacting a partition. Each means what Kafka's does.
type Compaction struct {
	BufferBytes           int64 // log.cleaner.dedupe.buffer.size
	DeleteRetentionMillis int64 // delete.retention.ms

	// Only [Partition.CompactIfDue] looks at these.
	SegmentBytes, SegmentMillis int64   // segment.bytes and segment.ms
	MinLagMillis, MaxLagMillis  int64   // min.compaction.lag.ms and max.compaction.lag.ms
	MinDirtyRatio               float64 // min.cleanable.dirty.ratio
}

// Compact removes each committed record that a later committed one with its key replaces,
// and the tombstones whose time is up. Offsets do not change.
//
// Appends, reads and deletions go on meanwhile. A truncation or a nearly full disk ends it early, without an error.
// Wherever it stops, the log holds the same newest value for each key.
func (p *Partition) Compact(ctx context.Context, c Compaction) error {
	job := compactor{p: p, Compaction: c}
	err := p.trim(func(v view) error {
		job.rewinds, job.limit = p.rewinds, v.stable()
		return nil
	})
	if err != nil {
		return err
	}
	return job.run(ctx)
}

// CompactIfDue is [Partition.Compact] when Kafka would do it, and as far as Kafka would.
// It reads nothing while the partition has nothing new.
func (p *Partition) CompactIfDue(ctx context.Context, c Compaction) error {
	job, due := compactor{p: p, Compaction: c}, false
	for more := true; more; {
		err := p.trim(func(v view) (err error) {
			now := p.store.now().calendar
			more, err = p.followBacklog(v, now, c)
			due, job.rewinds, job.limit = p.backlog.due(v.discardedBytes, now, c), p.rewinds, p.backlog.ripeTo
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	if !due {
		return nil
	}
	return job.run(ctx)
}

// dirtyFrom returns the first offset that compaction has not passed. The caller holds the trimming lock.
func (p *Partition) dirtyFrom(v view) int64 { return max(p.cleanedTo, v.start) }

// followBacklog shows the backlog some of the entries that it has not seen, and reports whether it wants more.
func (p *Partition) followBacklog(v view, now int64, c Compaction) (more bool, err error) {
	const entriesAtOnce = 8192
	b := &p.backlog
	if b.minLagMillis != c.MinLagMillis {
		*b = backlog{minLagMillis: c.MinLagMillis}
	}
	b.skipTo(p.dirtyFrom(v))
	if !b.ripen(now, c) || b.next >= v.stable() {
		return false, nil
	}
	err = p.withIndex(b.next, v.stable(), func(x *index) error {
		seen := 0
		for e := range x.since(b.next) {
			if more = seen == entriesAtOnce; more || !b.add(e, now, c) {
				break
			}
			seen++
		}
		return nil
	})
	return more, err
}
