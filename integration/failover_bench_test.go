package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// BenchmarkFailover reports how long writes to a partition stall when its leader is stopped.
// The brokers have their default settings. Give the number of stops as in -benchtime 10x.
func BenchmarkFailover(b *testing.B) {
	b.Run("eager", func(b *testing.B) {
		measureFailovers(b, franzWriter(kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond),
			kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond })))
	})
	b.Run("defaults", func(b *testing.B) { measureFailovers(b, franzWriter()) })
}

// writer starts a producer. Its write returns once a record is acknowledged.
type writer func(b *testing.B, addrs []string, partition int32) (write, stop func())

func franzWriter(opts ...kgo.Opt) writer {
	return func(b *testing.B, addrs []string, partition int32) (write, stop func()) {
		client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(addrs...), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
		if err != nil {
			b.Fatal(err)
		}
		ctx := harness.Context(b)
		return func() {
			if err := client.ProduceSync(ctx, &kgo.Record{Topic: loadTopic, Partition: partition, Value: []byte("x")}).FirstErr(); err != nil {
				b.Fatal(err)
			}
		}, client.Close
	}
}

func measureFailovers(b *testing.B, start writer) {
	for _, fault := range []struct {
		name       string
		signal     syscall.Signal
		controller bool // the leader is the controller too
	}{
		{"kill-leader", syscall.SIGKILL, false}, {"kill-controller", syscall.SIGKILL, true},
		{"term-leader", syscall.SIGTERM, false}, {"term-controller", syscall.SIGTERM, true},
	} {
		b.Run(fault.name, func(b *testing.B) {
			c := harness.StartCluster(b)
			c.CreateTopic(loadTopic, 3, 3)
			var stalls []time.Duration
			for b.Loop() {
				restorePreferredLeaders(b, c, loadTopic)
				controller, partitions := c.Quorum().LeaderID, c.Partitions(loadTopic)
				p := partitions[slices.IndexFunc(partitions, func(p kadm.PartitionDetail) bool { return (p.Leader == controller) == fault.controller })]
				write, stop := start(b, c.Addrs(), p.Partition)
				stalls = append(stalls, longestWrite(write, c.Nodes[p.Leader], fault.signal))
				stop()
				c.Nodes[p.Leader].Restart()
			}
			slices.Sort(stalls)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(stalls[len(stalls)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(stalls[len(stalls)-1].Seconds()*1000, "worst-ms")
		})
	}
}

// longestWrite writes one record after another, from before the signal until one that began after the exit is acknowledged.
func longestWrite(write func(), leader *harness.Broker, signal syscall.Signal) (longest time.Duration) {
	write()
	// An uneven start moves the signal around between two heartbeats.
	for until := time.Now().Add(200*time.Millisecond + rand.N(200*time.Millisecond)); time.Now().Before(until); {
		write()
	}
	leader.Signal(signal)
	for gone := false; !gone; {
		gone = leader.HasExited()
		began := time.Now()
		write()
		longest = max(longest, time.Since(began))
	}
	return longest
}

func restorePreferredLeaders(t testing.TB, c *harness.Cluster, topic string) {
	t.Helper()
	c.AwaitInSync()
	if _, err := harness.Admin(t, c.Addrs()[0]).ElectLeaders(harness.Context(t), kadm.ElectPreferredReplica, nil); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, func() error {
		for _, p := range c.Partitions(topic) {
			if p.Leader != p.Replicas[0] {
				return fmt.Errorf("partition %d has the leader %d and the replicas %v", p.Partition, p.Leader, p.Replicas)
			}
		}
		return nil
	})
}
