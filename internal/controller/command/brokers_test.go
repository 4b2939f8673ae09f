package command

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (c *cluster) expectPartition(want string) {
	c.t.Helper()
	p := c.Topic("t").Partitions[0]
	got := fmt.Sprintf("leader %d@%d isr %v eligible %v last %v", p.Leader, p.LeaderEpoch, p.ISR, p.Eligible, p.LastKnown)
	expect(c.t, "partition", got, want)
}

func (c *cluster) fence(id int32) { c.must(Command{Fence: &Fence{id, c.Broker(id).Epoch}}) }

func replicated(t *testing.T, minInsync string) *cluster {
	c := newCluster(t, "", "", "")
	c.static = map[string]string{"min.insync.replicas": minInsync}
	c.must(assign("t", Assignment{0, []int32{1, 2, 3}}))
	return c
}

func TestBrokerIsFencedUntilItSeesItsRegistration(t *testing.T) {
	c := newCluster(t, "")
	register := Command{Register: &Register{Broker: metadata.Broker{ID: 1, Incarnation: protocol.NewID()}}}
	earlier := c.Broker(1).Epoch
	epoch := c.must(register).BrokerEpoch
	expect(t, "epoch", epoch, int64(c.Index))
	expect(t, "epoch of a retry", c.must(register).BrokerEpoch, epoch)

	c.refuses(Command{Heartbeat: &Heartbeat{Broker: 1, Epoch: earlier, Index: c.Index}}, kerr.StaleBrokerEpoch)
	c.refuses(Command{Heartbeat: &Heartbeat{Broker: 2, Epoch: epoch, Index: c.Index}}, kerr.StaleBrokerEpoch)
	c.must(Command{Heartbeat: &Heartbeat{Broker: 1, Epoch: epoch, Index: uint64(epoch - 1)}})
	expect(t, "live while behind", c.IsLive(1), false)
	c.must(Command{Heartbeat: &Heartbeat{Broker: 1, Epoch: epoch, Index: uint64(epoch)}})
	expect(t, "live", c.IsLive(1), true)
}

func TestLoneReplicaLeadsAgainInANewEpoch(t *testing.T) {
	for clean, meanwhile := range map[bool]string{true: "isr [1] eligible [] last []", false: "isr [] eligible [] last [1]"} {
		c := newCluster(t, "")
		c.must(create("t", 1, 1))
		c.restart(1, clean)
		c.expectPartition("leader -1@1 " + meanwhile)
		c.restart(1, false)
		c.catchUp(1)
		c.expectPartition("leader 1@2 isr [1] eligible [] last []")
		expect(t, "warnings", c.last.Warnings, nil)
	}
}

func TestLeaderEpochRisesOnlyWithANewLeader(t *testing.T) {
	c := replicated(t, "1")
	c.restart(2, false)
	c.expectPartition("leader 1@0 isr [1 3] eligible [] last []")
	c.restart(1, false)
	c.expectPartition("leader 3@1 isr [3] eligible [] last []")
	expect(t, "partition epoch", c.Topic("t").Partitions[0].Epoch, 2)
}

func TestCompleteReplicaIsAwaitedOverOneThatCrashed(t *testing.T) {
	c := replicated(t, "2")
	c.fence(3)
	c.fence(2)
	c.restart(1, false)
	c.catchUp(1)
	c.catchUp(3)
	c.expectPartition("leader -1@1 isr [] eligible [2] last [1]")
	c.catchUp(2)
	c.expectPartition("leader 2@2 isr [2] eligible [] last [1]")
}

func TestLastReplicaLeadsAfterACrashWithAWarning(t *testing.T) {
	c := replicated(t, "1")
	for _, id := range []int32{3, 2, 1} {
		c.restart(id, false)
	}
	c.catchUp(2)
	c.expectPartition("leader -1@1 isr [] eligible [] last [1]")
	c.catchUp(1)
	c.expectPartition("leader 1@2 isr [1] eligible [] last []")
	expect(t, "warnings", c.last.Warnings, []string{"t-0 may have lost records under its new leader 1: no replica that held them all stopped cleanly"})
}

// restartWith is a clean restart with another min.insync.replicas.
func (c *cluster) restartWith(id int32, minInsync int) {
	broker := metadata.Broker{ID: id, Incarnation: protocol.NewID(), MinInsync: minInsync}
	c.must(Command{Register: &Register{Broker: broker, CleanEpoch: c.Broker(id).Epoch}})
	c.catchUp(id)
}

func TestEligibilityFollowsTheMinimumOfTheReplicasAlone(t *testing.T) {
	c := newCluster(t, "", "", "")
	c.restartWith(1, 2)
	c.restartWith(2, 2)
	c.must(assign("t", Assignment{0, []int32{1, 2}}))
	c.fence(2)
	c.expectPartition("leader 1@0 isr [1] eligible [2] last []")
	c.restartWith(1, 1)
	c.expectPartition("leader 1@2 isr [1] eligible [] last []")
}

func TestNodeThatNeverRegisteredIsNotWaitedForAndCanBeRemoved(t *testing.T) {
	c := newCluster(t, "")
	c.must(Command{Join: &Join{Member: metadata.Member{NodeID: 9, RaftID: 9, Broker: true}}})
	expect(t, "expected brokers", c.ExpectedBrokers(0), 0)
	c.must(Command{Unregister: new(int32(9))})
	expect(t, "member", c.Member(9), nil)
}
