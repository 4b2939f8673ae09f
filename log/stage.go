package log

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// append adds a write to c, or changes nothing and says why. The caller holds the writing lock.
func (p *Partition) append(c *commit, w *Write, now moment) error {
	v := p.view()
	switch {
	case v.deleted:
		return p.errDeleted()
	case w.LeaderEpoch < v.fence:
		return protocol.Errorf(kerr.NotLeaderForPartition, "leader epoch %d of partition %s is over", w.LeaderEpoch, p.id)
	}
	if err := checkPlacement(w, p.next, v.epochs.last()); err != nil {
		return err
	}
	if w.Origin == FromClient && p.producers.recognise(w) {
		c.barrier() // The first try may still be in flight.
	} else {
		if err := p.producers.check(w); err != nil {
			return err
		}
		if w.Origin == FromClient {
			if err := p.newcomers.allow(w.Batches[0]); err != nil {
				return err
			}
		}
		p.stage(c, w, v, now)
	}
	w.inFlight = true
	p.inFlight.Add(1)
	return nil
}

// checkPlacement makes sure that neither offsets nor leader epochs would go back.
func checkPlacement(w *Write, next int64, epoch int32) error {
	if len(w.Batches) == 0 {
		return protocol.Errorf(kerr.InvalidRecord, "a write needs at least one batch")
	}
	for i, batch := range w.Batches {
		if len(batch) < batchHeaderBytes {
			return protocol.Errorf(kerr.CorruptMessage, "a batch of %d bytes has no whole header", len(batch))
		}
		base, batchEpoch := next, w.LeaderEpoch
		if w.Origin == FromLeader {
			base, batchEpoch = batch.BaseOffset(), batch.LeaderEpoch()
		}
		delta := batch.LastOffset() - batch.BaseOffset()
		switch {
		case delta < 0 || base >= math.MaxInt64-delta-1:
			return protocol.Errorf(kerr.InvalidRecord, "batch %d has no valid range of offsets", i)
		case base < next:
			return protocol.Errorf(kerr.OffsetOutOfRange, "a batch starts at offset %d, below the log end %d", base, next)
		case batchEpoch < epoch:
			return protocol.Errorf(kerr.NotLeaderForPartition, "the log has reached leader epoch %d, above %d", epoch, batchEpoch)
		}
		next, epoch = base+delta+1, batchEpoch
	}
	return nil
}

// stage adds the batches of an accepted write to c, with all that follows from them.
func (p *Partition) stage(c *commit, w *Write, v view, now moment) {
	if !p.stored {
		p.saveState(c)
	}
	w.MaxTimestamp = protocol.NoTimestamp
	for _, batch := range w.Batches {
		if w.Origin != FromLeader {
			batch.Place(p.next, w.LeaderEpoch)
		}
		v.appendedBytes += int64(len(batch))
		p.maxTime = max(p.maxTime, batch.MaxTimestamp())
		entry := indexEntry{
			base: batch.BaseOffset(), last: batch.LastOffset(),
			sizeBytes: int64(len(batch)), appendedBytes: v.appendedBytes,
			maxTime: batch.MaxTimestamp(), runningMaxTime: p.maxTime, agedTime: now.aged(batch.MaxTimestamp()),
			committed: v.committed,
		}
		c.put(batch, kindRecords, p.id, entry.last)
		c.put(entry.appendTo(make([]byte, 0, maxRowBytes)), kindIndex, p.id, entry.last)
		if batch.LeaderEpoch() > v.epochs.last() {
			v.epochs = p.beginEpoch(c, v.epochs, epoch{batch.LeaderEpoch(), entry.base})
		}
		if batch.ProducerID() >= 0 {
			p.noteProducer(c, batch, v.committed, now)
		}
		p.store.cache.add(&p.tail, p.next, batch)
		p.next, w.MaxTimestamp = entry.last+1, max(w.MaxTimestamp, entry.maxTime)
	}
	w.BaseOffset, w.LastOffset = w.Batches[0].BaseOffset(), p.next-1
	p.change(func(to *view) {
		to.appendedBytes, to.epochs, to.savedCommitted = v.appendedBytes, v.epochs, v.committed
	})
}

// moment is when a commit is made, in milliseconds.
type moment struct {
	calendar int64 // calendar time
	skew     int64 // how far that is ahead of the clocks of producers
}

func (s *Store) now() moment {
	return moment{s.calendar.Now().UnixMilli(), s.calendar.Skew().Milliseconds()}
}

// aged returns the calendar time from which a batch's age counts. Producers know nothing
// of the skew, so without it a new batch would be as old as the calendar was advanced.
func (m moment) aged(timestamp int64) int64 {
	if timestamp < 0 {
		return m.calendar
	}
	return min(timestamp, math.MaxInt64-m.skew) + m.skew
}
