package log

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Partition is the log of one partition. It is safe for concurrent use, and costs
// no goroutine, file or timer. Its locks are taken in the order in which they stand.
type Partition struct {
	store *Store
	id    protocol.PartitionID
	rank  int // its place in a lockSet

	// trimming admits one removal of batches at a time, which can then search without stalling appends.
	trimming sync.Mutex
	rewinds  int // how often the log was truncated or reset
	backlog  backlog

	// writing orders the commits. What it guards runs ahead of the disk by the appends in flight.
	writing   sync.Mutex
	inFlight  sync.WaitGroup
	stored    bool  // whether the state key exists
	next      int64 // the offset for the next record
	maxTime   int64 // the running maximum of the newest index entry
	cleanedTo int64 // the offset up to which the log has been compacted; changing it takes trimming too
	producers producers
	newcomers newcomers

	// mu is never held during I/O, so readers do not wait for the disk behind writers.
	mu sync.Mutex
	v  view

	tail tail // guarded by the store's cache
}

// view is a partition as readers see it.
type view struct {
	start, end     int64
	committed      int64
	savedCommitted int64 // the high watermark that a restart would find
	appendedBytes  int64 // the size of every batch appended and not truncated
	discardedBytes int64 // how much of that has been removed since
	epochs         epochs
	unstable       []transaction // by first offset; it may still hold some that have become stable
	abortsBelow    int64         // no abort marker lies at or above it
	fence          int32
	deleted        bool
}

func (v *view) sizeBytes() int64 { return v.appendedBytes - v.discardedBytes }

func (p *Partition) view() view {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.v
}

func (p *Partition) change(edit func(*view)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.v)
}

// load reads what a partition keeps in memory: a few small keys, and no records.
func (p *Partition) load() (err error) {
	v := &p.v
	p.maxTime = protocol.NoTimestamp
	p.stored, err = p.store.getRow(kindState.key(p.id), &v.start, &v.discardedBytes, &v.committed, &p.cleanedTo)
	if err != nil || !p.stored {
		return err
	}
	v.end, v.appendedBytes = v.start, v.discardedBytes
	err = p.withIndex(v.start, noLimit, func(x *index) error {
		if newest, ok := x.last(); ok {
			v.end, v.appendedBytes, p.maxTime = newest.last+1, newest.appendedBytes, newest.runningMaxTime
			v.committed = max(v.committed, newest.committed)
		}
		return nil
	})
	if err != nil {
		return err
	}
	p.next, v.savedCommitted = v.end, v.committed
	if v.epochs, err = p.loadEpochs(); err != nil {
		return err
	}
	if err := p.loadProducers(); err != nil {
		return err
	}
	return p.loadTransactions()
}

// saveState writes what the index cannot tell. The caller holds the writing lock.
func (p *Partition) saveState(c *commit) {
	p.stored = true
	p.change(func(v *view) {
		v.savedCommitted = v.committed
		c.put(appendRow(nil, v.start, v.discardedBytes, v.committed, p.cleanedTo), kindState, p.id)
	})
}

// enter is [Store.enter] for a call that needs the partition to exist.
func (p *Partition) enter() error {
	if p.view().deleted {
		return p.errDeleted()
	}
	return p.store.enter()
}

func (p *Partition) errDeleted() error {
	return protocol.Errorf(kerr.NotLeaderForPartition, "partition %s was deleted from this broker", p.id)
}

// Bounds returns the first offset of the log, and the one after its last durable record.
func (p *Partition) Bounds() (start, end int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.v.start, p.v.end
}

// Size returns the bytes of the log's batches.
func (p *Partition) Size() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.v.sizeBytes()
}

// Fence makes later writes with a leader epoch below epoch fail with NOT_LEADER_OR_FOLLOWER.
// Those already accepted still land: [Partition.Settle] waits for them.
func (p *Partition) Fence(epoch int32) {
	p.change(func(v *view) { v.fence = max(v.fence, epoch) })
}

// Settle waits until the writes that have been accepted are within the bounds, or have failed.
func (p *Partition) Settle() {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.inFlight.Wait()
}

// Commit raises the high watermark to offset, or to the log's end if that is lower.
// It does no I/O: the value is saved with the next write, or by [Store.Checkpoint].
func (p *Partition) Commit(offset int64) {
	p.change(func(v *view) { v.committed = max(v.committed, min(offset, v.end)) })
}

// Committed returns the high watermark, which lies within the bounds.
func (p *Partition) Committed() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.v.committed
}
