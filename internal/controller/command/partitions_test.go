package command

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

func (c *cluster) partition() *metadata.Partition { return c.Topic("t").Partitions[0] }

// isrChange is what the leader would ask for now.
func (c *cluster) isrChange(isr ...int32) Command {
	change := &metadata.ISRChange{Partition: c.Topic("t").PartitionID(0), Epoch: c.partition().Epoch, ISR: isr, Joining: map[int32]int64{}}
	for _, id := range without(isr, c.partition().ISR...) {
		change.Joining[id] = c.Broker(id).Epoch
	}
	return Command{ChangeISR: change}
}

func (c *cluster) reportEnd(id, epoch int32, offset int64) {
	c.must(Command{Heartbeat: &Heartbeat{Broker: id, Epoch: c.Broker(id).Epoch, Index: c.Index, LogEnds: []metadata.LogReport{{
		Partition: c.Topic("t").PartitionID(0), LeaderEpoch: c.partition().LeaderEpoch, End: metadata.LogEnd{Epoch: epoch, Offset: offset},
	}}}})
}

func (c *cluster) returnEmpty(id int32) {
	c.must(Command{Register: &Register{Broker: metadata.Broker{ID: id, Incarnation: protocol.NewID(), Disk: c.Broker(id).Disk + 1}}})
}

func TestISRChangeOfAnEarlierStateIsRefused(t *testing.T) {
	c := replicated(t, "1")
	late := c.isrChange(1)
	c.fence(1)
	c.refuses(late, kerr.InvalidUpdateVersion)
	c.expectPartition("leader 2@1 isr [2 3] eligible [] last []")
}

func TestReplicaThatStoppedSinceItCaughtUpIsNotAdmitted(t *testing.T) {
	for _, stop := range []func(*cluster){
		func(c *cluster) { c.restart(3, false); c.catchUp(3) },
		func(c *cluster) { c.fence(3) },
	} {
		c := replicated(t, "1")
		c.must(c.isrChange(1, 2))
		late := c.isrChange(1, 2, 3)
		stop(c)
		expectError(t, c.decide(Request{Commands: []Command{late}})[0].Err(), kerr.IneligibleReplica)
		c.catchUp(3)
		c.refuses(late, kerr.InvalidUpdateVersion)
		c.expectPartition("leader 1@0 isr [1 2] eligible [] last []")
	}
}

func TestReplicasAreEligibleOnlyWhileTheWatermarkStandsStill(t *testing.T) {
	c := replicated(t, "2")
	c.must(c.isrChange(1, 2))
	c.must(c.isrChange(1))
	c.expectPartition("leader 1@0 isr [1] eligible [2] last []")
	c.must(c.isrChange(1, 3))
	c.expectPartition("leader 1@0 isr [1 3] eligible [] last []")
}

func TestLeastMinimumOfAnyBrokerDecidesEligibility(t *testing.T) {
	c := replicated(t, "2")
	c.must(Command{Register: &Register{Broker: metadata.Broker{ID: 3, Incarnation: protocol.NewID(), MinInsync: 1}}})
	c.must(c.isrChange(1))
	c.expectPartition("leader 1@0 isr [1] eligible [] last []")
}

func TestHighestEpochAndThenLongestLogLeadsOnceAllHaveReported(t *testing.T) {
	c := replicated(t, "3")
	for id := range int32(3) {
		c.restart(id+1, false)
	}
	c.reportEnd(1, 0, 100)
	c.reportEnd(2, 1, 50)
	c.restart(2, false) // It may have lost more, so it must report again.
	c.reportEnd(3, 1, 20)
	expect(t, "leader", c.partition().Leader, metadata.NoLeader)
	c.reportEnd(2, 1, 10)
	c.expectPartition("leader 3@4 isr [3] eligible [] last []")
}

func TestElectionDoesNotWaitForAnUnregisteredReplica(t *testing.T) {
	for _, loseLeader := range []func(*cluster){
		func(c *cluster) { c.returnEmpty(1); c.reportEnd(1, -1, 0) },
		func(c *cluster) { c.fence(1); c.must(Command{Unregister: new(int32(1))}) },
	} {
		c := replicated(t, "1")
		c.fence(3)
		c.must(Command{Unregister: new(int32(3))})
		c.must(c.isrChange(1))
		loseLeader(c)
		c.reportEnd(2, 0, 5)
		c.expectPartition("leader 2@2 isr [2] eligible [] last []")
	}
}

func TestRebalanceReturnsOnlyToAPreferredReplicaInSync(t *testing.T) {
	c := replicated(t, "1")
	c.fence(1)
	c.catchUp(1)
	c.must(Command{Rebalance: true})
	c.expectPartition("leader 2@1 isr [2 3] eligible [] last []")
	c.must(c.isrChange(2, 3, 1))
	c.must(Command{Rebalance: true})
	c.expectPartition("leader 1@2 isr [2 3 1] eligible [] last []")
	c.refuses(Command{Elect: &Elect{Topic: "t", Partition: 1}}, kerr.UnknownTopicOrPartition)
}
