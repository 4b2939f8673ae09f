package log

import (
	"cmp"
	"slices"
	"time"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Producer is what a partition knows of an idempotent producer.
type Producer struct {
	ID            int64
	Epoch         int16
	LastSequence  int32 // -1 if it has sent nothing in this epoch
	LastTimestamp int64 // the largest of its newest batch
}

// Producers returns the producers that have written to the partition and not expired, by id.
func (p *Partition) Producers() []Producer {
	p.writing.Lock()
	defer p.writing.Unlock()
	all := make([]Producer, 0, len(p.producers))
	for id, h := range p.producers {
		e, _ := h.newest()
		all = append(all, Producer{ID: id, Epoch: e.epoch, LastSequence: e.lastSequence, LastTimestamp: e.maxTime})
	}
	slices.SortFunc(all, func(a, b Producer) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// ExpireProducers forgets the producers that have written nothing for idle, in calendar time.
// It goes by when a batch was written, so one that replays old records stays protected.
func (p *Partition) ExpireProducers(idle time.Duration) error {
	if err := p.enter(); err != nil {
		return err
	}
	defer p.store.leave()
	deadline := p.store.now().calendar - idle.Milliseconds()
	return p.store.updateLocking(lockSet{p}, func(c *commit) {
		for id, h := range p.producers {
			if e, _ := h.newest(); e.writtenAt <= deadline {
				p.keepHistory(c, id, h, 0)
			}
		}
	})
}

// noteProducer adds a placed batch to its producer's history, and drops what is outdated.
func (p *Partition) noteProducer(c *commit, batch protocol.Batch, committed int64, now moment) {
	id := batch.ProducerID()
	h := p.producers[id]
	state, known := h.newest()
	e := state.after(batch, known)
	e.writtenAt = now.calendar
	c.put(e.appendTo(make([]byte, 0, maxRowBytes)), kindProducer, p.id, id, e.last)

	outdated := h.outdated(committed)
	for _, old := range h[:outdated] {
		c.remove(kindProducer, p.id, id, old.last)
	}
	p.setHistory(id, append(slices.Delete(h, 0, outdated), e))
}

// rewindProducers forgets the batches from offset on.
func (p *Partition) rewindProducers(c *commit, offset int64) {
	for id, h := range p.producers {
		p.keepHistory(c, id, h, h.before(offset))
	}
}

// keepHistory deletes all but the n oldest entries of a producer.
func (p *Partition) keepHistory(c *commit, id int64, h history, n int) {
	for _, e := range h[n:] {
		c.remove(kindProducer, p.id, id, e.last)
	}
	p.setHistory(id, h[:n])
}

func (p *Partition) setHistory(id int64, h history) {
	switch {
	case len(h) == 0:
		delete(p.producers, id)
	case p.producers == nil:
		p.producers = producers{id: h}
	default:
		p.producers[id] = h
	}
}

func (p *Partition) loadProducers() error {
	return p.store.scan(kindProducer.key(p.id), kindProducer.key(p.id, afterAll), func(key, row []byte) error {
		var e producerEntry
		err := e.parse(key, row)
		id := suffixOf(key, 0)
		p.setHistory(id, append(p.producers[id], e))
		return err
	})
}

func (e *producerEntry) appendTo(row []byte) []byte {
	return appendRow(row, e.last-e.base, int64(e.epoch), int64(e.firstSequence), int64(e.lastSequence), e.maxTime, e.writtenAt)
}

func (e *producerEntry) parse(key, row []byte) error {
	var delta, epoch, first, last int64
	err := parseRow(row, &delta, &epoch, &first, &last, &e.maxTime, &e.writtenAt)
	e.last = suffixOf(key, 1)
	e.base, e.epoch, e.firstSequence, e.lastSequence = e.last-delta, int16(epoch), int32(first), int32(last)
	return err
}
