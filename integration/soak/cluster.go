package soak

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/integration/history"
	"github.com/kiesel-mq/kiesel/internal/local"
	"github.com/kiesel-mq/kiesel/internal/memnet"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/server"
)

// With two replicas, a single fault takes the ISR below its minimum.
var topics = []server.Topic{{Name: "pair", Partitions: 2, Replicas: 2}, {Name: "trio", Partitions: 2, Replicas: 3}, outputTopic}

var outputTopic = server.Topic{Name: "output", Partitions: 3, Replicas: 3}

var (
	offsetsPartition      = history.Partition{Topic: "__consumer_offsets"}
	transactionsPartition = history.Partition{Topic: "__transaction_state"}
)

func partitions() (all []history.Partition) {
	for _, topic := range topics {
		for index := range int32(topic.Partitions) {
			all = append(all, history.Partition{Topic: topic.Name, Index: index})
		}
	}
	return all
}

// cluster is brokers, and the machines and the network that they run on.
type cluster struct {
	*local.Cluster
	network  memnet.Network
	machines map[int32]*machine
	late     sync.WaitGroup // requests that are still on their way
	logger   zerolog.Logger
	fail     func(error) // for a broker that cannot start or stop
}

func startCluster(ctx context.Context, s schedule, logger zerolog.Logger, fail func(error)) (c *cluster, err error) {
	c = &cluster{machines: map[int32]*machine{}, logger: logger, fail: fail}
	c.Cluster, err = local.Start(ctx, local.Options{
		Brokers: s.brokers,
		Config: server.Config{
			Listen: "127.0.0.1:0", DataDir: "/data", Fsync: s.fsync, Topics: topics, Logger: logger,
			Settings: map[string]string{
				"min.insync.replicas":                  "2",
				"offsets.topic.num.partitions":         "1", // All groups share a coordinator.
				"transaction.state.log.num.partitions": "1", // So do all transactions.
				// Short enough to come into play within a round.
				"replica.lag.time.max.ms":                  "2000",
				"leader.imbalance.check.interval.seconds":  "5",
				"group.consumer.min.heartbeat.interval.ms": "500",
				"group.consumer.heartbeat.interval.ms":     "500",
				"group.consumer.min.session.timeout.ms":    "6000",
				"group.consumer.session.timeout.ms":        "6000",
			},
		},
		Customize: func(id int32, cfg *server.Config) {
			name := fmt.Sprint("broker-", id)
			m := &machine{Machine: c.network.Machine(name), name: name, disk: vfs.NewCrashableMem(), settle: func() {}}
			c.machines[id], cfg.Host.Network, cfg.Host.FS = m, m, m.mount()
		},
	})
	return c, err
}

// image returns the newest metadata that a running broker has, or nil.
func (c *cluster) image() (newest *metadata.Image) {
	for _, id := range c.IDs() {
		if b := c.Broker(id); b != nil && (newest == nil || b.Metadata.Image().Index > newest.Index) {
			newest = b.Metadata.Image()
		}
	}
	return newest
}

// unwhole says what keeps the cluster from being whole, or nothing if it is.
// All must have the same metadata, or a full ISR might be old news.
func (c *cluster) unwhole() string {
	image := c.image()
	for _, id := range c.IDs() {
		switch b := c.Broker(id); {
		case b == nil:
			return fmt.Sprintf("broker %d has not started", id)
		case b.Folder.Err() != nil:
			return fmt.Sprintf("broker %d has stopped: %v", id, b.Folder.Err())
		case image == nil || b.Metadata.Image().Index != image.Index || !image.IsLive(id):
			return fmt.Sprintf("broker %d is fenced, or its metadata is behind", id)
		case b.Metadata.Settings().Cluster.IsVoter && !image.Member(id).Voter:
			return fmt.Sprintf("broker %d is not a voter again", id)
		}
	}
	for topic := range image.Topics() {
		if i := slices.IndexFunc(topic.Partitions, func(p *metadata.Partition) bool { return len(p.ISR) < len(p.Replicas) }); i >= 0 {
			return fmt.Sprintf("%s-%d is not in sync: %+v", topic.Name, i, *topic.Partitions[i])
		}
	}
	return ""
}

func (c *cluster) close() error {
	for _, m := range c.machines {
		m.settle()
	}
	defer c.late.Wait()
	return c.Close()
}
