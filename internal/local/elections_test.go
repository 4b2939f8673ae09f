package local_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

const preferred, unclean = 0, 1

func (c *cluster) elect(via int32, kind int8) error {
	c.t.Helper()
	req := &kmsg.ElectLeadersRequest{ElectionType: kind, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: topic, Partitions: []int32{0}}}}
	return kerr.ErrorForCode(ask[*kmsg.ElectLeadersResponse](c, via, 2, req).Topics[0].Partitions[0].ErrorCode)
}

func TestPreferredElectionNeedsTheReplicaInSync(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		expectError(t, c.elect(3, preferred), kerr.ElectionNotNeeded)
		c.stop(2)
		c.write("a")
		expectError(t, c.elect(3, preferred), kerr.PreferredLeaderNotAvailable)
		c.restart(2)
		c.await("leader 3 isr [2 3]")
		time.Sleep(5 * time.Second)
		check(t, c.elect(2, preferred))
		c.write("b")
		expect(t, "records", c.consume(2), "a b")
	}, "auto.leader.rebalance.enable=false", "leader.imbalance.check.interval.seconds=1")
}

func TestLeadershipReturnsToThePreferredReplicaUnasked(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2))
		c.kill(1)
		c.await("leader 2 isr [2]")
		c.write("a")
		c.restart(1)
		c.await("leader 1 isr [1 2]")
		expect(t, "records", c.consume(1), "a")
	}, "leader.imbalance.check.interval.seconds=5")
}

func TestIncompleteReplicaLeadsOnlyOnRequest(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(4, 3))
		c.write("a")
		expectError(t, c.elect(2, unclean), kerr.ElectionNotNeeded)
		c.stop(3)
		c.write("lost")
		c.stop(4)
		expectError(t, c.elect(2, unclean), kerr.EligibleLeadersNotAvailable)
		c.restart(3)
		expectError(t, c.produce(3, acksLeader, "refused"), kerr.NotLeaderForPartition)
		check(t, c.elect(3, unclean))
		c.awaitLog(mayHaveLost, "the election was unclean")
		c.write("b")
		c.restart(4)
		c.await("leader 3 isr [3 4]")
		c.awaitCopies("a b", 3, 4)
	})
}

func TestFollowerWhoseLogStartsAfterTheDivergenceCopiesAnew(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2))
		c.write("a")
		c.cut(1, 2)
		for _, value := range []string{"b", "c", "d", "e"} {
			check(t, c.produce(1, 1, value))
		}
		c.kill(1)
		c.await("leader 2 isr [2]")
		c.write("x", "y", "z")
		ask[*kmsg.DeleteRecordsResponse](c, 2, 2, wiretest.DeleteRecords(topic, 3))
		c.stop(2)
		c.network.Heal()
		c.restart(1)
		check(t, c.elect(1, unclean))
		c.restart(2)
		c.await("leader 1 isr [1 2]")
		c.awaitCopies("a b c d e", 2)
	})
}

func TestBrokerThatSpeaksButCannotBeReachedIsFenced(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(4, 1))
		c.network.Firewall("4", true)
		c.cut(1, 4)
		time.Sleep(1200 * time.Millisecond) // The controller gives its connection up, and the session has not run out.
		c.network.Heal()
		expect(t, "state", c.state(), "leader 4 isr [1 4]")
		c.await("leader 1 isr [1]")
		c.network.Firewall("4", false)
		c.awaitISR(1, 4)
	})
}
