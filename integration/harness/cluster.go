package harness

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster is Kiesel processes that are configured as the nodes of a KRaft cluster are.
type Cluster struct {
	Nodes map[int32]*Broker

	t        testing.TB
	settings []string
}

// StartCluster starts the nodes 101 to 103, each a broker and a voter, with
// settings of the form KEY=VALUE. It returns once each of them shows all three.
func StartCluster(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	ids := []int32{101, 102, 103}
	addrs := FreeAddrs(t, 2*len(ids))
	var voters []string
	for i, id := range ids {
		voters = append(voters, fmt.Sprintf("%d@%s", id, addrs[2*i+1]))
	}
	c := &Cluster{Nodes: map[int32]*Broker{}, t: t, settings: append([]string{
		"controller.listener.names=CONTROLLER", "controller.quorum.voters=" + strings.Join(voters, ","),
	}, settings...)}
	// None is ready before all run.
	for i, id := range ids {
		c.launch(id, addrs[2*i], "process.roles=broker,controller", "listeners=PLAINTEXT://"+addrs[2*i]+",CONTROLLER://"+addrs[2*i+1])
	}
	c.awaitNodes()
	return c
}

// AddBroker starts a broker that does not vote, and returns once each node shows it.
func (c *Cluster) AddBroker(id int32) *Broker {
	c.t.Helper()
	addr := FreeAddrs(c.t, 1)[0]
	c.launch(id, addr, "process.roles=broker", "listeners=PLAINTEXT://"+addr)
	c.awaitNodes()
	return c.Nodes[id]
}

func (c *Cluster) launch(id int32, addr string, own ...string) {
	t := c.t
	t.Helper()
	b := &Broker{Addr: addr, DataDir: filepath.Join(t.TempDir(), "data")}
	properties := Properties(t, slices.Concat(own, c.settings, []string{
		fmt.Sprint("node.id=", id), "advertised.listeners=PLAINTEXT://" + addr, "log.dirs=" + b.DataDir,
	})...)
	b.relaunch = func() *Process {
		t.Helper()
		p, _ := Serve(t, Kiesel(t, "serve", properties, "--http", "off"))
		return p
	}
	b.Process = Start(t, Kiesel(t, "serve", properties, "--http", "off"))
	c.Nodes[id] = b
}

func (c *Cluster) awaitNodes() {
	c.t.Helper()
	for _, node := range c.Nodes {
		node.Stdout.AwaitLine(readyMarker)
	}
	c.awaitOnEach(func(m *kmsg.MetadataResponse) error {
		if len(m.Brokers) != len(c.running()) {
			return fmt.Errorf("%d brokers show", len(m.Brokers))
		}
		return nil
	})
}

func (c *Cluster) running() []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Nodes)), func(id int32) bool { return c.Nodes[id].HasExited() })
}

// Addrs returns the address of each node that runs.
func (c *Cluster) Addrs() (addrs []string) {
	for _, id := range c.running() {
		addrs = append(addrs, c.Nodes[id].Addr)
	}
	return addrs
}

// awaitOnEach waits until the metadata of each running node has passed the check.
func (c *Cluster) awaitOnEach(check func(*kmsg.MetadataResponse) error) {
	c.t.Helper()
	ctx := Context(c.t)
	for _, addr := range c.Addrs() {
		client := Client(c.t, addr)
		Eventually(c.t, func() error {
			resp, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client.SeedBrokers()[0])
			if err != nil {
				return err
			}
			return check(resp)
		})
		client.Close()
	}
}

// AwaitInSync waits until the ISR of every partition is those of its replicas that run, and one of them leads.
func (c *Cluster) AwaitInSync() {
	c.t.Helper()
	running := c.running()
	c.awaitOnEach(func(m *kmsg.MetadataResponse) error {
		for _, topic := range m.Topics {
			for _, p := range topic.Partitions {
				want := slices.DeleteFunc(slices.Clone(running), func(id int32) bool { return !slices.Contains(p.Replicas, id) })
				if !slices.Equal(slices.Sorted(slices.Values(p.ISR)), want) || !slices.Contains(want, p.Leader) {
					return fmt.Errorf("%s-%d has the leader %d and the ISR %v, want %v", *topic.Topic, p.Partition, p.Leader, p.ISR, want)
				}
			}
		}
		return nil
	})
}

// CreateTopic creates a topic, and returns once each node shows it.
func (c *Cluster) CreateTopic(topic string, partitions int32, replicas int16) {
	c.t.Helper()
	if _, err := Admin(c.t, c.Addrs()[0]).CreateTopic(Context(c.t), partitions, replicas, nil, topic); err != nil {
		c.t.Fatalf("creating %s: %v", topic, err)
	}
	c.awaitOnEach(func(m *kmsg.MetadataResponse) error {
		if !slices.ContainsFunc(m.Topics, func(shown kmsg.MetadataResponseTopic) bool { return *shown.Topic == topic }) {
			return fmt.Errorf("%s does not show", topic)
		}
		return nil
	})
}

// Partitions returns what the first running node says of a topic.
func (c *Cluster) Partitions(topic string) []kadm.PartitionDetail {
	c.t.Helper()
	client := Client(c.t, c.Addrs()[0])
	defer client.Close()
	topics, err := kadm.NewClient(client).ListTopicsWithInternal(Context(c.t), topic)
	if err != nil || topics.Error() != nil {
		c.t.Fatalf("describing %s: %v, %v", topic, err, topics.Error())
	}
	return topics[topic].Partitions.Sorted()
}

// Quorum returns the controller, its term and the voters. Metadata need not name the real controller.
func (c *Cluster) Quorum() (quorum kmsg.DescribeQuorumResponseTopicPartition) {
	c.t.Helper()
	ctx, client := Context(c.t), Client(c.t, c.Addrs()[0], kgo.RequestRetries(0))
	defer client.Close()
	req := kmsg.NewPtrDescribeQuorumRequest()
	req.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}}
	Eventually(c.t, func() error {
		resp, err := req.RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil {
			return err
		}
		if resp.ErrorCode == 0 {
			quorum = resp.Topics[0].Partitions[0]
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
	return quorum
}
