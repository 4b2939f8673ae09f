package log

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// model is a partition written for clarity: lists, searched from end to end.
type model struct {
	start, end int64
	committed  int64
	safeEnd    int64 // the highest that committed has been, which a clean truncation stays above
	batches    []modelBatch
	sent       []modelBatch // what idempotent producers wrote, deleted or not
	epochs     []epoch
}

type modelBatch struct {
	protocol.Batch
	hour int // how far the calendar had been advanced when it was written
}

func (m model) clone() model {
	m.batches, m.sent, m.epochs = slices.Clone(m.batches), slices.Clone(m.sent), slices.Clone(m.epochs)
	return m
}

func (m *model) sentBy(producer int64) []modelBatch {
	return slices.DeleteFunc(slices.Clone(m.sent), func(b modelBatch) bool { return b.ProducerID() != producer })
}

// judge returns the batch that a client's batch repeats, or why it is refused, or neither.
func (m *model) judge(batch protocol.Batch) (protocol.Batch, error) {
	earlier := m.sentBy(batch.ProducerID())
	if len(earlier) == 0 {
		return nil, nil
	}
	last, next := earlier[len(earlier)-1], int32(0)
	if batch.ProducerEpoch() < last.ProducerEpoch() {
		return nil, kerr.InvalidProducerEpoch
	}
	if batch.ProducerEpoch() == last.ProducerEpoch() {
		next = last.LastSequence() + 1
		for _, b := range earlier[max(0, len(earlier)-5):] {
			if b.ProducerEpoch() == batch.ProducerEpoch() && b.BaseSequence() == batch.BaseSequence() && b.Count() == batch.Count() {
				return b.Batch, nil
			}
		}
	}
	if batch.BaseSequence() != next {
		return nil, kerr.OutOfOrderSequenceNumber
	}
	return nil, nil
}

func (m *model) append(b modelBatch) {
	m.batches, m.end = append(m.batches, b), b.LastOffset()+1
	if b.ProducerID() >= 0 {
		m.sent = append(m.sent, b)
	}
	if b.LeaderEpoch() != m.epochAt(m.end) {
		m.epochs = append(m.epochs, epoch{b.LeaderEpoch(), b.BaseOffset()})
	}
}

func (m *model) commit(offset int64) {
	m.committed, m.safeEnd = max(m.committed, offset), max(m.safeEnd, offset)
}

func (m *model) deleteBefore(offset int64) {
	if offset <= m.start {
		return
	}
	m.start = offset
	for len(m.epochs) > 1 && m.epochs[1].start <= offset {
		m.epochs = m.epochs[1:]
	}
	m.commit(m.start)
	m.batches = slices.DeleteFunc(m.batches, func(b modelBatch) bool { return b.LastOffset() < m.start })
}

func (m *model) retain(oldestHour int, maxBytes int64) {
	for len(m.batches) > 0 && m.batches[0].LastOffset() < m.committed {
		b := m.batches[0]
		if b.hour >= oldestHour && (maxBytes < 0 || m.size()-int64(len(b.Batch)) < maxBytes) {
			return
		}
		m.deleteBefore(b.LastOffset() + 1)
	}
}

func (m *model) truncate(offset int64) {
	if offset >= m.end {
		return
	}
	m.batches = slices.DeleteFunc(m.batches, func(b modelBatch) bool { return b.LastOffset() >= offset })
	m.end = m.start
	for _, b := range m.batches {
		m.end = b.LastOffset() + 1
	}
	m.sent = slices.DeleteFunc(m.sent, func(b modelBatch) bool { return b.LastOffset() >= m.end })
	m.epochs = slices.DeleteFunc(m.epochs, func(e epoch) bool { return e.start >= m.end })
}

func (m *model) expire(oldestHour int) {
	lastHour := map[int64]int{}
	for _, b := range m.sent {
		lastHour[b.ProducerID()] = b.hour
	}
	m.sent = slices.DeleteFunc(m.sent, func(b modelBatch) bool { return lastHour[b.ProducerID()] < oldestHour })
}

func (m *model) size() (bytes int64) {
	for _, b := range m.batches {
		bytes += int64(len(b.Batch))
	}
	return bytes
}

func (m *model) epochAt(offset int64) int32 {
	number := int32(-1)
	for _, e := range m.epochs {
		if e.start <= offset {
			number = e.number
		}
	}
	return number
}

func (m *model) read(offset, limit int64, maxBytes int, atLeastOne bool) (batches []protocol.Batch) {
	for _, b := range m.batches {
		if b.LastOffset() < offset {
			continue
		}
		maxBytes -= len(b.Batch)
		if b.LastOffset() >= limit || maxBytes < 0 && (len(batches) > 0 || !atLeastOne) {
			break
		}
		batches = append(batches, b.Batch)
	}
	return batches
}

// positions returns every record of the batches that end below limit.
func (m *model) positions(limit int64) (all []Position) {
	for _, b := range m.batches {
		_ = b.Each(func(r protocol.Record) bool {
			if r.Offset >= m.start && b.LastOffset() < limit {
				all = append(all, Position{r.Offset, r.Timestamp, b.LeaderEpoch()})
			}
			return true
		})
	}
	return all
}

func (m *model) producers() []Producer {
	newest := map[int64]Producer{}
	for _, b := range m.sent {
		newest[b.ProducerID()] = Producer{b.ProducerID(), b.ProducerEpoch(), b.LastSequence(), b.MaxTimestamp(), -1, -1}
	}
	return slices.SortedFunc(maps.Values(newest), func(a, b Producer) int { return cmp.Compare(a.ID, b.ID) })
}
