package integration

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestClusterCarriesOnWithoutAKilledBroker(t *testing.T) {
	c := harness.StartCluster(t)
	c.CreateTopic(loadTopic, 3, 2)
	addr := c.Nodes[101].Addr
	var leaders []int32
	for _, p := range c.Partitions(loadTopic) {
		leaders = append(leaders, p.Leader)
	}
	expect(t, "leaders", slices.Sorted(slices.Values(leaders)), []int32{101, 102, 103})
	l := startLoad(t, addr)
	l.awaitProgress(2000, 3)

	c.Nodes[102].Kill()
	acknowledged := l.memberOffsetsSoFar()
	c.AwaitInSync()
	expectCommittedAtLeast(t, addr, acknowledged)
	l.awaitProgress(2000, 3)
	awaitGroupPastTheEnds(t, l, addr)

	c.Nodes[102].Restart()
	c.AwaitInSync()
	// What follows is then read from the restarted broker too.
	restorePreferredLeaders(t, c, loadTopic)
	l.awaitProgress(2000, 3)
	l.finish()

	expectExactlyTheAcknowledgedRecords(t, addr, l)
	expectCommittedAtLeast(t, addr, l.memberOffsets)
	expectSoloCommitsServed(t, addr, l.soloCommits)
}

// awaitGroupPastTheEnds waits until the group has committed, in every partition, a record that is yet to be written.
func awaitGroupPastTheEnds(t *testing.T, l *load, addr string) {
	t.Helper()
	ctx, admin := harness.Context(t), harness.Admin(t, addr)
	ends := map[int32]int64{}
	harness.Eventually(t, func() error {
		listed, err := admin.ListEndOffsets(ctx, loadTopic)
		if err != nil {
			return err
		}
		for partition, end := range listed[loadTopic] {
			ends[partition] = end.Offset
		}
		return listed.Error()
	})
	harness.Eventually(t, func() error {
		committed := l.memberOffsetsSoFar()
		if maps.EqualFunc(committed, ends, func(at, end int64) bool { return at > end }) {
			return nil
		}
		return fmt.Errorf("the group has committed %v, and not passed %v", committed, ends)
	})
}

func TestVoterWithAnEmptyFolderIsRefilled(t *testing.T) {
	c := harness.StartCluster(t)
	c.CreateTopic("orders", 3, 3)
	for partition := range int32(3) {
		harness.Produce(t, c.Addrs()[0], "orders", partition, "a", "b")
	}
	founder := c.Nodes[101]
	founder.Kill()
	if err := os.RemoveAll(founder.DataDir); err != nil {
		t.Fatal(err)
	}
	founder.Restart()
	restorePreferredLeaders(t, c, "orders")

	expect(t, "voters", len(c.Quorum().CurrentVoters), 3)
	records := harness.ReadTopic(t, founder.Addr, "orders")
	for partition := range int32(3) {
		expect(t, "values", harness.Values(records[partition]), []string{"a", "b"})
	}
}

func TestVoterAtAnAddressThatOthersLackSaysSo(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t)
	c.Nodes[103].Kill()
	moved := harness.FreeAddrs(t, 1)[0]
	voters := "controller.quorum.voters=101@" + c.Nodes[101].Addr + ",102@" + c.Nodes[102].Addr + ",103@" + moved

	p := harness.Start(t, serveCommand(t, "--memory", "--set", "node.id=103", "--set", voters, "--listen", moved))

	expectMatch(t, "warning", p.Stderr.AwaitLine(moved), "controller.quorum.voters of the others")
}

func TestSIGTERMHandsOverBeforeTheExit(t *testing.T) {
	// With these, only a hand-over can move a leader within the test.
	c := harness.StartCluster(t, "broker.session.timeout.ms=600000", "controller.quorum.election.timeout.ms=600000")
	c.CreateTopic("orders", 3, 3)
	controller := c.Quorum().LeaderID

	c.Nodes[controller].Stop()
	c.AwaitInSync()

	if c.Quorum().LeaderID == controller {
		t.Errorf("the stopped node %d is still the controller", controller)
	}
}
