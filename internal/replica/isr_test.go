package replica

import (
	"testing"
	"time"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

const maxLag = 10 * time.Second

// leader is broker 1, which began to lead at offset 10. Brokers 2 and 3 follow, and each runs in its epoch 1.
type leader struct {
	leadership
	t         *testing.T
	state     *metadata.Partition
	now       time.Time
	committed int64
	runs      map[int32]int64
}

func newLeader(t *testing.T, isr ...int32) *leader {
	l := &leader{
		leadership: leadership{self: 1, epochStart: 10, end: 10}, t: t, now: time.Unix(0, 0),
		state: &metadata.Partition{Replicas: []int32{1, 2, 3}, ISR: isr}, runs: map[int32]int64{2: 1, 3: 1},
	}
	l.setState(l.state, l.now)
	return l
}

func (l *leader) running(broker int32, epoch int64) bool { return l.runs[broker] == epoch }

func (l *leader) pass(d time.Duration) { l.now = l.now.Add(d) }

func (l *leader) reports(broker int32, end int64) {
	f := l.follower(broker)
	if f.brokerEpoch == 0 {
		f.brokerEpoch, f.markAt, f.mark = 1, l.now, l.end
	}
	l.copied(f, 0, end, l.now)
}

func (l *leader) expectISR(want ...int32) *metadata.ISRChange {
	l.t.Helper()
	got := l.state.ISR
	change, _ := l.nextISR(l.state, l.committed, maxLag, l.running, l.now)
	if change != nil {
		got = change.ISR
	}
	expect(l.t, "ISR", got, want)
	return change
}

func (l *leader) expectReplicated(want int64) {
	l.t.Helper()
	expect(l.t, "replicated", l.replicated(l.state, l.running), want)
}

func TestSlowestInSyncReplicaSetsTheWatermark(t *testing.T) {
	l := newLeader(t, 1, 2)
	l.expectReplicated(-1)
	l.reports(2, 8)
	l.reports(3, 5)
	l.expectReplicated(8)
}

func TestLagCountsFromTheFirstRecordThatAFollowerLacks(t *testing.T) {
	l := newLeader(t, 1, 2)
	l.reports(2, 10)
	l.pass(time.Hour)
	l.expectISR(1, 2)
	l.grow(11, l.now)
	l.pass(maxLag - time.Second)
	l.grow(12, l.now)
	change, recheckIn := l.nextISR(l.state, 10, maxLag, l.running, l.now)
	expect(t, "change", change, nil)
	expect(t, "time to the next check", recheckIn, time.Second)
	l.pass(time.Second)
	l.expectISR(1)
}

func TestFollowerThatNeverReportsLeaves(t *testing.T) {
	l := newLeader(t, 1, 2, 3)
	l.reports(3, 10)
	l.pass(maxLag)
	l.expectISR(1, 3)
}

func TestFollowerOfABusyLeaderStaysUnlessItFallsEverFurtherBehind(t *testing.T) {
	l := newLeader(t, 1, 2, 3)
	for step := range int64(60) {
		l.grow(20+10*step, l.now)
		l.reports(2, l.end-5)
		l.reports(3, 10+step)
		l.pass(time.Second)
	}
	l.expectISR(1, 2)
}

func TestFollowerJoinsAtBothTheWatermarkAndTheStartOfTheEpoch(t *testing.T) {
	for _, c := range []struct{ committed, joinsAt int64 }{{committed: 5, joinsAt: 10}, {committed: 15, joinsAt: 15}} {
		l := newLeader(t, 1)
		l.grow(20, l.now)
		l.committed = c.committed
		l.reports(2, c.joinsAt-1)
		l.expectISR(1)
		l.reports(2, c.joinsAt)
		expect(t, "broker epochs", l.expectISR(1, 2).Joining, map[int32]int64{2: 1})
	}
}

func TestReportOfAnEarlierRunCountsForNothing(t *testing.T) {
	l := newLeader(t, 1)
	l.reports(2, 10)
	l.runs[2] = 2
	l.expectISR(1)
	l.grow(11, l.now)
	l.expectReplicated(11)
}

func TestWatermarkWaitsForBothISRsUntilTheEpochMovesOn(t *testing.T) {
	l := newLeader(t, 1, 2)
	l.proposed = &metadata.ISRChange{ISR: []int32{1, 3}}
	l.reports(2, 7)
	l.reports(3, 8)
	l.expectReplicated(7)
	l.reports(2, 10)
	l.setState(l.state, l.now)
	l.expectReplicated(8)
	l.state.Epoch++
	l.setState(l.state, l.now)
	l.expectReplicated(10)
}

func TestLeaderWaitsForAJoiningFollowerOnlyWhileItKeepsUp(t *testing.T) {
	l := newLeader(t, 1)
	l.reports(2, 0)
	l.grow(20, l.now)
	l.pass(2 * keepingUpWithin)
	l.reports(2, 10)
	l.expectReplicated(20)
	l.grow(30, l.now)
	l.reports(2, 20)
	l.expectReplicated(20)
	l.pass(maxLag)
	l.expectISR(1)
	l.expectReplicated(30)
}
