// Package kieseltest starts a real Kafka broker for a Go test, in memory and on a free port.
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

	"github.com/kiesel-mq/kiesel/server"
)

// Cluster is the brokers of one test.
type Cluster struct {
	broker *server.Server
}

// Option changes how [Start] sets up the cluster.
type Option func(*options)

type options struct {
	server.Config
}

// Topic creates a topic before [Start] returns.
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
	o := options{server.Config{Listen: "127.0.0.1:0", Memory: true, Settings: map[string]string{}, Logger: logOnFailure(t)}}
	for _, opt := range opts {
		opt(&o)
	}
	broker, err := server.Start(context.Background(), o.Config)
	if err != nil {
		t.Fatalf("kieseltest: %v", err)
	}
	t.Cleanup(func() {
		if err := broker.Close(); err != nil {
			t.Errorf("kieseltest: %v", err)
		}
	})
	return &Cluster{broker}
}

// Addrs returns the host:port of each broker, for a client's bootstrap list.
func (c *Cluster) Addrs() []string { return []string{c.broker.Addr()} }
