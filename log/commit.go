package log

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/kiesel-mq/kiesel/protocol"
)

// commit collects changes that reach the disk together or not at all.
//
// Pebble's batches return errors only when they are indexed, and these are not.
type commit struct {
	batch   *pebble.Batch
	garbage int64 // the bytes of the batches that it deletes
}

// maxRowBytes is room enough for any row to be built on the stack.
const maxRowBytes = 96

// set copies key and value, and lets neither escape to the heap.
func (c *commit) set(key, value []byte) {
	op := c.batch.SetDeferred(len(key), len(value))
	copy(op.Key, key)
	copy(op.Value, value)
	_ = op.Finish()
}

// put stores a value under one of a partition's keys.
func (c *commit) put(value []byte, k kind, id protocol.PartitionID, suffix ...int64) {
	c.set(k.appendKey(make([]byte, 0, maxKeyBytes), id, suffix...), value)
}

func (c *commit) remove(k kind, id protocol.PartitionID, suffix ...int64) {
	key := k.appendKey(make([]byte, 0, maxKeyBytes), id, suffix...)
	op := c.batch.DeleteDeferred(len(key))
	copy(op.Key, key)
	_ = op.Finish()
}

// removeRange deletes the keys whose suffix is at least from and below to.
func (c *commit) removeRange(k kind, id protocol.PartitionID, from, to int64) {
	_ = c.batch.DeleteRange(k.key(id, from), k.key(id, to), nil)
}

// removeBatches deletes the batches whose last offset is at least from and below to.
func (c *commit) removeBatches(id protocol.PartitionID, from, to, sizeBytes int64) {
	if sizeBytes > 0 {
		c.removeRange(kindRecords, id, from, to)
		c.removeRange(kindIndex, id, from, to)
		c.garbage += sizeBytes
	}
}

// barrier makes the commit wait for all earlier ones, even if it changes nothing.
func (c *commit) barrier() { _ = c.batch.LogData(nil, nil) }

// update commits what build collects, and returns once the operating system has it.
func (s *Store) update(build func(*commit)) error { return s.updateLocking(nil, build) }

// updateLocking is update for a build that changes partitions. Their writing locks
// are held until the commit has its place in the write-ahead log, but not while
// that is written out, so that concurrent commits share one write.
func (s *Store) updateLocking(partitions lockSet, build func(*commit)) error {
	return s.updateSized(0, partitions, build)
}

// Pebble reuses the memory of a batch up to this size. A larger one becomes a memtable by itself.
const maxReusedBytes = 4 << 20

// updateSized is updateLocking for a commit of about sizeBytes, which then need not grow by copying.
func (s *Store) updateSized(sizeBytes int, partitions lockSet, build func(*commit)) error {
	batch := s.db.NewBatchWithSize(sizeBytes, pebble.WithMaxRetainedSizeBytes(maxReusedBytes))
	garbage, err := s.apply(batch, partitions, build)
	if err == nil {
		err = batch.SyncWait()
	}
	if err != nil {
		return s.fail(err)
	}
	_ = batch.Close()
	if garbage {
		s.reclaimer.wake()
	}
	return storageError(s.folder.Err())
}

func (s *Store) apply(batch *pebble.Batch, partitions lockSet, build func(*commit)) (garbage bool, err error) {
	partitions = partitions.lock()
	defer partitions.unlock()

	// Building changes memory ahead of the disk. If it goes no further, the two differ for good.
	interrupted := true
	defer func() {
		if interrupted {
			s.folder.Fail(errors.New("a write to the log was interrupted by a panic"))
		}
	}()
	c := commit{batch: batch}
	build(&c)
	if c.garbage > 0 {
		s.reclaimer.note(&c)
	}
	if !batch.Empty() {
		err = s.db.ApplyNoSyncWait(batch, pebble.Sync)
	}
	interrupted = false
	return c.garbage > 0, err
}

// fail stops the broker. After a write has failed nobody knows what the disk holds.
func (s *Store) fail(err error) error {
	err = fmt.Errorf("writing to the log: %w", err)
	s.folder.Fail(err)
	return storageError(err)
}

// lockSet is partitions whose writing locks are taken together.
type lockSet []*Partition

// lock takes the locks in one order for all callers, and returns the set without repeats.
func (set lockSet) lock() lockSet {
	slices.SortFunc(set, func(a, b *Partition) int { return cmp.Compare(a.rank, b.rank) })
	set = slices.Compact(set)
	for _, p := range set {
		p.writing.Lock()
	}
	return set
}

func (set lockSet) unlock() {
	for _, p := range set {
		p.writing.Unlock()
	}
}
