package replica

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func (r *rig) reads(maxBytes int) []Read {
	return []Read{{Term: r.term(0), MaxBytes: maxBytes}, {Term: r.term(1), MaxBytes: maxBytes}}
}

func batchCounts(f Fetch) [2]int { return [2]int{len(f.Reads[0].Batches), len(f.Reads[1].Batches)} }

func TestLongPollEnds(t *testing.T) {
	for name, c := range map[string]struct {
		minBytes int
		event    func(r *rig, cancel func()) // after one second, and after two
		after    time.Duration
		batches  int
		err      error
	}{
		"on an append":        {1, func(r *rig, _ func()) { r.produce(1) }, time.Second, 1, nil},
		"at its minimum":      {len(oneRecord()) + 1, func(r *rig, _ func()) { r.produce(1) }, 2 * time.Second, 2, nil},
		"short, at its limit": {1000, func(r *rig, _ func()) { r.produce(1) }, 5 * time.Second, 2, nil},
		"empty, at its limit": {1, func(*rig, func()) {}, 5 * time.Second, 0, nil},
		"when canceled":       {1, func(_ *rig, cancel func()) { cancel() }, time.Second, 0, nil},
		"with its term":       {1, func(r *rig, _ func()) { r.apply(ledBy(1, 1, 1)) }, time.Second, 0, kerr.NotLeaderForPartition},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				for _, after := range []time.Duration{time.Second, 2 * time.Second} {
					defer time.AfterFunc(after, func() { c.event(r, cancel) }).Stop()
				}
				f, start := Fetch{Reads: r.reads(1000), MinBytes: c.minBytes, MaxBytes: 1000, MaxWait: 5 * time.Second}, time.Now()
				f.Run(ctx)
				expect(t, "waited", time.Since(start), c.after)
				expect(t, "batches", batchCounts(f), [2]int{0, c.batches})
				expectError(t, f.Reads[1].Err, c.err)
				expect(t, "watchers left", len(f.Reads[1].Term.watchers), 0)
			})
		})
	}
}

func TestFetchKeepsToItsLimitsWithoutWaiting(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.produce(0, 0, 0, 1, 1, 1)
		size, start := len(oneRecord()), time.Now()
		for _, c := range []struct {
			each, all int
			oversize  bool
			want      [2]int
		}{
			{3 * size, 6 * size, true, [2]int{3, 3}},
			{3*size - 1, 6 * size, true, [2]int{2, 2}},
			{3 * size, 4 * size, true, [2]int{3, 1}},
			{1, 1, true, [2]int{1, 0}},
			{1, 1, false, [2]int{0, 0}},
		} {
			f := Fetch{Reads: r.reads(c.each), MinBytes: 1, MaxBytes: c.all, MaxWait: time.Second, Oversize: c.oversize}
			f.Run(t.Context())
			expect(t, fmt.Sprintf("%+v", c), batchCounts(f), c.want)
		}
		expect(t, "waited", time.Since(start), 0)
	})
}

func TestFetchSeesOnlyWhatIsCommitted(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.produce(0)
		r.apply(shared(0, 1, 2))
		r.produce(0)
		for offset, want := range []struct {
			batches int
			err     error
		}{{1, nil}, {0, nil}, {0, nil}, {0, kerr.OffsetOutOfRange}} {
			f := Fetch{Reads: r.reads(1000), MaxBytes: 1000}
			f.Reads[0].Offset = int64(offset)
			f.Run(t.Context())
			expectError(t, f.Reads[0].Err, want.err)
			expect(t, "batches", len(f.Reads[0].Batches), want.batches)
			expect(t, "high watermark", f.Reads[0].HighWatermark, 1)
		}
		batches, err := r.term(0).Read(0, 1000)
		check(t, err)
		expect(t, "batches that a coordinator reads", len(batches), 2)
	})
}
