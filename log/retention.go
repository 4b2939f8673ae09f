package log

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// DeleteBefore moves the start of the log up to offset, and the high watermark with it if
// that is lower. A batch that straddles the offset stays whole. An offset beyond the end is
// OFFSET_OUT_OF_RANGE. As in Kafka, producers are remembered after their records have gone.
func (p *Partition) DeleteBefore(offset int64) error {
	return p.trim(func(v view) error {
		if offset > v.end {
			return protocol.Errorf(kerr.OffsetOutOfRange, "offset %d is beyond the log end %d", offset, v.end)
		}
		freedBytes, err := p.sizeBetween(v.start, offset)
		if err != nil {
			return err
		}
		return p.moveStart(offset, freedBytes)
	})
}

// Retain deletes stable batches from the start of the log for as long as they are older
// than maxAgeMillis, or what follows them still fills maxBytes. Either may be -1 for no limit.
func (p *Partition) Retain(maxAgeMillis, maxBytes int64) error {
	return p.trim(func(v view) error {
		now := p.store.now().calendar
		start, freedBytes := v.start, int64(0)
		err := p.withIndex(v.start, v.stable(), func(x *index) error {
			for e := range x.since(v.start) {
				tooOld := maxAgeMillis >= 0 && now-e.agedTime > maxAgeMillis
				tooLarge := maxBytes >= 0 && v.sizeBytes()-freedBytes-e.sizeBytes >= maxBytes
				if !tooOld && !tooLarge {
					break
				}
				start, freedBytes = e.last+1, freedBytes+e.sizeBytes
			}
			return nil
		})
		if err != nil {
			return err
		}
		return p.moveStart(start, freedBytes)
	})
}

// trim runs a job that removes batches. No other does meanwhile, but appends go on.
func (p *Partition) trim(job func(view) error) error {
	if err := p.store.enter(); err != nil {
		return err
	}
	defer p.store.leave()
	p.trimming.Lock()
	defer p.trimming.Unlock()
	v := p.view()
	if v.deleted {
		return p.errDeleted()
	}
	return job(v)
}

// sizeBetween returns the bytes of the batches whose last offset is at least from and below to.
func (p *Partition) sizeBetween(from, to int64) (sizeBytes int64, err error) {
	err = p.withIndex(from, to, func(x *index) error {
		for e := range x.since(from) {
			sizeBytes += e.sizeBytes
		}
		return nil
	})
	return sizeBytes, err
}

func (p *Partition) moveStart(start, freedBytes int64) error {
	before, _ := p.Bounds()
	if start <= before {
		return nil
	}
	return p.store.updateLocking(lockSet{p}, func(c *commit) {
		p.change(func(v *view) {
			v.start, v.committed = start, max(v.committed, start)
			v.discardedBytes += freedBytes
			v.epochs = p.keepEpochs(c, v.epochs, max(0, v.epochs.before(start+1)-1), len(v.epochs))
		})
		if start == p.next {
			p.maxTime = protocol.NoTimestamp
		}
		c.removeBatches(p.id, before, start, freedBytes)
		p.forgetAborts(c, before, start)
		p.saveState(c)
	})
}
