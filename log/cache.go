package log

import (
	"slices"
	"sort"
	"sync"

	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	cacheBytes = 32 << 20

	// cacheOverheadBytes is what a batch costs beyond its own bytes: a slot and a slice header.
	cacheOverheadBytes = 64
)

// cache keeps the newest batches of a store, for the readers that keep up with them.
// A cached batch is never changed, so they all share it. The oldest leaves first.
type cache struct {
	maxBytes int

	mu    sync.Mutex
	bytes int
	slots []slot
}

// slot is the room taken by one batch, until its turn comes even if its tail was cleared.
type slot struct {
	tail  *tail
	last  int64
	bytes int
}

// tail is every batch of a partition that ends at or after from, or none.
type tail struct {
	from    int64
	batches []protocol.Batch

	// Copying batches is wasted while nobody reads them. A reader that reaches the
	// end turns it on, and it stops when a batch leaves that nobody has asked for.
	followed bool
	readTo   int64
}

// add notes a batch that was appended when the log ended at end.
func (c *cache) add(t *tail, end int64, batch protocol.Batch) {
	if !c.wants(t, len(batch)) {
		return
	}
	batch = slices.Clone(batch) // Outside the lock, which the whole store shares.

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(t.batches) == 0 {
		t.from = end
	}
	t.batches = append(t.batches, batch)
	s := slot{t, batch.LastOffset(), len(batch) + cacheOverheadBytes}
	c.slots, c.bytes = append(c.slots, s), c.bytes+s.bytes
	for c.bytes > c.maxBytes {
		c.evict()
	}
}

func (c *cache) wants(t *tail, sizeBytes int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !t.followed || sizeBytes > c.maxBytes/4 {
		t.batches = nil // They would no longer reach the end.
		return false
	}
	return true
}

func (c *cache) evict() {
	s, t := c.slots[0], c.slots[0].tail
	c.slots[0] = slot{}
	c.slots, c.bytes = c.slots[1:], c.bytes-s.bytes
	for len(t.batches) > 0 && t.batches[0].LastOffset() <= s.last {
		t.from = t.batches[0].LastOffset() + 1
		t.batches[0], t.batches = nil, t.batches[1:]
		t.followed = t.followed && t.readTo >= t.from
	}
}

// read returns the batches from offset on that end below limit and fit b, if they are cached.
func (c *cache) read(t *tail, offset, limit int64, b budget) ([]protocol.Batch, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(t.batches) == 0 || offset < t.from {
		return nil, false
	}
	first := sort.Search(len(t.batches), func(i int) bool { return t.batches[i].LastOffset() >= offset })
	end := first
	for end < len(t.batches) && t.batches[end].LastOffset() < limit && b.take(len(t.batches[end])) {
		t.readTo = max(t.readTo, t.batches[end].LastOffset()+1)
		end++
	}
	return append([]protocol.Batch(nil), t.batches[first:end]...), true
}

// follow notes that a reader has caught up.
func (c *cache) follow(t *tail) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.followed = true
}

func (c *cache) clear(t *tail) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.batches, t.readTo = nil, 0
}
