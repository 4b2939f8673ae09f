package log

import (
	"cmp"

	"github.com/cockroachdb/pebble/v2"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Position is a record that a search found.
type Position struct {
	Offset      int64
	Timestamp   int64
	LeaderEpoch int32
}

// FindTime returns the first record whose timestamp is at least timestamp, among
// the batches that end below limit. Timestamps need not rise with the offsets.
func (p *Partition) FindTime(timestamp, limit int64) (Position, bool, error) {
	return p.search(limit, func(s *search) error { return s.first(timestamp) })
}

// FindMaxTime returns the first record with the largest timestamp, among the batches that end below limit.
func (p *Partition) FindMaxTime(limit int64) (Position, bool, error) {
	return p.search(limit, (*search).largest)
}

// search looks for a record: in the index first, then in the batches that may hold it.
type search struct {
	*index
	best  Position
	found bool
}

func (p *Partition) search(limit int64, run func(*search) error) (Position, bool, error) {
	if err := p.enter(); err != nil {
		return Position{}, false, err
	}
	defer p.store.leave()
	var s search
	start, end := p.Bounds()
	err := p.withIndex(start, min(limit, end), func(x *index) error {
		s.index = x
		return run(&s)
	})
	if err != nil {
		return Position{}, false, err
	}
	return s.best, s.found, nil
}

func (s *search) first(timestamp int64) error {
	for e := range s.since(s.bisect(timestamp)) {
		if e.maxTime < timestamp {
			continue
		}
		err := s.eachRecord(e, func(at Position) bool {
			if at.Timestamp >= timestamp {
				s.best, s.found = at, true
			}
			return !s.found
		})
		if err != nil || s.found {
			return err
		}
	}
	return nil
}

func (s *search) largest() error {
	newest, ok := s.last()
	if !ok || newest.runningMaxTime == protocol.NoTimestamp {
		return nil
	}
	if err := s.first(newest.runningMaxTime); err != nil || s.found {
		return err
	}

	// The record that set the running maximum is gone. Only the first batch can hold records
	// outside the log, so the answer is in that one or has the largest time of the rest.
	largest := int64(protocol.NoTimestamp)
	for e := range s.since(s.from) {
		if e.base >= s.from {
			largest = max(largest, e.maxTime)
			continue
		}
		err := s.eachRecord(e, func(at Position) bool {
			largest = max(largest, at.Timestamp)
			return true
		})
		if err != nil {
			return err
		}
	}
	if largest == protocol.NoTimestamp {
		return nil
	}
	return s.first(largest)
}

// eachRecord visits the records of a batch that lie within the log, until visit returns false.
func (s *search) eachRecord(e indexEntry, visit func(Position) bool) error {
	// A clone sees the same moment as the index, whatever has been compacted or deleted since.
	it, err := s.it.Clone(pebble.CloneOptions{IterOptions: &pebble.IterOptions{
		LowerBound: kindRecords.key(s.p.id, e.last), UpperBound: kindRecords.key(s.p.id, e.last+1),
	}})
	if err != nil {
		return err
	}
	defer it.Close()
	if !it.First() {
		return cmp.Or(it.Error(), errUnpaired)
	}
	value, err := it.ValueAndErr()
	if err != nil {
		return err
	}
	batch := protocol.Batch(value)
	return batch.Each(func(r protocol.Record) bool {
		return r.Offset < s.from || visit(Position{r.Offset, r.Timestamp, batch.LeaderEpoch()})
	})
}
