package log

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	// chunkBytes is how much compaction reads under one hold of the
	// trimming lock, and so about the most that it puts in one commit.
	chunkBytes = 512 << 10

	// chunkOverheadBytes is what a batch counts beyond its size, since small ones cost by their number.
	chunkOverheadBytes = 1 << 10
)

// Why a pass ends early, to be done anew later.
var (
	errRewound = errors.New("the log was truncated during compaction")
	errNoRoom  = errors.New("compaction would eat into the disk's reserve")
)

// compactor compacts one partition, in as many passes as the keys need.
//
// It goes from old records to new, and commits reach the disk in order. So after
// a crash, too, no tombstone has gone while a value that it deletes is still there.
type compactor struct {
	Compaction
	p       *Partition
	limit   int64 // only batches that end below it are touched
	rewinds int   // the partition's count when limit was chosen
}

func (j *compactor) run(ctx context.Context) error {
	select {
	case j.p.store.compacting <- struct{}{}:
		defer func() { <-j.p.store.compacting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		more, err := j.pass(ctx)
		if errors.Is(err, errRewound) || errors.Is(err, errNoRoom) {
			return nil
		}
		if err != nil || !more {
			return err
		}
	}
}

// pass compacts as far as the keys fit, and reports whether that was short of the limit.
func (j *compactor) pass(ctx context.Context) (more bool, err error) {
	var s *sieve
	err = j.step(ctx, func(v view) error {
		s = newSieve(j.p.dirtyFrom(v), j.p.store.now().calendar, j.Compaction)
		return nil
	})
	if err == nil {
		err = j.learn(ctx, s)
	}
	if err == nil {
		err = j.sift(ctx, s)
	}
	if err != nil {
		return false, err
	}
	return s.full, j.step(ctx, func(view) error { return j.p.markCleaned(s.end) })
}

func (j *compactor) learn(ctx context.Context, s *sieve) error {
	return j.walk(ctx, s.end, j.limit, func(batch protocol.Batch) (more bool, err error) {
		if batch.LastOffset() >= j.limit {
			return false, nil
		}
		aborted, err := j.p.isAborted(batch)
		if err == nil {
			err = s.learn(batch, aborted)
		}
		return !s.full, err
	}, func() error { return nil })
}

func (j *compactor) sift(ctx context.Context, s *sieve) error {
	var changes []replacement
	return j.walk(ctx, 0, s.end, func(batch protocol.Batch) (more bool, err error) {
		aborted, err := j.p.isAborted(batch)
		if err != nil {
			return false, err
		}
		left, err := s.sift(batch, aborted)
		if left != nil {
			changes = append(changes, replacement{batch: left, oldBytes: int64(len(batch)), wasEmpty: batch.Count() == 0})
		}
		return true, err
	}, func() error {
		defer func() { changes = changes[:0] }()
		return j.p.replace(changes, s)
	})
}

// step does a short piece of the work. The trimming lock is free between two, so that
// a deletion or a new leader never waits for a whole pass.
func (j *compactor) step(ctx context.Context, do func(view) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return j.p.trim(func(v view) error {
		if j.p.rewinds != j.rewinds {
			return errRewound // The keys that were learnt may be of records that have gone.
		}
		return do(v)
	})
}

// walk lends visit each batch that has an offset in the range, until it wants no more.
// Each chunk of them is one step, which ends with flush.
func (j *compactor) walk(ctx context.Context, from, to int64, visit func(protocol.Batch) (bool, error), flush func() error) error {
	p := j.p
	chunk := func(it *pebble.Iterator) error {
		leftBytes := p.store.chunkBytes
		for ok := it.First(); ok && from < to; ok = it.Next() {
			value, err := it.ValueAndErr()
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			batch := protocol.Batch(value)
			if batch.BaseOffset() >= to {
				break
			}
			more, err := visit(batch)
			if err != nil {
				return fmt.Errorf("compacting the batch at offset %d: %w", batch.BaseOffset(), err)
			}
			if !more {
				break
			}
			from = batch.LastOffset() + 1
			if leftBytes -= len(batch) + chunkOverheadBytes; leftBytes <= 0 {
				return nil
			}
		}
		from = to
		return nil
	}
	for from < to {
		err := j.step(ctx, func(v view) error {
			from = max(from, v.start)
			if err := p.store.iterate(kindRecords.key(p.id, from), kindRecords.key(p.id, afterAll), chunk); err != nil {
				return err
			}
			return flush()
		})
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	return nil
}
