package log

import (
	"slices"
	"sort"
)

// epoch is the first offset that a leader wrote.
type epoch struct {
	number int32
	start  int64
}

// epochs rises in both number and start. Views share it, so it is never changed in place.
type epochs []epoch

// last returns the newest epoch, or -1.
func (es epochs) last() int32 {
	if len(es) == 0 {
		return -1
	}
	return es[len(es)-1].number
}

// before returns how many epochs start below offset.
func (es epochs) before(offset int64) int {
	return sort.Search(len(es), func(i int) bool { return es[i].start >= offset })
}

// EpochAt returns the leader epoch in force at an offset, or -1 if it lies before the log or before any epoch.
func (p *Partition) EpochAt(offset int64) int32 {
	v := p.view()
	if offset < v.start {
		return -1
	}
	return v.epochs[:v.epochs.before(min(offset, noLimit-1)+1)].last()
}

// LastEpoch returns the leader epoch of the newest batch, or -1. It outlasts that batch's retention.
func (p *Partition) LastEpoch() int32 { return p.view().epochs.last() }

// EpochEnd returns the log's largest leader epoch that is not above epoch, and the
// offset at which that ends. If all are above, it returns epoch and the start of the
// first. If there is none, it returns -1 and the end of the log.
func (p *Partition) EpochEnd(epoch int32) (found int32, end int64) {
	v := p.view()
	above := sort.Search(len(v.epochs), func(i int) bool { return v.epochs[i].number > epoch })
	if above == len(v.epochs) {
		return v.epochs.last(), v.end
	}
	if above > 0 {
		epoch = v.epochs[above-1].number
	}
	return epoch, min(max(v.epochs[above].start, v.start), v.end)
}

func (p *Partition) beginEpoch(c *commit, es epochs, e epoch) epochs {
	c.put(appendRow(nil, int64(e.number)), kindEpoch, p.id, e.start)
	return append(slices.Clip(es), e)
}

// keepEpochs returns es[from:to], and deletes the rest.
func (p *Partition) keepEpochs(c *commit, es epochs, from, to int) epochs {
	for _, e := range slices.Concat(es[:from], es[to:]) {
		c.remove(kindEpoch, p.id, e.start)
	}
	return es[from:to]
}

func (p *Partition) loadEpochs() (es epochs, err error) {
	err = p.store.scan(kindEpoch.key(p.id), kindEpoch.key(p.id, afterAll), func(key, row []byte) error {
		var number int64
		err := parseRow(row, &number)
		es = append(es, epoch{int32(number), suffixOf(key, 0)})
		return err
	})
	return es, err
}
