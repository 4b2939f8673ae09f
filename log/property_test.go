package log

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestLogAgreesWithModel(t *testing.T) {
	for _, fsync := range []bool{false, true} {
		t.Run(fmt.Sprintf("fsync=%t", fsync), rapid.MakeCheck(func(t *rapid.T) {
			m := &machine{rig: newRig(t, disk.Options{Fsync: fsync}), now: time.Now().UnixMilli()}
			actions := map[string]func(*rapid.T){
				"": m.check, "follow": m.follow, "commit": m.commit, "deleteBefore": m.deleteBefore,
				"retain": m.retain, "expire": m.expire, "truncate": m.truncate, "disrupt": m.disrupt,
				"compact": m.compact, "compactAgain": m.compact,
			}
			for i := range 6 { // Logs must grow faster than they are cut.
				actions[fmt.Sprint("produce", i)] = m.produce
			}
			t.Repeat(actions)
		}))
	}
}

const modelPartitions = 2

// machine does the same to a store and to its model. Each step but compaction makes at most one commit.
type machine struct {
	*rig
	models [modelPartitions]model
	now    int64
	hour   int
	epoch  int32

	// past holds the states that a power cut may go back to.
	past []snapshot
}

type snapshot struct {
	digest string
	models [modelPartitions]model
}

// digest sums up everything that is stored for partitions.
func (m *machine) digest() string {
	sum := sha256.New()
	m.must(m.scan(nil, nil, func(key, value []byte) error {
		if len(key) >= prefixBytes {
			sum.Write(key)
			sum.Write(value)
		}
		return nil
	}))
	return string(sum.Sum(nil))
}

func (m *machine) pick(t *rapid.T) (*Partition, *model) {
	index := rapid.IntRange(0, modelPartitions-1).Draw(t, "partition")
	return m.log(index), &m.models[index]
}

func (m *machine) drawBatch(t *rapid.T) protocol.Batch {
	if rapid.IntRange(0, 9).Draw(t, "election") == 9 {
		m.epoch += 2
	}
	records := make([]protocol.Record, rapid.IntRange(1, 3).Draw(t, "records"))
	for i := range records {
		records[i] = protocol.Record{
			Timestamp: rapid.Int64Range(m.now, m.now+50).Draw(t, "timestamp"),
			Key:       rapid.SampledFrom([][]byte{{'a'}, {'b'}, {'c'}, {'d'}, {}, make([]byte, 300), nil}).Draw(t, "key"),
			Value:     rapid.SampledFrom([][]byte{{}, nil, make([]byte, 100), make([]byte, 5000)}).Draw(t, "value"),
		}
	}
	return protocol.NewBatch(protocol.CodecNone, records...)
}

// drawSent returns a batch that is usually its producer's next, and sometimes a retry or wrong.
func (m *machine) drawSent(t *rapid.T, want *model) protocol.Batch {
	batch, producer := m.drawBatch(t), rapid.Int64Range(-1, 1).Draw(t, "producer")
	if producer < 0 {
		return batch
	}
	earlier := want.sentBy(producer)
	if len(earlier) == 0 {
		batch.SetProducer(producer, 1, rapid.Int32Range(0, 9).Draw(t, "sequence"))
		return batch
	}
	last := earlier[len(earlier)-1]
	switch rapid.SampledFrom([]string{"next", "next", "next", "retry", "any"}).Draw(t, "kind") {
	case "retry":
		return slices.Clone(earlier[max(0, len(earlier)-rapid.IntRange(1, 7).Draw(t, "back"))].Batch)
	case "any":
		epoch := last.ProducerEpoch() + rapid.Int16Range(-1, 1).Draw(t, "bump")
		batch.SetProducer(producer, epoch, rapid.Int32Range(0, 2).Draw(t, "sequence"))
	default:
		batch.SetProducer(producer, last.ProducerEpoch(), last.LastSequence()+1)
	}
	return batch
}

