package log

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

// event is a batch of one record or marker, as it was written.
type event struct {
	offset, producer int64 // the producer is none outside a transaction
	leaderEpoch      int32
	key              string // empty for a marker
	commit           bool
}

// ledger is all that was ever written and not truncated. Compaction and deletion take nothing from it.
type ledger struct {
	events           []event
	start, committed int64
}

// ending returns the marker that ends the transaction of a record.
func (l *ledger) ending(record event) (marker event, ok bool) {
	i := slices.IndexFunc(l.events, func(e event) bool { return e.offset > record.offset && e.producer == record.producer && e.key == "" })
	if i < 0 {
		return event{}, false
	}
	return l.events[i], true
}

// stable is the last stable offset for a replica that has seen the records from an offset on.
func (l *ledger) stable(seenFrom int64) int64 {
	for _, e := range l.events[seenFrom:l.committed] {
		if marker, ended := l.ending(e); e.producer != none && e.key != "" && (!ended || marker.offset >= l.committed) {
			return max(l.start, e.offset)
		}
	}
	return l.committed
}

func (l *ledger) isVisible(e event) bool {
	marker, _ := l.ending(e)
	return e.key != "" && (e.producer == none || marker.commit)
}

// aborted lists the transactions that overlap a range, of those whose marker compaction has left.
func (l *ledger) aborted(from, to int64, stored map[int64]bool) (list []Aborted) {
	first := map[int64]int64{}
	for _, e := range l.events {
		began, open := first[e.producer]
		switch {
		case e.key == "":
			if delete(first, e.producer); open && !e.commit && stored[e.offset] && e.offset >= from && began < to {
				list = append(list, Aborted{e.producer, began})
			}
		case !open:
			first[e.producer] = e.offset
		}
	}
	return list
}

// transactor runs transactions in partition 0, and copies that to partition 1.
type transactor struct {
	*rig
	ledger
	leaderEpoch int32
	past        []ledger // what a power cut may go back to
}

func TestTransactionsMatchTheirModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &transactor{rig: newRig(t, disk.Options{})}
		m.chunkBytes = rapid.SampledFrom([]int{1, chunkBytes}).Draw(t, "chunkBytes")
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "write": m.write, "write more": m.write, "commit": m.commit, "compact": m.compact,
			"remove": m.remove, "restart": m.restart, "copy": m.copy,
		})
	})
}

func (m *transactor) write(t *rapid.T) {
	for range rapid.IntRange(1, 6).Draw(t, "batches") {
		e := event{
			offset: int64(len(m.events)), leaderEpoch: m.leaderEpoch,
			producer: rapid.Int64Range(none, 2).Draw(t, "producer"), key: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "key"),
		}
		producer, sequence := protocol.Producer{ID: e.producer}, int32(0)
		for _, known := range m.log(0).Producers() {
			if known.ID == e.producer {
				producer.Epoch, sequence = known.Epoch, known.LastSequence+1
			}
		}
		w := Write{Partition: m.log(0), LeaderEpoch: e.leaderEpoch}
		batch := protocol.NewBatch(protocol.CodecNone, protocol.Record{Key: []byte(e.key), Value: []byte("v")})
		switch {
		case e.producer == none:
		case rapid.IntRange(0, 2).Draw(t, "ends") == 0:
			e.key, e.commit, w.Origin = "", rapid.Bool().Draw(t, "commit"), FromCoordinator
			if w.RaisesEpoch = e.producer == 2; w.RaisesEpoch {
				producer.Epoch++
			}
			batch = protocol.NewMarker(producer, protocol.Marker{Commit: e.commit}, 0)
		default:
			w.Guard, _ = m.log(0).Guard(producer, sequence)
			batch.SetTransaction(producer)
			if w.Origin = FromCoordinator; e.producer > 0 { // Producer 0 commits offsets, which have no sequences.
				w.Origin = FromClient
				batch.SetProducer(producer.ID, producer.Epoch, sequence)
			}
		}
		w.Batches = []protocol.Batch{batch}
		m.must(m.try(w).Err)
		m.events = append(m.events, e)
		m.past = append(m.past, m.ledger)
	}
}

func (m *transactor) commit(t *rapid.T) {
	m.committed = max(m.committed, int64(len(m.events))-rapid.Int64Range(0, 3).Draw(t, "behind"))
	m.log(0).Commit(m.committed)
}

func (m *transactor) compact(t *rapid.T) {
	m.calendar.Advance(time.Hour)
	if rapid.Bool().Draw(t, "expire") {
		m.must(m.log(0).ExpireProducers(time.Minute))
	}
	m.must(m.log(0).Compact(t.Context(), Compaction{BufferBytes: rapid.SampledFrom([]int64{0, 1 << 20}).Draw(t, "bufferBytes")}))
}

