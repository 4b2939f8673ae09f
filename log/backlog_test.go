package log

import (
	"context"
	"testing"
	"time"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

// segmentsOf returns settings under which a segment holds n of the batches that [rig.put] writes for "a=1".
func segmentsOf(n int) Compaction {
	c := kafkaCompaction()
	c.SegmentBytes = int64(n * len(keyed(protocol.CodecNone, "a=1")))
	return c
}

func (r *rig) compactIfDueTo(c Compaction, want ...string) {
	r.t.Helper()
	r.must(r.log(0).CompactIfDue(context.Background(), c))
	same(r.t, "records", r.pairs(), want)
}

func TestActiveSegmentIsSparedBySize(t *testing.T) {
	r, c := newRig(t, disk.Options{}), segmentsOf(3)
	r.put("a=1", "a=2", "a=3")
	r.compactIfDueTo(c, "a=1", "a=2", "a=3")
	r.put("a=4", "a=5")
	r.compactIfDueTo(c, "a=3", "a=4", "a=5")
	r.reopen()
	r.put("a=6")
	r.compactIfDueTo(c, "a=3", "a=4", "a=5", "a=6")
	r.put("a=7")
	r.compactIfDueTo(c, "a=6", "a=7")
}

func TestActiveSegmentClosesWithTheFirstRecordAfterItsTime(t *testing.T) {
	r, c := newRig(t, disk.Options{}), kafkaCompaction()
	r.put("a=1", "a=2")
	r.calendar.Advance(8 * day)
	r.compactIfDueTo(c, "a=1", "a=2")
	r.put("a=3", "a=4", "a=5")
	r.compactIfDueTo(c, "a=2", "a=3", "a=4", "a=5")
}

func TestMinimumLagHoldsBackYoungSegments(t *testing.T) {
	r, c := newRig(t, disk.Options{}), segmentsOf(2)
	c.MinLagMillis = time.Hour.Milliseconds()
	r.put("a=1", "a=2", "a=3")
	r.compactIfDueTo(c, "a=1", "a=2", "a=3")
	r.calendar.Advance(time.Hour)
	r.put("a=4", "a=5")
	r.compactIfDueTo(c, "a=2", "a=3", "a=4", "a=5")
	r.calendar.Advance(time.Hour)
	r.compactIfDueTo(c, "a=4", "a=5")
}

func TestCleanLogWaitsForTheDirtyRatioOrTheMaximumLag(t *testing.T) {
	r, c := newRig(t, disk.Options{}), segmentsOf(1)
	c.MaxLagMillis = time.Hour.Milliseconds()
	r.put("a=1", "b=1", "a=2")
	r.compactIfDueTo(c, "a=1", "b=1", "a=2")
	r.put("a=3", "a=4")
	r.compactIfDueTo(c, "a=1", "b=1", "a=2", "a=3", "a=4")
	r.put("a=5")
	r.compactIfDueTo(c, "b=1", "a=4", "a=5")
	r.put("a=6")
	r.compactIfDueTo(c, "b=1", "a=4", "a=5", "a=6")
	r.calendar.Advance(time.Hour + time.Minute)
	r.compactIfDueTo(c, "b=1", "a=5", "a=6")
}

func TestMaximumLagClosesTheActiveSegment(t *testing.T) {
	r, c := newRig(t, disk.Options{}), kafkaCompaction()
	c.MaxLagMillis = time.Hour.Milliseconds()
	r.put("a=1", "a=2")
	r.calendar.Advance(2 * time.Hour)
	r.put("a=3")
	r.compactIfDueTo(c, "a=2", "a=3")
}

func TestBacklogFollowsDeletionAndTruncation(t *testing.T) {
	r, c := newRig(t, disk.Options{}), segmentsOf(3)
	r.put("a=1", "a=2")
	r.compactIfDueTo(c, "a=1", "a=2")
	r.must(r.log(0).DeleteBefore(1))
	r.put("a=3", "a=4", "a=5", "a=6")
	r.compactIfDueTo(c, "a=3", "a=4", "a=5", "a=6")
	r.must(r.log(0).Truncate(4))
	r.put("a=7", "a=8")
	r.compactIfDueTo(c, "a=3", "a=4", "a=7", "a=8")
	r.put("a=9")
	r.compactIfDueTo(c, "a=8", "a=9")
}

func TestLongBacklogIsFollowedToItsEnd(t *testing.T) {
	const count = 10_000
	r, batches := newRig(t, disk.Options{}), make([]protocol.Batch, count)
	for i := range batches {
		batches[i] = keyed(protocol.CodecNone, "a=1")
	}
	r.produce(0, batches...)
	r.put("a=2")
	r.compactIfDueTo(segmentsOf(count), "a=1", "a=2")
}

func TestIdlePartitionCostsNoAllocation(t *testing.T) {
	r, c := newRig(t, disk.Options{}), segmentsOf(2)
	r.put("a=1", "a=2", "a=3")
	r.compactIfDueTo(c, "a=2", "a=3")
	p, ctx := r.log(0), t.Context()
	if allocs := testing.AllocsPerRun(100, func() { r.must(p.CompactIfDue(ctx, c)) }); allocs > 0 {
		t.Fatalf("a look at an idle partition allocates %v times, so it has probably read the index", allocs)
	}
}

func TestRaisedMinimumLagSparesWhatWasRipe(t *testing.T) {
	r, c := newRig(t, disk.Options{}), kafkaCompaction()
	r.put("a=1", "a=2", "b=1")
	c.SegmentBytes, c.MinDirtyRatio = 14, 1
	r.must(r.log(0).CompactIfDue(t.Context(), c))
	c.MinLagMillis, c.MinDirtyRatio = day.Milliseconds(), 0.5
	r.must(r.log(0).CompactIfDue(t.Context(), c))
	same(t, "records", r.pairs(), []string{"a=1", "a=2", "b=1"})
}
