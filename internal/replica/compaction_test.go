package replica

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// overwrite appends three batches with one key to partition 0, each in a segment of its own.
func (r *rig) overwrite(policy string) {
	r.apply(topic(map[string]string{"cleanup.policy": policy, "segment.bytes": "14"}))
	for range 3 {
		record := protocol.Record{Timestamp: time.Now().UnixMilli(), Key: []byte("k"), Value: []byte("v")}
		_, err := r.term(0).Append(protocol.NewBatch(protocol.CodecNone, record))
		check(r.t, err)
	}
}

func (r *rig) expectBatchesAfter(wait time.Duration, want int) {
	r.t.Helper()
	synctest.Wait()
	r.opts.Calendar.Advance(wait)
	synctest.Wait()
	batches, err := r.current(partition(0)).Read(0, 1<<20)
	check(r.t, err)
	expect(r.t, "batches", len(batches), want)
}

func TestCompactionRunsAtItsBackoffAndFollowsThePolicy(t *testing.T) {
	for policy, left := range map[string]int{"delete": 3, "compact,delete": 2, "compact": 2} {
		withRig(t, func(_ *testing.T, r *rig) {
			r.overwrite(policy)
			r.expectBatchesAfter(15*time.Second-time.Millisecond, 3)
			r.expectBatchesAfter(time.Millisecond, left)
		})
	}
}

func TestFollowerCompactsItsOwnCopy(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.overwrite("compact")
		r.apply(shared(1, 2, 1))
		r.expectBatchesAfter(time.Minute, 2)
	})
}

func TestCompactionOnDemandIgnoresTimingAndADisabledCleaner(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Close()
		opts := r.opts
		opts.Metadata = metadata.NewCurrent(1, map[string]string{"log.cleaner.enable": "false"})
		r.Manager = New(opts)
		r.apply(topic(nil), ledBy(0, 1, 1))
		expectError(t, r.Compact(t.Context(), partition(0)), kerr.PolicyViolation)
		expectError(t, r.Compact(t.Context(), partition(9)), kerr.NotLeaderForPartition)

		r.overwrite("compact")
		r.expectBatchesAfter(time.Minute, 3)
		check(t, r.Compact(t.Context(), partition(0)))
		r.expectBatchesAfter(0, 1)
	})
}
