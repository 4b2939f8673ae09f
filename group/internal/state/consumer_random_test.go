package state_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Whatever is lost, changed or restarted, no two members own a partition, and the log, compacted or
// not, gives the same group. Members that comply then settle, and silent ones leave no timer behind.
func TestAnyConsumerGroupKeepsOneOwnerAndSettles(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		var transcript strings.Builder
		w := newWorld(t, &transcript)
		check := func(fault string) {
			if fault != "" {
				t.Fatalf("seed %d: %s, after:\n%s", seed, fault, &transcript)
			}
		}
		for range 80 {
			command := randomConsumerCommand(random)
			transcript.WriteString("> " + command + "\n")
			w.run(strings.Fields(command))
			check(w.doubleOwner())
			if random.IntN(8) == 0 {
				live, _ := w.machine.DescribeConsumers(groupID)
				check(cmp.Diff(fmt.Sprint(w.machine.List()), fmt.Sprint(w.replayed(w.log).List())))
				for _, log := range [][]protocol.Record{w.log, compacted(w.log, random.IntN(len(w.log)+1))} {
					loaded, _ := w.replayed(log).DescribeConsumers(groupID)
					check(cmp.Diff(live, loaded, cmp.AllowUnexported(kmsg.Tags{})))
				}
			}
		}
		check(w.unsettled())
		w.wait(time.Hour)
		if _, ticking := w.timers.Next(); ticking || len(w.consumers()) > 0 {
			check("silent members or their timers remain")
		}
	}
}

func randomConsumerCommand(random *rand.Rand) string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	who, topic := oneOf("a", "b", "c", "s instance=s", "s2 instance=s"), oneOf("orders", "audit", "other")
	wish := oneOf("", "", " topics=orders,audit", " topics=", " regex=o.*", " regex=", " assignor=range", " assignor=uniform")
	return oneOf(
		"enter "+who+wish, "enter "+who, "beat "+who+wish, "beat "+who, "ack "+who, "ack "+who, "retry "+who,
		oneOf("beat ", "ack ", "retry ")+who+" reply=lost",
		"beat "+who+oneOf(" generation=-1", " generation=-2"), "topic "+topic+oneOf(" partitions=3", " partitions=7"),
		oneOf("wait 1s", "wait 20s", "restart", "delete-topic "+topic, "delete-group", "commit "+who),
	)
}

func (w *world) consumers() []kmsg.ConsumerGroupDescribeResponseGroupMember {
	described, _ := w.machine.DescribeConsumers(groupID)
	return described.Members
}

// doubleOwner goes by what the clients believe. One that has been removed is fenced, and does not count.
func (w *world) doubleOwner() string {
	owners := map[protocol.PartitionID]string{}
	for _, m := range w.consumers() {
		for _, p := range w.clients[m.MemberID].owned {
			if owners[p] != "" {
				return fmt.Sprintf("%s and %s both own %v", owners[p], m.MemberID, p)
			}
			owners[p] = m.MemberID
		}
	}
	return ""
}

// unsettled has the members comply, and says what is amiss if the group is not stable then.
func (w *world) unsettled() string {
	members := w.consumers()
	for _, m := range members {
		if w.clients[m.MemberID].generation != m.MemberEpoch || m.MemberEpoch < 0 {
			w.run([]string{"enter", m.MemberID})
		}
	}
	for range 3 {
		for _, m := range members {
			w.run([]string{"retry", m.MemberID})
			w.run([]string{"ack", m.MemberID})
		}
	}
	if described, _ := w.machine.DescribeConsumers(groupID); len(members) > 0 && described.State != "Stable" {
		return "the group is " + described.State
	}
	for _, m := range w.consumers() {
		if diff := cmp.Diff(m.TargetAssignment, m.Assignment, cmp.AllowUnexported(kmsg.Tags{})); diff != "" {
			return diff
		}
	}
	return w.doubleOwner()
}

func (w *world) replayed(log []protocol.Record) *state.Machine {
	machine := state.New(func() *config.Groups { return &w.settings }, func() *metadata.Image { return w.image })
	for _, r := range log {
		w.must(machine.Replay(r))
	}
	return machine
}

// compacted keeps, of the records before end, the last of each key unless that is a tombstone.
func compacted(log []protocol.Record, end int) []protocol.Record {
	var kept []protocol.Record
	seen := map[string]bool{}
	for _, r := range slices.Backward(log[:end]) {
		if !seen[string(r.Key)] && r.Value != nil {
			kept = append(kept, r)
		}
		seen[string(r.Key)] = true
	}
	slices.Reverse(kept)
	return append(kept, log[end:]...)
}

// The group has 1,000 members and 10,000 partitions in 100 topics.
func BenchmarkLargeConsumerGroup(b *testing.B) {
	w := newWorld(b, io.Discard)
	w.settings.Consumer.MaxSize = 2000
	for i := range 100 {
		w.growTopic(fmt.Sprint("t", i), 100)
	}
	for i := range 1000 {
		w.run([]string{"enter", fmt.Sprint(i), "regex=t.*", "topics="})
	}
	for i := range 3000 {
		w.run([]string{"ack", fmt.Sprint(i % 1000)})
	}
	b.Run("heartbeat", func(b *testing.B) {
		for b.Loop() {
			w.run([]string{"beat", "7"})
		}
	})
	b.Run("leave-and-join", func(b *testing.B) {
		for b.Loop() {
			w.run([]string{"beat", "7", "generation=-1"})
			w.run([]string{"enter", "7", "regex=t.*", "topics="})
		}
	})
}
