// Package kieseltest starts a real Kafka broker, or a cluster, for a Go test, in memory and on a free port.
//
//	func TestOrders(t *testing.T) {
//		k := kieseltest.Start(t, kieseltest.Topic("orders", 6))
//		client, err := kgo.NewClient(kgo.SeedBrokers(k.Addrs()...))
//		...
//	}
//
// It reads no environment variable, and parallel tests share nothing.
package kieseltest

import (
	"context"
	"testing"
	"time"

	"github.com/kiesel-mq/kiesel/internal/local"
	"github.com/kiesel-mq/kiesel/server"
)

// Cluster is the brokers of one test.
type Cluster struct {
	brokers *local.Cluster
}

// Option changes how [Start] sets up the cluster.
type Option func(*options)

type options struct {
	local.Options
}

// Brokers starts n brokers, with the ids 1 to n, instead of one. Records really are copied between them.
func Brokers(n int) Option {
	return func(o *options) { o.Brokers = n }
}

// Topic creates a topic before [Start] returns. It has a replica on every broker, up to three,
// unless default.replication.factor is [Set].
func Topic(name string, partitions int) Option {
	return func(o *options) { o.Topics = append(o.Topics, server.Topic{Name: name, Partitions: partitions}) }
}

// Set gives a broker setting by Kafka's name, such as "auto.create.topics.enable".
func Set(name, value string) Option {
	return func(o *options) { o.Settings[name] = value }
}

// Start returns a cluster that is ready for clients, and stops it when the test ends.
// The brokers' log is shown if the test fails.
func Start(t testing.TB, opts ...Option) *Cluster {
	t.Helper()
	o := options{local.Options{Brokers: 1}}
	o.Config = server.Config{Listen: "127.0.0.1:0", Memory: true, Settings: map[string]string{}, Logger: logOnFailure(t)}
	for _, opt := range opts {
		opt(&o)
	}
	if _, set := o.Settings["default.replication.factor"]; !set {
		for i := range o.Topics {
			o.Topics[i].Replicas = min(o.Brokers, 3)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	brokers, err := local.Start(ctx, o.Options)
	if err != nil {
		t.Fatalf("kieseltest: %v", err)
	}
	t.Cleanup(func() {
		if err := brokers.Close(); err != nil {
			t.Errorf("kieseltest: %v", err)
		}
	})
	return &Cluster{brokers}
}

// Addrs returns the host:port of each broker, for a client's bootstrap list.
func (c *Cluster) Addrs() []string { return c.brokers.Addrs() }
