package command

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func move(replicas ...int32) Command {
	return Command{Reassign: &Reassign{Topic: "t", Replicas: replicas}}
}

var cancelMove = move()

func onTwoOfFour(t *testing.T) *cluster {
	c := newCluster(t, "", "", "", "")
	c.must(assign("t", Assignment{0, []int32{1, 2}}))
	return c
}

func (c *cluster) expectReplicas(want string) {
	c.t.Helper()
	p := c.partition()
	expect(c.t, "replicas", fmt.Sprintf("%v adding %v removing %v", p.Replicas, p.Adding, p.Removing), want)
}

func TestOldReplicasStayUntilAllNewOnesAreInSync(t *testing.T) {
	c := onTwoOfFour(t)
	c.must(move(3, 4))
	c.must(c.isrChange(1, 2, 4))
	c.expectReplicas("[3 4 1 2] adding [3 4] removing [1 2]")
	c.must(c.isrChange(1, 2, 4, 3))
	c.expectReplicas("[3 4] adding [] removing []")
	c.expectPartition("leader 3@1 isr [4 3] eligible [] last []")
}

func TestOnlyInSyncReplicaIsNotRemoved(t *testing.T) {
	c := onTwoOfFour(t)
	c.must(c.isrChange(1))
	c.must(move(2))
	c.expectReplicas("[2 1] adding [] removing [1]")
	c.must(c.isrChange(1, 2))
	c.expectReplicas("[2] adding [] removing []")
}

func TestRemovingAFollowerBeginsALeaderEpochAndReorderingDoesNot(t *testing.T) {
	c := onTwoOfFour(t)
	c.must(move(2, 1))
	c.expectPartition("leader 1@0 isr [1 2] eligible [] last []")
	c.must(move(1))
	c.expectPartition("leader 1@1 isr [1] eligible [] last []")
}

func TestMoveIsCancelledUnlessOnlyNewReplicasAreComplete(t *testing.T) {
	c := onTwoOfFour(t)
	c.must(move(3, 4))
	c.must(c.isrChange(1, 2, 3))
	c.fence(1)
	c.fence(2)
	c.refuses(cancelMove, kerr.InvalidReplicaAssignment)
	c.catchUp(2)
	c.must(c.isrChange(3, 2))
	c.must(cancelMove)
	c.expectReplicas("[1 2] adding [] removing []")
	c.expectPartition("leader 2@2 isr [2] eligible [] last []")
}

func TestImpossibleMovesAreRefused(t *testing.T) {
	c := onTwoOfFour(t)
	c.refuses(cancelMove, kerr.NoReassignmentInProgress)
	for _, replicas := range [][]int32{{}, {1, 1}, {1, 5}, {-1}} {
		c.refuses(move(replicas...), kerr.InvalidReplicaAssignment)
	}
	c.refuses(Command{Reassign: &Reassign{Topic: "t", Replicas: []int32{3}, KeepCount: true}}, kerr.InvalidReplicationFactor)
	c.refuses(Command{Reassign: &Reassign{Topic: "other", Replicas: []int32{3}}}, kerr.UnknownTopicOrPartition)
}
