package coordinator

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"
)

// Timer is something that a machine wants to do later. The zero value is not set.
type Timer struct {
	due    time.Time
	serial uint64 // orders the timers of one instant
	fire   func(*Step)
}

// Timers holds the timers of one machine, the earliest first. The zero value is empty.
type Timers struct {
	queue  *btree.BTreeG[*Timer]
	serial uint64
}

func earlier(a, b *Timer) bool {
	return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.serial, b.serial)) < 0
}

func (ts *Timers) set(timer *Timer, due time.Time, fire func(*Step)) {
	if ts.queue == nil {
		ts.queue = btree.NewBTreeGOptions(earlier, btree.Options{NoLocks: true})
	}
	ts.cancel(timer)
	ts.serial++
	*timer = Timer{due, ts.serial, fire}
	ts.queue.Set(timer)
}

func (ts *Timers) cancel(timer *Timer) {
	if timer.fire != nil {
		ts.queue.Delete(timer)
		timer.fire = nil
	}
}

// Next returns when the earliest timer is due, if any is set.
func (ts *Timers) Next() (due time.Time, ok bool) {
	if ts.queue == nil || ts.queue.Len() == 0 {
		return time.Time{}, false
	}
	first, _ := ts.queue.Min()
	return first.due, true
}

// Pop removes the earliest timer and returns its function, or nil if none is due by now.
func (ts *Timers) Pop(now time.Time) func(*Step) {
	if due, ok := ts.Next(); !ok || due.After(now) {
		return nil
	}
	first, _ := ts.queue.PopMin()
	fire := first.fire
	first.fire = nil
	return fire
}
