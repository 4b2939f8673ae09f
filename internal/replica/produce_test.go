package replica

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

func TestEachAppendHasItsOwnOutcome(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.produce(1, 1)
		appends := []Append{
			{Err: kerr.CorruptMessage}, {Term: r.term(9), Batch: oneRecord()},
			{Term: r.term(1), Batch: oneRecord()}, {Term: r.term(0), Batch: oneRecord()},
		}
		r.Produce(appends, true)
		AwaitCommits(t.Context(), appends, time.Second)
		now := time.Now().UnixMilli()
		expect(t, "outcomes", appends, []Append{
			{Err: kerr.CorruptMessage}, {Err: kerr.NotLeaderForPartition},
			{BaseOffset: 2, End: 3, MaxTimestamp: now}, {End: 1, MaxTimestamp: now},
		}, cmpopts.IgnoreFields(Append{}, "Term", "Batch"))
	})
}

func TestCommitWaitsForTheISR(t *testing.T) {
	for name, c := range map[string]struct {
		change metadata.Record
		want   error
		after  time.Duration
	}{
		"the follower is silent":      {shared(0, 1, 2), kerr.RequestTimedOut, time.Minute},
		"the follower leaves the ISR": {shared(0, 1), nil, time.Second},
		"the follower takes over":     {shared(1, 2), kerr.NotLeaderForPartition, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.apply(shared(0, 1, 2))
				appends, start := []Append{{Term: r.term(0), Batch: oneRecord()}}, time.Now()
				r.Produce(appends, true)
				time.AfterFunc(time.Second, func() { r.apply(c.change) })
				AwaitCommits(t.Context(), appends, time.Minute)
				expectError(t, appends[0].Err, c.want)
				expect(t, "waited", time.Since(start), c.after)
			})
		})
	}
}

// The controller relies on this when it elects a replica that is eligible but not in sync.
func TestNothingIsCommittedBelowMinInsyncReplicas(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.apply(topic(map[string]string{"min.insync.replicas": "2"}), shared(0, 1))
		r.produce(1) // A lone replica is all that can be asked for.
		for needReplicas, want := range map[bool]error{true: kerr.NotEnoughReplicas, false: nil} {
			appends := []Append{{Term: r.term(0), Batch: oneRecord()}}
			r.Produce(appends, needReplicas)
			expectError(t, appends[0].Err, want)
		}
		r.expectBounds(0, 0, 1)
		expect(t, "committed", r.term(0).hasCommitted(1), false)
		r.apply(topic(nil))
		expect(t, "committed under a lower minimum", r.term(0).hasCommitted(1), true)
	})
}
