package integration

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestKillsUnderLoadLoseAndRepeatNothing(t *testing.T) {
	kills := 20
	if harness.Full() {
		kills = 200
	}
	broker := harness.StartBroker(t)
	harness.CreateTopic(t, broker.Addr, loadTopic, loadPartitions)
	l := startLoad(t, broker.Addr)

	for range kills {
		// Rounds of uneven length move the kill around the store's flushes.
		l.awaitProgress(200+rand.IntN(3000), 3)
		broker.Kill()
		acknowledged := l.memberOffsetsSoFar()
		broker.Restart()
		expectCommittedAtLeast(t, broker.Addr, acknowledged)
	}
	l.awaitProgress(200, 3)
	l.finish()
	t.Logf("acknowledged across %d kills: %v", kills, l.acknowledgements())

	expectExactlyTheAcknowledgedRecords(t, broker.Addr, l)
	expectCommittedAtLeast(t, broker.Addr, l.memberOffsets)
	expectSoloCommitsServed(t, broker.Addr, l.soloCommits)
	expectSoloCommitsStoredOnce(t, broker.Addr, l.soloCommits)
}

func expectExactlyTheAcknowledgedRecords(t *testing.T, addr string, l *load) {
	t.Helper()
	stored := map[position]recordID{}
	for partition, records := range harness.ReadTopic(t, addr, loadTopic) {
		latest := map[int]int{}
		for i, record := range records {
			at, id := position{partition, record.Offset}, idOf(t, record)
			acknowledgedAt, acknowledged := l.records[id.producer][id.n]
			switch {
			case record.Offset != int64(i):
				t.Fatalf("%+v follows offset %d", at, i-1)
			case !acknowledged:
				t.Fatalf("record %s at %+v was never acknowledged", id.key(), at)
			case at != acknowledgedAt:
				t.Fatalf("record %s is at %+v but was acknowledged at %+v", id.key(), at, acknowledgedAt)
			case id.n < latest[id.producer]:
				t.Fatalf("record %s at %+v comes after its producer's record %d", id.key(), at, latest[id.producer])
			case !bytes.Equal(record.Value, id.value()):
				t.Fatalf("record %s at %+v is damaged", id.key(), at)
			}
			latest[id.producer] = id.n
			stored[at] = id
		}
	}
	for producer, records := range l.records {
		for n, at := range records {
			if got, ok := stored[at]; !ok || got != (recordID{producer, n}) {
				t.Fatalf("record %d/%d was acknowledged at %+v and is lost", producer, n, at)
			}
		}
	}
	for at, id := range l.consumed {
		if got, ok := stored[at]; !ok || got != id {
			t.Fatalf("record %s was consumed at %+v and is no longer there", id.key(), at)
		}
	}
}

// The member may have committed more since, or had a commit stored whose reply was lost.
func expectCommittedAtLeast(t *testing.T, addr string, acknowledged map[int32]int64) {
	t.Helper()
	committed := harness.Committed(t, addr, loadGroup, loadTopic)
	for partition, offset := range acknowledged {
		if committed[partition] < offset {
			t.Fatalf("partition %d is committed at %d, but %d was acknowledged", partition, committed[partition], offset)
		}
	}
}

func expectSoloCommitsServed(t *testing.T, addr string, commits map[string]int64) {
	t.Helper()
	admin := harness.Admin(t, addr)
	for groups := range slices.Chunk(slices.Collect(maps.Keys(commits)), 500) {
		fetched := admin.FetchManyOffsets(harness.Context(t), groups...)
		for _, group := range groups {
			if got, _ := fetched[group].Fetched.Lookup(loadTopic, 0); got.At != commits[group] {
				t.Fatalf("%s is committed at %d (error %v), but %d was acknowledged", group, got.At, fetched[group].Err, commits[group])
			}
		}
	}
}

func expectSoloCommitsStoredOnce(t *testing.T, addr string, commits map[string]int64) {
	t.Helper()
	copies := map[string]int{}
	for _, records := range harness.ReadTopic(t, addr, "__consumer_offsets") {
		for _, record := range records {
			// Key versions 0 and 1 are commits, and the later ones describe groups.
			var key kmsg.OffsetCommitKey
			if key.ReadFrom(record.Key) == nil && key.Version <= 1 {
				copies[key.Group]++
			}
		}
	}
	for group := range commits {
		if copies[group] != 1 {
			t.Fatalf("the one commit of %s is in __consumer_offsets %d times", group, copies[group])
		}
	}
}
