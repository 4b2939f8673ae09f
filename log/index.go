package log

import (
	"iter"

	"github.com/cockroachdb/pebble/v2"
)

// indexEntry describes one batch, so that searches and retention need not read it.
type indexEntry struct {
	base, last     int64
	sizeBytes      int64
	appendedBytes  int64 // the bytes appended to the partition, up to and including this batch
	maxTime        int64 // the largest timestamp of the records that are left
	runningMaxTime int64 // the largest ever appended so far, which never falls and so can be bisected
	agedTime       int64 // see moment.aged
	committed      int64 // the high watermark when it was written, which saves a key for that
}

// appendTo encodes the entry, less the last offset, which is in the key.
// Fields that lie close to another are stored as the difference.
func (e *indexEntry) appendTo(row []byte) []byte {
	return appendRow(row, e.last-e.base, e.sizeBytes, e.appendedBytes,
		e.maxTime, e.runningMaxTime-e.maxTime, e.agedTime-e.maxTime, e.last-e.committed)
}

func (e *indexEntry) parse(key, row []byte) error {
	err := parseRow(row, &e.base, &e.sizeBytes, &e.appendedBytes,
		&e.maxTime, &e.runningMaxTime, &e.agedTime, &e.committed)
	e.last = suffixOf(key, 0)
	e.base, e.committed = e.last-e.base, e.last-e.committed
	e.runningMaxTime += e.maxTime
	e.agedTime += e.maxTime
	return err
}

// index reads a range of a partition's entries. After an error it finds nothing more.
type index struct {
	p        *Partition
	it       *pebble.Iterator
	from, to int64
	err      error
}

// withIndex lends use the entries whose last offset is at least from and below to.
func (p *Partition) withIndex(from, to int64, use func(*index) error) error {
	to = max(from, to)
	return p.store.iterate(kindIndex.key(p.id, from), kindIndex.key(p.id, to), func(it *pebble.Iterator) error {
		x := index{p: p, it: it, from: from, to: to}
		if err := use(&x); err != nil {
			return err
		}
		return x.err
	})
}

func (x *index) current(valid bool) (e indexEntry, ok bool) {
	if x.err == nil {
		x.err = x.it.Error()
	}
	if valid && x.err == nil {
		var row []byte
		if row, x.err = x.it.ValueAndErr(); x.err == nil {
			x.err = e.parse(x.it.Key(), row)
		}
	}
	return e, valid && x.err == nil
}

func (x *index) last() (indexEntry, bool) { return x.current(x.it.Last()) }

// seek returns the entry of the first batch that ends at or after offset.
func (x *index) seek(offset int64) (indexEntry, bool) {
	return x.current(x.it.SeekGE(kindIndex.key(x.p.id, offset)))
}

// since yields the entries from that of [index.seek] on.
func (x *index) since(offset int64) iter.Seq[indexEntry] {
	return func(yield func(indexEntry) bool) {
		e, ok := x.seek(offset)
		for ok && yield(e) {
			e, ok = x.current(x.it.Next())
		}
	}
}

// bisect returns an offset before which every batch has only timestamps below timestamp.
func (x *index) bisect(timestamp int64) int64 {
	low, high := x.from, x.to
	for low < high {
		middle := low + (high-low)/2
		if e, ok := x.seek(middle); ok && e.runningMaxTime < timestamp {
			low = e.last + 1
		} else {
			high = middle
		}
	}
	return low
}
