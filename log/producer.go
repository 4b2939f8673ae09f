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

	CoordinatorEpoch int32 // of its newest marker, or -1
	TransactionStart int64 // the first offset of its open transaction, or -1
}

// Producers returns the producers that have written to the partition and not expired, by id.
func (p *Partition) Producers() []Producer {
	p.writing.Lock()
	defer p.writing.Unlock()
	all := make([]Producer, 0, len(p.producers))
	for id, h := range p.producers {
		e, _ := h.newest()
		producer := Producer{id, e.epoch, e.lastSequence, e.maxTime, e.coordinatorEpoch, none}
		if e.isOpen() {
			producer.TransactionStart = e.txnFirst
		}
		all = append(all, producer)
	}
	slices.SortFunc(all, func(a, b Producer) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// ExpireProducers forgets the producers that have written nothing for idle, in calendar time.
// It goes by when a batch was written, so one that replays old records stays protected.
// A producer stays while its transaction is unstable.
func (p *Partition) ExpireProducers(idle time.Duration) error {
	if err := p.enter(); err != nil {
		return err
	}
	defer p.store.leave()
	deadline := p.store.now().calendar - idle.Milliseconds()
	return p.store.updateLocking(lockSet{p}, func(c *commit) {
		p.newcomers.expire(deadline)
		committed := p.Committed()
		for id, h := range p.producers {
			if e, _ := h.newest(); e.writtenAt <= deadline && !e.isOpen() && (!e.isMarker || e.last < committed) {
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
	delete(p.newcomers, id)
	c.put(e.appendTo(make([]byte, 0, maxRowBytes)), kindProducer, p.id, id, e.last)
	if batch.IsTransactional() {
		p.noteTransaction(c, batch, e)
	}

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
	p.forgetAborts(c, offset, afterAll)
	p.change(func(v *view) { v.unstable = p.producers.findUnstable() })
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

// appendTo leaves out the fields of transactions for a producer that has none.
func (e *producerEntry) appendTo(row []byte) []byte {
	row = appendRow(row, e.last-e.base, int64(e.epoch), int64(e.firstSequence), int64(e.lastSequence), e.maxTime, e.writtenAt)
	switch {
	case e.isMarker:
		return appendRow(row, e.txnFirst, int64(e.coordinatorEpoch), 1)
	case e.txnFirst != none || e.coordinatorEpoch >= 0:
		return appendRow(row, e.txnFirst, int64(e.coordinatorEpoch), 0)
	}
	return row
}

func (e *producerEntry) parse(key, row []byte) error {
	var delta, epoch, first, last, isMarker int64
	coordinatorEpoch := int64(-1)
	e.txnFirst = none
	err := parseRow(row, &delta, &epoch, &first, &last, &e.maxTime, &e.writtenAt, nil, &e.txnFirst, &coordinatorEpoch, &isMarker)
	e.last = suffixOf(key, 1)
	e.base, e.epoch, e.firstSequence, e.lastSequence = e.last-delta, int16(epoch), int32(first), int32(last)
	e.coordinatorEpoch, e.isMarker = int32(coordinatorEpoch), isMarker != 0
	return err
}
