// Package local runs the brokers of a cluster in one process. Each is the same
// server as anywhere else, with its own port and its own store.
package local

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/server"
)

// MaxBrokers is the most brokers of one process's cluster.
const MaxBrokers = 100

// Options is a cluster to start.
type Options struct {
	// Config is that of the first broker. The others take the next ids and ports.
	// With more than one, each has a folder of its own in the data folder.
	server.Config
	Brokers int

	// Customize, if set, changes the config of one broker before it first starts.
	Customize func(id int32, cfg *server.Config)
}

// Cluster is brokers that can be stopped and started one by one.
type Cluster struct {
	failed chan struct{}
	fail   func()

	mu      sync.Mutex
	brokers []*broker
}

type broker struct {
	id       int32
	config   server.Config
	addr     string
	running  *server.Server // nil while it is stopped
	controls *host.Controls
}

// Start returns once every broker can serve, and knows of the others and of the topics.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	c := &Cluster{failed: make(chan struct{})}
	c.fail = sync.OnceFunc(func() { close(c.failed) })
	release, err := c.plan(opts)
	defer release()
	if err != nil {
		return nil, err
	}
	if err := c.Restart(ctx, c.IDs()...); err != nil {
		_ = c.Close() // The first error is the one to report.
		return nil, err
	}
	if err := c.awaitAgreement(ctx, opts.Topics); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// IDs returns the node id of each broker, running or not.
func (c *Cluster) IDs() (ids []int32) {
	for _, b := range c.brokers {
		ids = append(ids, b.id)
	}
	return ids
}

// Addrs returns the address of each broker. A broker keeps it across restarts.
func (c *Cluster) Addrs() (addrs []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.brokers {
		if b.addr != "" {
			addrs = append(addrs, b.addr)
		}
	}
	return addrs
}

// Failed is closed once a broker has stopped by itself. [Cluster.Close] returns why.
func (c *Cluster) Failed() <-chan struct{} { return c.failed }

// Restart starts those of the brokers that are stopped, all at once because each may need the others.
func (c *Cluster) Restart(ctx context.Context, ids ...int32) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var starting sync.WaitGroup
	for _, b := range c.pick(ids) {
		starting.Go(func() {
			if err := c.start(ctx, b); err != nil {
				cancel(err)
			}
		})
	}
	starting.Wait()
	return context.Cause(ctx)
}

func (c *Cluster) start(ctx context.Context, b *broker) error {
	c.mu.Lock()
	cfg, running := b.config, b.running
	c.mu.Unlock()
	if running != nil {
		return nil
	}
	var controls *host.Controls
	cfg.Host.Started = func(started *host.Controls) { controls = started }
	s, err := server.Start(ctx, cfg)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	b.running, b.controls, b.addr, b.config.Topics = s, controls, s.Addr(), nil
	if strings.HasSuffix(cfg.Listen, ":0") {
		_, port, _ := net.SplitHostPort(b.addr)
		b.config.Listen = strings.TrimSuffix(cfg.Listen, "0") + port
	}
	go func() {
		if <-s.Done(); s.Close() != nil {
			c.fail()
		}
	}()
	return nil
}

func (c *Cluster) pick(ids []int32) []*broker {
	return slices.DeleteFunc(slices.Clone(c.brokers), func(b *broker) bool { return !slices.Contains(ids, b.id) })
}

// take returns the servers of those of the brokers that run, which count as stopped from now on.
func (c *Cluster) take(ids []int32) (servers []*server.Server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.pick(ids) {
		if b.running != nil {
			servers, b.running = append(servers, b.running), nil
		}
	}
	return servers
}

// Stop stops a broker as SIGTERM does.
func (c *Cluster) Stop(id int32) (err error) {
	for _, s := range c.take([]int32{id}) {
		err = s.Close()
	}
	return err
}

// Kill stops brokers as kill -9 does.
func (c *Cluster) Kill(ids ...int32) {
	var killing sync.WaitGroup
	for _, s := range c.take(ids) {
		killing.Go(s.Kill)
	}
	killing.Wait()
}

// Reconfigure changes what a broker next starts with, such as its disk.
func (c *Cluster) Reconfigure(id int32, edit func(*server.Config)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.pick([]int32{id}) {
		edit(&b.config)
	}
}

// Close stops every broker cleanly.
func (c *Cluster) Close() (err error) {
	for _, id := range c.IDs() {
		// Several have nobody left to hand over to. One may be a node of a cluster across processes.
		if b := c.Broker(id); b != nil && len(c.brokers) > 1 {
			b.StopWithAll()
		}
	}
	for _, s := range c.take(c.IDs()) {
		err = errors.Join(err, s.Close())
	}
	return err
}
