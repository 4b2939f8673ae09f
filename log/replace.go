package log

import (
	"cmp"

	"github.com/kiesel-mq/kiesel/protocol"
)

// replacement is what compaction has left of a stored batch.
type replacement struct {
	batch    protocol.Batch
	oldBytes int64
	wasEmpty bool
	entry    indexEntry
}

// replace stores what a sieve has left of some batches, in one commit. The caller holds the trimming lock.
func (p *Partition) replace(changes []replacement, s *sieve) error {
	if len(changes) == 0 {
		return nil
	}
	if p.store.db.Room() != nil && !mostlyFrees(changes) {
		return errNoRoom
	}
	if err := p.reindex(changes); err != nil {
		return err
	}
	return p.store.updateLocking(lockSet{p}, func(c *commit) {
		var savedBytes int64
		for _, r := range changes {
			if r.batch.IsControl() && r.batch.Count() == 0 && !r.wasEmpty {
				c.remove(kindAborted, p.id, r.entry.last)
			}
			switch {
			case r.batch.Count() == 0 && !s.needsHeader(r.batch, p.producers):
				c.remove(kindRecords, p.id, r.entry.last)
				c.remove(kindIndex, p.id, r.entry.last)
				savedBytes += r.oldBytes
			case r.wasEmpty:
				continue
			default:
				c.put(r.batch, kindRecords, p.id, r.entry.last)
				c.put(r.entry.appendTo(make([]byte, 0, maxRowBytes)), kindIndex, p.id, r.entry.last)
				savedBytes += r.oldBytes - r.entry.sizeBytes // A delete horizon can make this negative.
			}
			c.garbage += r.oldBytes
		}
		if c.garbage > 0 {
			p.change(func(v *view) { v.discardedBytes += savedBytes })
			p.store.cache.clear(&p.tail)
			p.saveState(c)
		}
	})
}

// mostlyFrees reports whether the changes are worth the room that they take until the old batches' space comes back.
func mostlyFrees(changes []replacement) bool {
	var oldBytes, newBytes int64
	for _, r := range changes {
		oldBytes += r.oldBytes
		if r.batch.Count() > 0 {
			newBytes += int64(len(r.batch))
		}
	}
	return newBytes <= oldBytes/4
}

// reindex gives each replacement its index entry. The running totals and the age stay as they were.
func (p *Partition) reindex(changes []replacement) error {
	return p.withIndex(changes[0].batch.LastOffset(), noLimit, func(x *index) error {
		for i := range changes {
			r := &changes[i]
			e, ok := x.seek(r.batch.LastOffset())
			if !ok || e.last != r.batch.LastOffset() {
				return cmp.Or(x.err, errUnpaired)
			}
			e.sizeBytes, e.maxTime = int64(len(r.batch)), r.batch.MaxTimestamp()
			if r.batch.Count() == 0 {
				e.maxTime = protocol.NoTimestamp
			}
			r.entry = e
		}
		return nil
	})
}

// markCleaned notes that a pass has reached offset. The caller holds the trimming lock.
func (p *Partition) markCleaned(offset int64) error {
	if offset <= p.dirtyFrom(p.view()) {
		return nil
	}
	return p.store.updateLocking(lockSet{p}, func(c *commit) {
		p.cleanedTo = offset
		p.saveState(c)
	})
}
