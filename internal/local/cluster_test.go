package local_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/local"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/server"
)

func TestClusterOnRealPortsAndFoldersOutlastsItsProcess(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), wiretest.Patience)
	defer cancel()
	opts := local.Options{Brokers: 3, Config: server.Config{
		Listen: "127.0.0.1:0", DataDir: t.TempDir(), Topics: []server.Topic{{Name: topic, Partitions: 1, Replicas: 3}},
	}}
	for run := range int64(2) {
		c, err := local.Start(ctx, opts)
		check(t, err)
		defer c.Close()
		for _, addr := range c.Addrs() {
			shown := wiretest.Do[*kmsg.MetadataResponse](wiretest.Dial(t, addr), 12, wiretest.Metadata(topic))
			expect(t, "brokers", len(shown.Brokers), 3)
			expect(t, "in-sync replicas", len(shown.Topics[0].Partitions[0].ISR), 3)
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.DefaultProduceTopic(topic))
		check(t, err)
		record, err := client.ProduceSync(ctx, kgo.StringRecord("a")).First()
		client.Close()
		check(t, errors.Join(err, c.Close()))
		expect(t, "offset", record.Offset, run)
	}
	_, err := os.Stat(filepath.Join(opts.DataDir, "broker-3", "kiesel.json"))
	check(t, err)
	opts.Brokers = 1
	_, err = local.Start(ctx, opts)
	expectRefusal(t, err, "give their number with --brokers")
}

func TestImpossibleClustersAreRefused(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		for words, edit := range map[string]func(*local.Options){
			"1 to 100 brokers, not 0":      func(o *local.Options) { o.Brokers = 0 },
			"1 to 100 brokers, not 101":    func(o *local.Options) { o.Brokers = 101 },
			"process.roles describes one":  func(o *local.Options) { o.Settings["process.roles"] = "broker" },
			"give HOST:PORT":               func(o *local.Options) { o.Listen = "9092" },
			"replication factor 4 cannot ": func(o *local.Options) { o.Topics = []server.Topic{{Name: topic, Replicas: 4}} },
		} {
			opts := local.Options{Brokers: 3, Config: c.config(1)}
			edit(&opts)
			_, err := local.Start(t.Context(), opts)
			expectRefusal(t, err, words)
		}
	})
}

func TestTakenPortLeavesTheOthersFree(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		machine := c.network.Machine("other")
		_, err := machine.Listen(address(3))
		check(t, err)
		_, err = local.Start(t.Context(), local.Options{Brokers: 3, Config: c.config(1)})
		expectRefusal(t, err, "cannot listen on "+address(3))
		_, err = machine.Listen(address(1))
		check(t, err)
	})
}
