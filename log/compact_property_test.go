package log

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/kiesel-mq/kiesel/protocol"
)

// probe is a context that runs a function whenever compaction asks whether to go on.
type probe struct {
	context.Context
	err func() error
}

func (p probe) Err() error { return p.err() }

// compact checks every state that a compaction commits, since a stop or a power cut may leave any of them.
func (m *machine) compact(t *rapid.T) {
	p, want := m.pick(t)
	m.drawAge(t)
	m.chunkBytes = rapid.SampledFrom([]int{1, 4000, chunkBytes}).Draw(t, "chunkBytes")
	settings := Compaction{
		BufferBytes:           rapid.SampledFrom([]int64{0, 200, 1 << 20}).Draw(t, "bufferBytes"),
		DeleteRetentionMillis: (30 * time.Minute).Milliseconds(),
	}
	patience := rapid.SampledFrom([]int{-1, -1, 2, 9, 30}).Draw(t, "patience")

	before, now := want.clone(), m.calendar.Now().UnixMilli()
	var seen [2]any
	observe := func() {
		// Each commit changes the batches or the offset compacted to.
		stored := m.readAll(int(p.id.Index))
		if state := [2]any{string(slices.Concat(stored...)), p.cleanedTo}; state != seen {
			seen = state
			want.adopt(t, stored)
			want.expectThinned(t, &before, now)
			m.remember()
		}
	}
	err := p.Compact(probe{t.Context(), func() error {
		observe()
		if patience == 0 {
			return context.Canceled
		}
		patience--
		return nil
	}}, settings)
	observe()
	if err != nil {
		wantError(t, err, context.Canceled)
		return
	}
	same(t, "records", want.records(), before.survivors(now))
	want.expectHeaders(t)
}

// adopt takes over the stored form of each batch, and drops those that have gone.
func (m *model) adopt(t tester, stored []protocol.Batch) {
	var batches []modelBatch
	for _, batch := range stored {
		i := slices.IndexFunc(m.batches, func(b modelBatch) bool { return identity(b.Batch) == identity(batch) })
		if i < 0 {
			t.Fatalf("no batch %s was written", identity(batch))
		}
		batches = append(batches, modelBatch{batch, m.batches[i].hour})
	}
	m.batches = batches
}

func identity(b protocol.Batch) string {
	return fmt.Sprint(b.BaseOffset(), b.LastOffset(), b.LeaderEpoch(), b.ProducerID(), b.ProducerEpoch(), b.BaseSequence())
}

type modelRecord struct {
	offset, timestamp int64
	key               string
	keyed             bool
	valueBytes        int // -1 for a tombstone
}

func (m *model) each(visit func(protocol.Batch, modelRecord)) {
	for _, b := range m.batches {
		_ = b.Each(func(r protocol.Record) bool {
			record := modelRecord{r.Offset, r.Timestamp, string(r.Key), r.Key != nil, len(r.Value)}
			if r.Value == nil {
				record.valueBytes = -1
			}
			if r.Offset >= m.start {
				visit(b.Batch, record)
			}
			return true
		})
	}
}

func (m *model) records() (all []modelRecord) {
	m.each(func(_ protocol.Batch, r modelRecord) { all = append(all, r) })
	return all
}

// table is what a consumer knows after reading the committed records.
func (m *model) table() map[string]modelRecord {
	table := map[string]modelRecord{}
	m.each(func(b protocol.Batch, r modelRecord) {
		if r.keyed && b.LastOffset() < m.committed {
			table[r.key] = r
		}
	})
	return table
}

// survivors returns the records that a whole compaction leaves.
func (m *model) survivors(now int64) (left []modelRecord) {
	table := m.table()
	m.each(func(b protocol.Batch, r modelRecord) {
		expired := r.valueBytes < 0 && b.DeleteHorizon() != protocol.NoTimestamp && b.DeleteHorizon() <= now
		if b.LastOffset() >= m.committed || table[r.key] == r && !expired {
			left = append(left, r)
		}
	})
	return left
}

// expectThinned checks that only what may go has gone, and that no deleted value has come back.
func (m *model) expectThinned(t tester, before *model, now int64) {
	all, left := before.records(), m.records()
	for _, r := range left {
		if !slices.Contains(all, r) {
			t.Fatalf("the record %v was never written", r)
		}
	}
	for _, r := range before.survivors(now) {
		if !slices.Contains(left, r) {
			t.Fatalf("the record %v was lost", r)
		}
	}
	got, want := m.table(), before.table()
	maps.DeleteFunc(want, func(key string, r modelRecord) bool { return r.valueBytes < 0 && !got[key].keyed })
	if !maps.Equal(got, want) {
		t.Fatalf("a consumer ends up with %v, want %v", got, want)
	}
	newest := map[int64]int64{}
	for _, b := range m.sent {
		newest[b.ProducerID()] = b.LastOffset()
	}
	for _, b := range before.batches {
		last, known := newest[b.ProducerID()]
		needed := known && last == b.LastOffset() || b.LastOffset() >= m.committed-1
		if needed && !slices.ContainsFunc(m.batches, func(kept modelBatch) bool { return kept.LastOffset() == b.LastOffset() }) {
			t.Fatalf("the header of the batch %s was lost", identity(b.Batch))
		}
	}
}

// expectHeaders checks that every tombstone has a horizon, and that no bare header is left without a reason.
func (m *model) expectHeaders(t tester) {
	m.each(func(b protocol.Batch, r modelRecord) {
		if r.valueBytes < 0 && b.LastOffset() < m.committed && b.DeleteHorizon() == protocol.NoTimestamp {
			t.Fatalf("the tombstone %v has no horizon", r)
		}
	})
	for i, b := range m.batches {
		sent := m.sentBy(b.ProducerID())
		producersLast := len(sent) > 0 && sent[len(sent)-1].LastOffset() == b.LastOffset()
		if b.Count() == 0 && !producersLast && i+1 < len(m.batches) && m.batches[i+1].LastOffset() < m.committed {
			t.Fatalf("the bare header %s is left over", identity(b.Batch))
		}
	}
}
