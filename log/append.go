package log

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Origin says where a write comes from, which decides how it is checked.
type Origin uint8

const (
	// FromClient is a producer's write. Its epoch and sequences are checked.
	FromClient Origin = iota

	// FromCoordinator is the broker's own write. It has no sequences, and may use the
	// free-space reserve, so that consumers can go on draining a full disk.
	FromCoordinator

	// FromLeader is a follower's copy. It keeps its offsets and leader epochs, and may leave gaps.
	FromLeader
)

// Write is one partition's share of an append, and its outcome.
type Write struct {
	Partition *Partition

	// Batches are stored all or none. Unless they are FromLeader, they are given their
	// offsets and leader epoch in place. The store keeps no reference to them.
	Batches []protocol.Batch

	Origin      Origin
	LeaderEpoch int32 // checked against [Partition.Fence]
	Fsync       bool  // wait for the disk itself, whatever the folder's setting

	// For a producer's retry these are the first try's. After an error they are -1.
	BaseOffset, LastOffset int64
	MaxTimestamp           int64
	Err                    error

	inFlight bool // it counts in Partition.inFlight
}

// moment is when a commit is made, in milliseconds.
type moment struct {
	calendar int64 // calendar time
	skew     int64 // how far that is ahead of the clocks of producers
}

func (s *Store) now() moment {
	return moment{s.calendar.Now().UnixMilli(), s.calendar.Skew().Milliseconds()}
}

// Append stores the writes in one commit, and returns when they are durable and can
// be read. Each succeeds or fails on its own. Concurrent calls share a write to the disk.
func (s *Store) Append(writes []Write) {
	err := s.enter()
	if err == nil {
		defer s.leave()
		err = s.append(writes)
	} else {
		for i := range writes {
			writes[i].Err = nil
		}
	}
	for i := range writes {
		w := &writes[i]
		if w.Err == nil {
			w.Err = err
		}
		if w.Err != nil {
			w.BaseOffset, w.LastOffset, w.MaxTimestamp = -1, -1, protocol.NoTimestamp
		}
	}
}

func (s *Store) append(writes []Write) error {
	partitions := s.admit(writes, make(lockSet, 0, 16))
	if len(partitions) == 0 {
		return nil
	}
	durable := false
	defer func() {
		for i := range writes {
			if w := &writes[i]; w.inFlight {
				w.Partition.land(w, durable)
			}
		}
	}()

	now, fsync := s.now(), false
	err := s.updateLocking(partitions, func(c *commit) {
		for i := range writes {
			if w := &writes[i]; w.Err == nil {
				w.Err = w.Partition.append(c, w, now)
				fsync = fsync || w.Fsync && w.Err == nil
			}
		}
	})
	if err == nil && fsync {
		if err = s.db.Sync(); err != nil {
			err = s.fail(err)
		}
	}
	durable = err == nil
	return err
}

// admit refuses the writes that the disk has no room for, before they can queue up behind
// one that is waiting for room. It adds the partitions of the others to set.
func (s *Store) admit(writes []Write, set lockSet) lockSet {
	noRoom := storageError(s.db.Room())
	for i := range writes {
		w := &writes[i]
		if w.Err = noRoom; w.Origin == FromCoordinator && !s.held() {
			w.Err = nil
		}
		if w.Err == nil {
			set = append(set, w.Partition)
		}
	}
	return set
}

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

// land ends the flight of a write. Commits become durable in order, so
// whichever lands first may show readers the earlier ones too.
func (p *Partition) land(w *Write, durable bool) {
	if durable {
		p.change(func(v *view) { v.end = max(v.end, w.LastOffset+1) })
	}
	w.inFlight = false
	p.inFlight.Done()
}

// aged returns the calendar time from which a batch's age counts. Producers know nothing
// of the skew, so without it a new batch would be as old as the calendar was advanced.
func (m moment) aged(timestamp int64) int64 {
	if timestamp < 0 {
		return m.calendar
	}
	return min(timestamp, math.MaxInt64-m.skew) + m.skew
}
