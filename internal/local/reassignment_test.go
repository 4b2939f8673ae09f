package local_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// reassign cancels the move if replicas is nil.
func (c *cluster) reassign(via int32, replicas []int32) error {
	c.t.Helper()
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}},
	}}
	return kerr.ErrorForCode(ask[*kmsg.AlterPartitionAssignmentsResponse](c, via, 0, req).Topics[0].Partitions[0].ErrorCode)
}

func (c *cluster) moves(via int32) (moves string) {
	c.t.Helper()
	for _, t := range ask[*kmsg.ListPartitionReassignmentsResponse](c, via, 0, kmsg.NewPtrListPartitionReassignmentsRequest()).Topics {
		moves += fmt.Sprintf("adding %v removing %v", t.Partitions[0].AddingReplicas, t.Partitions[0].RemovingReplicas)
	}
	return moves
}

func TestNewBrokerTakesAPartitionOnceItHasCopiedIt(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		c.write("a")
		c.ready(c.launch(4, voters(1, 2, 3)))
		expectError(t, c.reassign(3, on(5, 3)), kerr.InvalidReplicaAssignment)
		c.cut(2, 4)
		check(t, c.reassign(3, on(4, 3)))
		expect(t, "moves", c.moves(3), "adding [4] removing [2]")
		c.write("b")
		expect(t, "partition", c.state(), "leader 2 isr [2 3]")
		c.network.Heal()
		c.await("leader 4 isr [3 4]")
		expect(t, "moves", c.moves(3), "")
		expect(t, "records", c.consume(4), "a b")
		expect(t, "log of the old replica", c.held(2), "no replica")
	})
}

func TestCancelledMoveLeavesTheOldReplicas(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		c.write("a")
		expectError(t, c.reassign(1, nil), kerr.NoReassignmentInProgress)
		c.cut(2, 4)
		check(t, c.reassign(1, on(1, 4)))
		c.await("leader 2 isr [1 2 3]")
		check(t, c.reassign(1, nil))
		c.network.Heal()
		c.await("leader 2 isr [2 3]")
		c.write("b")
		expect(t, "replicas", c.partition().Replicas, on(2, 3))
		c.awaitCopies("no replica", 1, 4)
		c.awaitCopies("a b", 2, 3)
	})
}

func TestReplicaThatMissesItsRemovalAndReturnCopiesAgain(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 4))
		c.write("a")
		c.cut(1, 4)
		check(t, c.reassign(2, on(2)))
		check(t, c.reassign(2, on(2, 4)))
		// A new member makes a snapshot, which takes broker 4 past both changes in one step.
		c.ready(c.launch(5, voters(1, 2, 3)))
		c.stop(1)
		time.Sleep(100 * time.Millisecond)
		c.write("b")
		c.await("leader 2 isr [2 4]")
		c.awaitCopies("a b", 4)
	})
}

func (c *cluster) unregister(via, id int32) error {
	c.t.Helper()
	defer synctest.Wait()
	return kerr.ErrorForCode(ask[*kmsg.UnregisterBrokerResponse](c, via, 0, &kmsg.UnregisterBrokerRequest{BrokerID: id}).ErrorCode)
}

func TestOnlyAStoppedBrokerIsUnregisteredAndItMayReturn(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(4, 2))
		c.write("a")
		expectError(t, c.unregister(2, 4), kerr.InvalidRequest)
		c.stop(4)
		check(t, c.unregister(2, 4))
		expectError(t, c.unregister(2, 4), kerr.BrokerIDNotRegistered)
		c.expectQuorum(2, "voters [1 2 3] observers []")
		c.write("b")
		c.restart(4)
		c.await("leader 2 isr [2 4]")
		c.awaitCopies("a b", 4)
		c.expectQuorum(2, "voters [1 2 3] observers [4]")
	})
}

func TestBrokerThatWasUnregisteredWhileCutOffStops(t *testing.T) {
	for name, id := range map[string]int32{"voter": 3, "observer": 4} {
		t.Run(name, func(t *testing.T) {
			script(t, 4, func(t *testing.T, c *cluster) {
				c.isolate(id)
				c.awaitFenced(id)
				check(t, c.unregister(2, id))
				c.network.Heal()
				select {
				case <-c.owner(id).Failed():
				case <-time.After(patience):
					t.Fatal("the broker runs on, with metadata that will never change")
				}
				expectRefusal(t, c.owner(id).Stop(id), "was unregistered, or another has taken its node.id")
			})
		})
	}
}
