package log

import (
	"github.com/cockroachdb/pebble/v2"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Read returns whole batches, from the first that ends at or after offset, as long as they
// end below limit and fit in maxBytes together. With atLeastOne, the first need not fit.
// An offset outside the bounds is OFFSET_OUT_OF_RANGE.
//
// The batches stay valid for ever. Other readers may share them, so they must not be changed.
func (p *Partition) Read(offset, limit int64, maxBytes int, atLeastOne bool) ([]protocol.Batch, error) {
	if err := p.enter(); err != nil {
		return nil, err
	}
	defer p.store.leave()
	limit, err := p.clamp(offset, limit)
	if err != nil || offset >= limit {
		return nil, err
	}
	b := budget{leftBytes: maxBytes, oneFree: atLeastOne}
	if batches, ok := p.store.cache.read(&p.tail, offset, limit, b); ok {
		return batches, nil
	}
	return p.readStored(offset, limit, b)
}

// clamp lowers limit to the end of the log, and checks that offset is within the bounds.
func (p *Partition) clamp(offset, limit int64) (int64, error) {
	v := p.view()
	switch {
	case v.deleted:
		return 0, p.errDeleted()
	case offset < v.start || offset > v.end:
		return 0, protocol.Errorf(kerr.OffsetOutOfRange, "offset %d is outside the log, which runs from %d to %d", offset, v.start, v.end)
	}
	return min(limit, v.end), nil
}

func (p *Partition) readStored(offset, limit int64, b budget) ([]protocol.Batch, error) {
	var batches []protocol.Batch
	err := p.store.iterate(kindRecords.key(p.id, offset), kindRecords.key(p.id, limit), func(it *pebble.Iterator) error {
		// Bounds move before batches go. So if the offset is still within
		// them, this iterator will not skip a deleted batch unnoticed.
		limit, err := p.clamp(offset, limit)
		if err != nil {
			return err
		}
		var copies arena
		for ok := it.First(); ok && suffixOf(it.Key(), 0) < limit; ok = it.Next() {
			if lazy := it.LazyValue(); !b.take(lazy.Len()) {
				return nil
			}
			value, err := it.ValueAndErr() // Pebble verifies the checksum of what it reads from a file.
			if err != nil {
				return err
			}
			batches = append(batches, copies.clone(value, b.leftBytes))
		}
		p.store.cache.follow(&p.tail)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return batches, nil
}

// budget is how much more a read may return.
type budget struct {
	leftBytes int
	oneFree   bool
}

func (b *budget) take(sizeBytes int) bool {
	if sizeBytes > b.leftBytes && !b.oneFree {
		return false
	}
	b.leftBytes, b.oneFree = b.leftBytes-sizeBytes, false
	return true
}

// arena copies many small values with few allocations.
type arena struct {
	chunk []byte
}

// clone copies value. At most moreBytes will follow it.
func (a *arena) clone(value []byte, moreBytes int) []byte {
	const smallBytes, maxChunkBytes = 4 << 10, 64 << 10
	if len(value) > smallBytes {
		return append([]byte(nil), value...)[:len(value):len(value)]
	}
	if len(value) > cap(a.chunk)-len(a.chunk) {
		a.chunk = make([]byte, 0, len(value)+max(0, min(2*cap(a.chunk), maxChunkBytes, moreBytes)))
	}
	at := len(a.chunk)
	a.chunk = append(a.chunk, value...)
	return a.chunk[at:len(a.chunk):len(a.chunk)]
}