func (m *transactor) remove(t *rapid.T) {
	switch p := m.log(0); rapid.SampledFrom([]string{"truncate", "truncate", "delete", "retain"}).Draw(t, "how") {
	case "truncate":
		end := rapid.Int64Range(m.committed, int64(len(m.events))).Draw(t, "end")
		m.must(p.Truncate(end))
		m.events, m.leaderEpoch = slices.Clone(m.events[:end]), m.leaderEpoch+1
	case "delete":
		m.start = rapid.Int64Range(m.start, m.committed).Draw(t, "start")
		m.must(p.DeleteBefore(m.start))
	case "retain":
		stable := m.stable(0)
		m.must(p.Retain(-1, rapid.Int64Range(0, 2000).Draw(t, "maxBytes")))
		if m.start, _ = p.Bounds(); m.start > stable {
			t.Fatalf("retention went to %d, past the last stable offset %d", m.start, stable)
		}
	}
}

func (m *transactor) restart(t *rapid.T) {
	if rapid.Bool().Draw(t, "clean") {
		m.reopen()
	} else {
		m.cutPower(rapid.SampledFrom([]int{0, 90}).Draw(t, "keptPercent"), rapid.Uint64().Draw(t, "seed"))
	}
	start, end := m.log(0).Bounds()
	stored := m.readAll(0)
	for _, l := range slices.Backward(m.past) {
		differs := func(b protocol.Batch) bool { return l.events[b.BaseOffset()].leaderEpoch != b.LeaderEpoch() }
		if l.start == start && int64(len(l.events)) == end && !slices.ContainsFunc(stored, differs) {
			l.events = slices.Clone(l.events)
			m.ledger, m.past, m.leaderEpoch = l, nil, m.leaderEpoch+1
			m.log(0).Commit(m.committed)
			return
		}
	}
	t.Fatalf("the log never ran from %d to %d with these batches", start, end)
}

// copy fills a new follower, which learns of transactions only from what compaction and deletion have left.
func (m *transactor) copy(t *rapid.T) {
	follower := m.log(1)
	m.must(follower.Reset(m.start))
	if batches := m.readAll(0); len(batches) > 0 {
		m.must(m.try(Write{Partition: follower, Batches: batches, Origin: FromLeader}).Err)
	}
	follower.Commit(m.committed)
	same(t, "the follower's last stable offset", []int64{follower.Stable()}, []int64{m.stable(m.start)})
	m.consume(t, 1)
	m.must(follower.Compact(t.Context(), Compaction{}))
	m.consume(t, 1)
}

func (m *transactor) check(t *rapid.T) {
	m.past = append(m.past, m.ledger)
	p, stable := m.log(0), m.stable(0)
	same(t, "last stable offset", []int64{p.Stable()}, []int64{stable})
	if stable > m.start {
		from := rapid.Int64Range(m.start, stable-1).Draw(t, "from")
		to := rapid.Int64Range(from+1, stable).Draw(t, "to")
		got, err := p.Aborted(from, to)
		m.must(err)
		same(t, fmt.Sprintf("aborted from %d to %d", from, to), got, m.aborted(from, to, m.stored(0)))
	}
	m.consume(t, 0)
}

func (m *transactor) stored(index int) map[int64]bool {
	offsets := map[int64]bool{}
	for _, batch := range m.readAll(index) {
		offsets[batch.BaseOffset()] = batch.Count() > 0
	}
	return offsets
}

// consume reads as a read_committed client does. It must get no aborted record, and miss only those that were replaced.
func (m *transactor) consume(t *rapid.T, index int) {
	p, seen := m.log(index), map[int64]bool{}
	maxBytes := rapid.SampledFrom([]int{1, 300, 1 << 20}).Draw(t, "fetchBytes")
	for offset := m.start; offset < p.Stable(); {
		batches, err := p.Read(offset, p.Stable(), maxBytes, true)
		m.must(err)
		if len(batches) == 0 {
			t.Fatalf("a consumer is stuck at %d, below the last stable offset %d", offset, p.Stable())
		}
		next := batches[len(batches)-1].LastOffset() + 1
		aborted, err := p.Aborted(offset, next)
		m.must(err)
		for _, batch := range batches {
			covers := func(a Aborted) bool { return a.ProducerID == batch.ProducerID() && a.FirstOffset <= batch.LastOffset() }
			if marker, ok := batch.Marker(); ok && !marker.Commit {
				aborted = slices.DeleteFunc(aborted, covers)
			}
			seen[batch.BaseOffset()] = !batch.IsControl() && batch.Count() > 0 && !slices.ContainsFunc(aborted, covers)
		}
		offset = next
	}
	stored, replaced := m.stored(index), map[string]bool{}
	for _, e := range slices.Backward(m.events[m.start:p.Stable()]) {
		visible := m.isVisible(e)
		if want := visible && (stored[e.offset] || !replaced[e.key]); seen[e.offset] != want {
			t.Fatalf("partition %d: reading %+v is %v, want %v", index, e, seen[e.offset], want)
		}
		replaced[e.key] = replaced[e.key] || visible
	}
}
