package log

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Truncate removes every batch that ends at or after offset, so the log may end below
// it afterwards. Leader epochs and producers go back to what they were at the new end.
// Below the start of the log, it is [Partition.Reset].
func (p *Partition) Truncate(offset int64) error {
	return p.rewrite(offset, func(v view) error {
		switch {
		case offset >= v.end:
			return nil
		case offset < v.start:
			return p.reset(offset)
		}
		return p.truncate(v, offset)
	})
}

// Reset empties the log, forgets its leader epochs and producers, and starts it anew at offset.
func (p *Partition) Reset(offset int64) error {
	return p.rewrite(offset, func(view) error { return p.reset(offset) })
}

// rewrite runs a job that moves the end of the log to offset, with no append in flight.
func (p *Partition) rewrite(offset int64, job func(view) error) error {
	if offset < 0 {
		return protocol.Errorf(kerr.OffsetOutOfRange, "a log cannot end at offset %d", offset)
	}
	return p.trim(func(view) error {
		p.writing.Lock()
		defer p.writing.Unlock()
		p.inFlight.Wait()
		return job(p.view())
	})
}

func (p *Partition) truncate(v view, offset int64) error {
	// What a restart would conclude from the entries that stay.
	end, appendedBytes, maxTime := v.start, v.discardedBytes, int64(protocol.NoTimestamp)
	var freedBytes int64
	err := p.withIndex(v.start, offset, func(x *index) error {
		if kept, ok := x.last(); ok {
			end, appendedBytes, maxTime = kept.last+1, kept.appendedBytes, kept.runningMaxTime
		}
		return nil
	})
	if err == nil {
		freedBytes, err = p.sizeBetween(end, noLimit)
	}
	if err != nil {
		return err
	}
	return p.store.update(func(c *commit) {
		p.change(func(v *view) {
			v.end, v.committed = end, min(v.committed, end)
			v.appendedBytes, v.discardedBytes = appendedBytes, appendedBytes-(v.sizeBytes()-freedBytes)
			v.epochs = p.keepEpochs(c, v.epochs, 0, v.epochs.before(end))
		})
		p.next, p.maxTime, p.cleanedTo = end, maxTime, min(p.cleanedTo, end)
		p.rewinds, p.backlog = p.rewinds+1, backlog{}
		p.store.cache.clear(&p.tail)
		p.rewindProducers(c, end)
		c.removeBatches(p.id, end, afterAll, freedBytes)
		p.saveState(c)
	})
}

func (p *Partition) reset(offset int64) error {
	return p.store.update(func(c *commit) {
		p.erase(c, offset)
		p.saveState(c)
	})
}

// delete adds the removal of the whole partition to c, and refuses all further use of it.
func (p *Partition) delete(c *commit) {
	p.trimming.Lock()
	defer p.trimming.Unlock()
	p.writing.Lock()
	defer p.writing.Unlock()
	p.inFlight.Wait()
	p.change(func(v *view) { v.deleted = true })
	if p.stored {
		p.erase(c, 0)
		c.remove(kindState, p.id)
	}
}

// erase removes all but the state key, and leaves an empty log at offset.
func (p *Partition) erase(c *commit, offset int64) {
	p.forgetAborts(c, 0, afterAll)
	p.change(func(v *view) {
		c.removeBatches(p.id, 0, afterAll, v.sizeBytes())
		p.keepEpochs(c, v.epochs, 0, 0)
		*v = view{start: offset, end: offset, committed: offset, fence: v.fence, deleted: v.deleted}
	})
	if len(p.producers) > 0 {
		c.removeRange(kindProducer, p.id, 0, afterAll)
	}
	p.next, p.maxTime, p.cleanedTo, p.producers = offset, protocol.NoTimestamp, 0, nil
	p.rewinds, p.backlog = p.rewinds+1, backlog{}
	p.store.cache.clear(&p.tail)
}
