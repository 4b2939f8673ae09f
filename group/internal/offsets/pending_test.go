package offsets

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kiesel-mq/kiesel/group/internal/record"
)

// A coordinator that loads a compacted log finds only the last committed record of each partition, so that one must be in force.
func TestLastCommittedRecordInTheLogWins(t *testing.T) {
	const outside = -1
	type written struct {
		record.Offset
		producer      int64
		open, aborted bool
	}
	rapid.Check(t, func(t *rapid.T) {
		var log []written
		var table Table
		var pending Pending
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				w := written{producer: rapid.Int64Range(outside, 2).Draw(t, "producer")}
				w.Partition, w.Value = rapid.Int32Range(0, 1).Draw(t, "partition"), &record.Committed{Offset: int64(len(log))}
				if w.open = w.producer != outside; w.open {
					pending.Add(w.producer, w.Offset)
				} else {
					if rapid.Bool().Draw(t, "deletes") {
						w.Value = nil
					}
					pending.Overtake(w.Offset)
					table.Replay(w.Offset)
				}
				log = append(log, w)
			},
			"end": func(t *rapid.T) {
				producer, commit := rapid.Int64Range(0, 2).Draw(t, "producer"), rapid.Bool().Draw(t, "commit")
				for _, r := range pending.End(producer, commit) {
					table.Replay(r)
				}
				for i := range log {
					if w := &log[i]; w.open && w.producer == producer {
						w.open, w.aborted = false, !commit
					}
				}
			},
			"": func(t *rapid.T) {
				var want [2]*record.Committed
				var unstable [2]bool
				for _, w := range log {
					if w.open {
						unstable[w.Partition] = true
					} else if !w.aborted {
						want[w.Partition] = w.Value
						unstable[w.Partition] = unstable[w.Partition] && w.Value != nil
					}
				}
				for index := range int32(2) {
					if got, has := table.Get("", "", index), pending.Has("", "", index); got != want[index] || has != unstable[index] {
						t.Fatalf("partition %d is at %v and unstable is %v, want %v and %v", index, got, has, want[index], unstable[index])
					}
				}
				if got := pending.HasAny(""); got != slices.ContainsFunc(log, func(w written) bool { return w.open }) {
					t.Fatalf("HasAny is %v after %v", got, log)
				}
			},
		})
	})
}
