package log

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// none stands for an offset that there is not.
const none = -1

// transaction is one that readers may not pass yet: it is open, or its marker is not committed.
type transaction struct {
	producer      int64
	first, marker int64 // marker is none while it is open
}

// stable returns the offset below which every record is committed and every transaction decided.
func (v *view) stable() int64 {
	for _, t := range v.unstable {
		if t.marker == none || t.marker >= v.committed {
			return max(v.start, min(t.first, v.committed))
		}
	}
	return v.committed
}

// Stable returns the last stable offset: the end of what a read_committed consumer may read.
func (p *Partition) Stable() int64 {
	v := p.view()
	return v.stable()
}

// Guard is what a partition had last heard of a producer. It is taken before the coordinator is asked
// whether a write belongs to a transaction, and a marker that lands in between makes it stale.
// Without that, such a write would open a transaction which nobody will ever end.
type Guard struct {
	Next int64 // after the producer's newest batch; 0 if there is none

	// FirstSequence demands sequence 0 of a producer that the partition does not know.
	FirstSequence bool
}

// Guard returns the guard for a transactional write, and whether the transaction is open here already.
// sequence is the first of the write, or -1 if it has none.
func (p *Partition) Guard(producer protocol.Producer, sequence int32) (g Guard, open bool) {
	p.writing.Lock()
	defer p.writing.Unlock()
	e, known := p.producers[producer.ID].newest()
	if !known && sequence >= 0 {
		p.newcomers.note(producer, sequence, p.store.now().calendar)
	}
	return e.guard(known), known && e.isOpen() && e.epoch == producer.Epoch
}

func (e producerEntry) guard(known bool) Guard {
	if !known {
		return Guard{}
	}
	return Guard{Next: e.last + 1}
}

func (e producerEntry) isOpen() bool { return e.txnFirst != none && !e.isMarker }

// allowsInTransaction applies the rules that concern transactions, after those of epochs and sequences.
func (e producerEntry) allowsInTransaction(batch protocol.Batch, known bool, w *Write) error {
	open, id := known && e.isOpen(), batch.ProducerID()
	marker, isMarker := batch.Marker()
	switch {
	case isMarker && known && marker.CoordinatorEpoch < e.coordinatorEpoch:
		return protocol.Errorf(kerr.TransactionCoordinatorFenced, "a later coordinator has ended a transaction of producer %d", id)
	case isMarker && open && w.RaisesEpoch && batch.ProducerEpoch() == e.epoch:
		return protocol.Errorf(kerr.InvalidProducerEpoch, "the marker is that of an earlier transaction of producer %d", id)
	case batch.IsControl():
	case !batch.IsTransactional() && open:
		return protocol.Errorf(kerr.InvalidTxnState, "producer %d has an open transaction, and the batch is not part of it", id)
	case !batch.IsTransactional(), open && e.epoch == batch.ProducerEpoch():
	case w.Guard.Next != e.guard(known).Next:
		return protocol.Errorf(kerr.InvalidTxnState, "the transaction of producer %d ended while this batch was on its way", id)
	case !known && w.Guard.FirstSequence && batch.BaseSequence() > 0:
		return protocol.Errorf(kerr.OutOfOrderSequenceNumber, "producer %d begins with sequence %d", id, batch.BaseSequence())
	}
	return nil
}

// noteTransaction follows a transactional batch, which has led to entry e.
func (p *Partition) noteTransaction(c *commit, batch protocol.Batch, e producerEntry) {
	opens := !e.isMarker && e.txnFirst == e.base
	if !opens && (!e.isMarker || e.txnFirst == none) {
		return
	}
	id := batch.ProducerID()
	marker, _ := batch.Marker()
	p.change(func(v *view) {
		// Views are shared, so the list is made anew. It sheds what has become stable.
		v.unstable = slices.DeleteFunc(slices.Clone(v.unstable), func(t transaction) bool { return t.marker != none && t.marker < v.committed })
		if opens {
			v.unstable = append(v.unstable, transaction{id, e.txnFirst, none})
			return
		}
		allEndedBelow := e.last + 1
		for i := range v.unstable {
			if t := &v.unstable[i]; t.producer == id && t.marker == none {
				t.marker = e.last
			} else if t.marker == none {
				allEndedBelow = min(allEndedBelow, t.first)
			}
		}
		if !marker.Commit {
			c.put(appendRow(nil, id, e.txnFirst, allEndedBelow), kindAborted, p.id, e.last)
			v.abortsBelow = e.last + 1
		}
	})
}

// findUnstable works the list out from the producers' histories, which reach back beyond all that is uncommitted.
func (ps producers) findUnstable() (unstable []transaction) {
	for id, h := range ps {
		for i, e := range h {
			if e.isMarker && e.txnFirst != none {
				unstable = append(unstable, transaction{id, e.txnFirst, e.last})
			} else if e.isOpen() && i == len(h)-1 {
				unstable = append(unstable, transaction{id, e.txnFirst, none})
			}
		}
	}
	slices.SortFunc(unstable, func(a, b transaction) int { return cmp.Compare(a.first, b.first) })
	return unstable
}

func (p *Partition) loadTransactions() error {
	p.v.unstable = p.producers.findUnstable()
	return p.store.iterate(kindAborted.key(p.id), kindAborted.key(p.id, afterAll), func(it *pebble.Iterator) error {
		if it.Last() {
			p.v.abortsBelow = suffixOf(it.Key(), 0) + 1
		}
		return nil
	})
}

// forgetAborts deletes the entries of the markers from one offset up to another.
func (p *Partition) forgetAborts(c *commit, from, to int64) {
	if from < p.view().abortsBelow {
		c.removeRange(kindAborted, p.id, from, to)
	}
}

// Aborted is a transaction whose records a read_committed consumer must skip.
type Aborted struct {
	ProducerID  int64
	FirstOffset int64
}

// Aborted returns the aborted transactions that overlap the offsets from one up to
// another, in the order of their markers. The range must lie below [Partition.Stable].
func (p *Partition) Aborted(from, to int64) ([]Aborted, error) {
	if err := p.enter(); err != nil {
		return nil, err
	}
	defer p.store.leave()
	aborted, err := p.aborted(from, to)
	if err == nil {
		_, err = p.clamp(from, to) // Entries go with the records, which the caller may have read before.
	}
	return aborted, err
}

func (p *Partition) aborted(from, to int64) (aborted []Aborted, err error) {
	if from >= p.view().abortsBelow {
		return nil, nil
	}
	err = p.store.iterate(kindAborted.key(p.id, from), kindAborted.key(p.id, afterAll), func(it *pebble.Iterator) error {
		var allEndedBelow int64
		for ok := it.First(); ok && allEndedBelow < to; ok = it.Next() {
			var a Aborted
			row, err := it.ValueAndErr()
			if err = cmp.Or(err, parseRow(row, &a.ProducerID, &a.FirstOffset, &allEndedBelow)); err != nil {
				return err
			}
			if a.FirstOffset < to {
				aborted = append(aborted, a)
			}
		}
		return nil
	})
	return aborted, err
}

// isAborted reports whether a stable batch belongs to an aborted transaction.
func (p *Partition) isAborted(batch protocol.Batch) (bool, error) {
	if !batch.IsTransactional() || batch.IsControl() {
		return false, nil
	}
	aborted, err := p.aborted(batch.BaseOffset(), batch.BaseOffset()+1)
	return slices.ContainsFunc(aborted, func(a Aborted) bool { return a.ProducerID == batch.ProducerID() }), err
}