func (m *machine) produce(t *rapid.T) {
	writes := make([]Write, rapid.IntRange(1, 3).Draw(t, "writes"))
	wants := make([]Write, len(writes))
	fsync := rapid.IntRange(0, 19).Draw(t, "fsync") == 19
	for i := range writes {
		p, want := m.pick(t)
		batch := m.drawSent(t, want)
		writes[i] = Write{Partition: p, Batches: []protocol.Batch{batch}, LeaderEpoch: m.epoch, Fsync: fsync}
		stored, err := want.judge(batch)
		if err != nil {
			wants[i] = Write{BaseOffset: -1, LastOffset: -1, MaxTimestamp: -1, Err: err}
			continue
		}
		if stored == nil {
			stored = slices.Clone(batch)
			stored.Place(want.end, m.epoch)
			want.append(modelBatch{stored, m.hour})
		}
		wants[i] = Write{BaseOffset: stored.BaseOffset(), LastOffset: stored.LastOffset(), MaxTimestamp: stored.MaxTimestamp()}
	}
	m.Append(writes)
	for i, w := range writes {
		wantError(t, w.Err, wants[i].Err)
		same(t, "base, last and time", []int64{w.BaseOffset, w.LastOffset, w.MaxTimestamp},
			[]int64{wants[i].BaseOffset, wants[i].LastOffset, wants[i].MaxTimestamp})
		clear(w.Batches[0]) // The caller may reuse it.
		if fsync && w.Err == nil {
			m.past = nil
		}
	}
}

func (m *machine) follow(t *rapid.T) {
	p, want := m.pick(t)
	w := Write{Partition: p, Origin: FromLeader}
	for range rapid.IntRange(1, 3).Draw(t, "batches") {
		batch := m.drawSent(t, want)
		if retried, err := want.judge(batch); retried != nil || err != nil {
			batch = m.drawBatch(t) // No leader would have stored that one.
		}
		batch.Place(want.end+rapid.Int64Range(0, 3).Draw(t, "gap"), m.epoch)
		want.append(modelBatch{slices.Clone(batch), m.hour})
		w.Batches = append(w.Batches, batch)
	}
	m.must(m.try(w).Err)
}

func (m *machine) commit(t *rapid.T) {
	if p, want := m.pick(t); len(want.batches) > 0 {
		offset := want.batches[len(want.batches)-rapid.IntRange(1, len(want.batches)).Draw(t, "back")].LastOffset() + 1
		p.Commit(offset)
		want.commit(offset)
	}
}

func (m *machine) deleteBefore(t *rapid.T) {
	p, want := m.pick(t)
	offset := want.start + rapid.Int64Range(-1, 6).Draw(t, "ahead")
	if err := p.DeleteBefore(offset); offset > want.end {
		wantError(t, err, kerr.OffsetOutOfRange)
	} else {
		m.must(err)
		want.deleteBefore(offset)
	}
}

// drawAge may advance the calendar. It returns an age, and the first hour that is younger.
func (m *machine) drawAge(t *rapid.T) (age time.Duration, oldestHour int) {
	if rapid.Bool().Draw(t, "advance") {
		m.calendar.Advance(time.Hour)
		m.hour++
	}
	hours := rapid.IntRange(0, 2).Draw(t, "hours")
	return time.Duration(hours)*time.Hour + 30*time.Minute, m.hour - hours
}

func (m *machine) retain(t *rapid.T) {
	p, want := m.pick(t)
	age, oldestHour := m.drawAge(t)
	maxBytes := rapid.SampledFrom([]int64{-1, 0, 500, 20_000}).Draw(t, "maxBytes")
	m.must(p.Retain(age.Milliseconds(), maxBytes))
	want.retain(oldestHour, maxBytes)
}

func (m *machine) expire(t *rapid.T) {
	p, want := m.pick(t)
	age, oldestHour := m.drawAge(t)
	m.must(p.ExpireProducers(age))
	want.expire(oldestHour)
}

func (m *machine) truncate(t *rapid.T) {
	p, want := m.pick(t)
	offset := max(want.safeEnd, want.end-rapid.Int64Range(-1, 12).Draw(t, "back"))
	m.must(p.Truncate(offset))
	want.truncate(offset)
}

