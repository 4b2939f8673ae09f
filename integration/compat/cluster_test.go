//go:build compat

package compat

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// operator runs Kafka's tools against a cluster, through its node 101.
type operator struct {
	t       *testing.T
	cluster *harness.Cluster
	runner  *toolRunner
}

// run expects a command to end with status and to print a match for each pattern. Any white space counts as one space.
func (o operator) run(command string, status int, patterns ...string) {
	o.t.Helper()
	printed := o.runner.run(o.t, command, o.cluster.Nodes[101].Addr)
	o.t.Logf("$ %s\n%s", command, printed)
	for _, pattern := range append(patterns, fmt.Sprintf("exit status %d$", status)) {
		if !regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(printed), " ")) {
			o.t.Fatalf("%s printed no match for %s", command, pattern)
		}
	}
}

// plan writes a reassignment of partition 0 of orders, and returns the command that names it.
func (o operator) plan(replicas string) string {
	path := filepath.Join(o.t.TempDir(), "plan.json")
	harness.WriteFile(o.t, path, `{"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[`+replicas+`]}]}`)
	return "kafka-reassign-partitions --reassignment-json-file " + path
}

func (o operator) awaitMoved() {
	o.t.Helper()
	ctx, admin := harness.Context(o.t), harness.Admin(o.t, o.cluster.Nodes[101].Addr)
	harness.Eventually(o.t, func() error {
		topics, err := admin.ListTopics(ctx, "orders")
		if replicas := topics["orders"].Partitions[0].Replicas; err == nil && len(replicas) != 2 {
			return fmt.Errorf("the replicas are %v", replicas)
		}
		return err
	})
	o.cluster.AwaitInSync()
}

func TestKafkaToolsOperateACluster(t *testing.T) {
	c := harness.StartCluster(t)
	o := operator{t, c, startToolRunner(t, harness.CheckoutPath(t, "integration/testdata/tools"))}
	const (
		describe   = "kafka-topics --describe --topic orders"
		quorum     = "kafka-metadata-quorum describe --status"
		elect      = "kafka-leader-election --election-type preferred --all-topic-partitions"
		unregister = "kafka-cluster unregister --bootstrap-server $BROKER --id 104"
	)

	o.run("kafka-topics --create --topic orders --replica-assignment 102:103,103:101,101:102", 0, "Created topic orders")
	harness.Produce(t, c.Nodes[101].Addr, "orders", 0, "a", "b")
	o.run(describe, 0, "PartitionCount: 3 ReplicationFactor: 2", "Partition: 0 Leader: 102 Replicas: 102,103 Isr: 102,103 ")
	o.run(quorum, 0, fmt.Sprintf("LeaderId: %d ", c.Quorum().LeaderID), `CurrentVoters: .*"id": 101.*"id": 102.*"id": 103.* CurrentObservers: \[\]`)

	c.Nodes[102].Kill()
	c.AwaitInSync()
	o.run(describe+" --under-replicated-partitions", 0, "Partition: 0 Leader: 103 Replicas: 102,103 Isr: 103 ", "Partition: 2 Leader: 101 ")
	o.run(elect, 1, "PreferredLeaderNotAvailable")
	c.Nodes[102].Restart()
	c.AwaitInSync()
	o.run(elect, 0, `Successfully completed leader election \(PREFERRED\) for partitions orders-0 `)
	o.run(describe, 0, "Partition: 0 Leader: 102 Replicas: 102,103 Isr: (102,103|103,102) ")

	newcomer := c.AddBroker(104)
	o.run(quorum, 0, `CurrentObservers: .*"id": 104`)
	o.run("kafka-metadata-quorum describe --replication", 0, "Leader ", "Follower ", "104 .* Observer")
	grow := o.plan("104,101")
	o.run(grow+" --execute --throttle 1000000", 0, "throttle limit was set to 1000000 B/s", "Successfully started partition reassignment for orders-0")
	o.awaitMoved()
	o.run(grow+" --verify", 0, "Reassignment of partition orders-0 is completed", "Clearing topic-level throttles on topic orders")
	o.run(describe, 0, "Partition: 0 Leader: 104 Replicas: 104,101 ")
	expect(t, "values on the new broker", harness.Values(harness.ReadTopic(t, newcomer.Addr, "orders")[0]), []string{"a", "b"})

	o.run(unregister, 1, "broker 104 is running")
	o.run(o.plan("101,103")+" --execute", 0, "Successfully started")
	o.awaitMoved()
	newcomer.Stop()
	o.run(unregister, 0, "Broker 104 is no longer registered")
	o.run(quorum, 0, `CurrentObservers: \[\]`)
}