func (m *machine) disrupt(t *rapid.T) {
	p, want := m.pick(t)
	switch rapid.SampledFrom([]string{"power", "power", "reopen", "flush", "reset", "delete"}).Draw(t, "how") {
	case "power":
		m.cutPower(rapid.SampledFrom([]int{0, 50, 90}).Draw(t, "keptPercent"), rapid.Uint64().Draw(t, "seed"))
		m.goBack(t)
	case "reopen":
		m.reopen()
		m.past = nil
	case "flush":
		m.must(m.db.Flush())
	case "reset":
		offset := rapid.Int64Range(0, 100).Draw(t, "offset")
		m.must(p.Reset(offset))
		*want = model{start: offset, end: offset, committed: offset, safeEnd: offset}
	case "delete":
		m.must(m.Delete(p.id))
		*want = model{}
	}
}

// goBack finds the step to which a power cut has taken the store. Any other state has a hole.
func (m *machine) goBack(t *rapid.T) {
	digest := m.digest()
	for _, s := range slices.Backward(m.past) {
		if s.digest != digest {
			continue
		}
		m.models, m.past = s.models, nil
		for index := range m.models {
			want, committed := &m.models[index], m.log(index).Committed()
			if committed < want.start || committed > want.committed {
				t.Fatalf("the high watermark came back as %d, outside %d to %d", committed, want.start, want.committed)
			}
			want.committed = committed
		}
		return
	}
	t.Fatalf("the store is in none of the %d states that a power cut may leave", len(m.past))
}

func (m *machine) check(t *rapid.T) {
	for index := range m.models {
		p, want := m.log(index), &m.models[index]
		m.wantBounds(index, want.start, want.end)
		same(t, "size and high watermark", []int64{p.Size(), p.Committed()}, []int64{want.size(), want.committed})
		same(t, "producers", p.Producers(), want.producers())
		sameBatches(t, m.readAll(index), want.read(want.start, want.end, 1<<30, false))

		offset := rapid.Int64Range(want.start, want.end).Draw(t, "offset")
		limit := want.end - rapid.Int64Range(-1, 8).Draw(t, "short")
		same(t, "epochs", []int32{p.EpochAt(offset), p.LastEpoch()}, []int32{want.epochAt(offset), want.epochAt(want.end)})
		m.checkRead(t, p, want, offset, limit)
		m.checkFind(t, p, want.positions(limit), limit)
	}
	m.remember()
}

// remember notes the present state as one that a power cut may go back to.
func (m *machine) remember() {
	s := snapshot{digest: m.digest()}
	for index := range m.models {
		s.models[index] = m.models[index].clone()
	}
	if m.opts.Fsync {
		m.past = nil
	}
	m.past = append(m.past, s)
}

func (m *machine) checkRead(t *rapid.T, p *Partition, want *model, offset, limit int64) {
	maxBytes, atLeastOne := rapid.IntRange(0, 20_000).Draw(t, "maxBytes"), rapid.Bool().Draw(t, "atLeastOne")
	batches, err := p.Read(offset, limit, maxBytes, atLeastOne)
	m.must(err)
	sameBatches(t, batches, want.read(offset, limit, maxBytes, atLeastOne))
	for _, outside := range []int64{want.start - 1, want.end + 1} {
		_, err := p.Read(outside, limit, maxBytes, atLeastOne)
		wantError(t, err, kerr.OffsetOutOfRange)
	}
}

func (m *machine) checkFind(t *rapid.T, p *Partition, all []Position, limit int64) {
	wantFirst := func(timestamp int64) func(Position, bool, error) {
		return func(got Position, found bool, err error) {
			m.must(err)
			i := slices.IndexFunc(all, func(at Position) bool { return at.Timestamp >= timestamp })
			if found != (i >= 0) || found && got != all[i] {
				t.Fatalf("for time %d found %v (%t), want index %d of %v", timestamp, got, found, i, all)
			}
		}
	}
	timestamp := rapid.Int64Range(m.now-1, m.now+51).Draw(t, "timestamp")
	wantFirst(timestamp)(p.FindTime(timestamp, limit))

	var largest int64
	for _, at := range all {
		largest = max(largest, at.Timestamp)
	}
	wantFirst(largest)(p.FindMaxTime(limit))
}

func same[T comparable](t tester, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func sameBatches(t tester, got, want []protocol.Batch) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("read %d batches, want %d", len(got), len(want))
	}
	for i := range got {
		if string(got[i]) != string(want[i]) {
			t.Fatalf("batch %d, at offset %d, differs from the one at %d", i, got[i].BaseOffset(), want[i].BaseOffset())
		}
	}
}
