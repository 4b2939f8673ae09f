package local_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/local"
	"github.com/kiesel-mq/kiesel/internal/memnet"
	"github.com/kiesel-mq/kiesel/server"
)

const (
	patience = time.Minute
	maxLag   = 5 * time.Second
)

// cluster is nodes on a network in memory, under a fake clock. Node 1 founds it, and so is its first controller.
type cluster struct {
	t        *testing.T
	network  memnet.Network
	settings []string

	mu     sync.Mutex
	owners map[int32]*local.Cluster
	lines  []string
}

// script runs a test on brokers with ids from 1, or on none yet. The settings are each NAME=VALUE.
func script(t *testing.T, brokers int, test func(*testing.T, *cluster), settings ...string) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{t: t, settings: settings, owners: map[int32]*local.Cluster{}}
		t.Cleanup(c.close)
		if brokers > 0 {
			all, err := local.Start(t.Context(), local.Options{
				Brokers: brokers, Config: c.config(1),
				Customize: func(id int32, cfg *server.Config) { cfg.Host = c.host(id) },
			})
			check(t, err)
			for _, id := range all.IDs() {
				c.owners[id] = all
			}
		}
		test(t, c)
	})
}

func (c *cluster) close() {
	for _, owner := range c.owners {
		if err := owner.Close(); err != nil {
			c.t.Errorf("stopping: %v", err)
		}
	}
	if c.t.Failed() {
		c.t.Log(strings.Join(c.lines, ""))
	}
}

func address(id int32) string { return fmt.Sprint("127.0.0.1:", 9000+id) }

func voters(ids ...int32) string {
	var list []string
	for _, id := range ids {
		list = append(list, fmt.Sprintf("%d@%s", id, address(id)))
	}
	return "controller.quorum.voters=" + strings.Join(list, ",")
}

func (c *cluster) host(id int32) host.Host {
	return host.Host{FS: vfs.NewCrashableMem(), Network: c.network.Machine(fmt.Sprint(id))}
}

func (c *cluster) config(id int32, settings ...string) server.Config {
	cfg := server.Config{
		Listen: address(id), DataDir: "data", Host: c.host(id),
		Logger:   zerolog.New(c).Level(zerolog.InfoLevel).With().Timestamp().Logger(),
		Settings: map[string]string{"node.id": fmt.Sprint(id), "replica.lag.time.max.ms": fmt.Sprint(maxLag.Milliseconds())},
	}
	for _, setting := range slices.Concat(c.settings, settings) {
		name, value, _ := strings.Cut(setting, "=")
		cfg.Settings[name] = value
	}
	return cfg
}

// launch begins to start a node as its own process would. The result waits for it to be ready.
func (c *cluster) launch(id int32, settings ...string) (ready func() error) {
	cfg := c.config(id, settings...)
	cfg.Logger = cfg.Logger.With().Int32("node", id).Logger()
	return c.meanwhile(func(ctx context.Context) error {
		owner, err := local.Start(ctx, local.Options{Brokers: 1, Config: cfg})
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.owners[id] = owner
		}
		return err
	})
}

func (c *cluster) meanwhile(job func(context.Context) error) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(c.t.Context(), patience)
		defer cancel()
		done <- job(ctx)
	}()
	wait = sync.OnceValue(func() error { return <-done })
	c.t.Cleanup(func() { _ = wait() })
	return wait
}

func (c *cluster) ready(nodes ...func() error) {
	c.t.Helper()
	for _, ready := range nodes {
		check(c.t, ready())
	}
	synctest.Wait()
}

func (c *cluster) owner(id int32) *local.Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owners[id]
}

func (c *cluster) broker(id int32) *host.Controls { return c.owner(id).Broker(id) }

func (c *cluster) running() []int32 {
	c.mu.Lock()
	ids := slices.Sorted(maps.Keys(c.owners))
	c.mu.Unlock()
	return slices.DeleteFunc(ids, func(id int32) bool { return c.broker(id) == nil })
}

// relaunch is [cluster.launch] for a node that has run before.
func (c *cluster) relaunch(id int32) (ready func() error) {
	return c.meanwhile(func(ctx context.Context) error { return c.owner(id).Restart(ctx, id) })
}

func (c *cluster) restart(ids ...int32) {
	c.t.Helper()
	var nodes []func() error
	for _, id := range ids {
		nodes = append(nodes, c.relaunch(id))
	}
	c.ready(nodes...)
}

func (c *cluster) stop(id int32) {
	c.t.Helper()
	check(c.t, c.owner(id).Stop(id))
	synctest.Wait()
}

func (c *cluster) kill(ids ...int32) {
	synctest.Wait()
	for _, id := range ids {
		c.owner(id).Kill(id)
	}
}

// cutPower kills nodes, and takes from their disks all that was not synced.
func (c *cluster) cutPower(ids ...int32) {
	c.kill(ids...)
	for _, id := range ids {
		c.owner(id).Reconfigure(id, func(cfg *server.Config) { cfg.Host.FS = cfg.Host.FS.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{}) })
	}
}

func (c *cluster) loseDisk(ids ...int32) {
	c.kill(ids...)
	for _, id := range ids {
		c.setDisk(id, vfs.NewCrashableMem())
	}
}

func (c *cluster) setDisk(id int32, disk vfs.FS) {
	c.owner(id).Reconfigure(id, func(cfg *server.Config) { cfg.Host.FS = disk })
}

// cut holds back what one node sends to the others.
func (c *cluster) cut(from int32, to ...int32) {
	synctest.Wait()
	for _, id := range to {
		c.network.Cut(fmt.Sprint(from), fmt.Sprint(id))
	}
}

// isolate cuts a node off from the other nodes, but not from clients.
func (c *cluster) isolate(id int32) {
	for _, other := range c.running() {
		if other != id {
			c.cut(id, other)
			c.cut(other, id)
		}
	}
}

// Write takes a line of any node's log.
func (c *cluster) Write(line []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines = append(c.lines, string(line))
	return len(line), nil
}

// logged reports whether one line of the logs has all the words.
func (c *cluster) logged(words ...string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.lines, func(line string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
	})
}

func (c *cluster) awaitLog(words ...string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("logged %q", words), func() bool { return c.logged(words...) }, true)
}

// eventually lets the fake clock run until get returns want, and returns how long that took.
func eventually[T any](t *testing.T, what string, get func() T, want T) time.Duration {
	t.Helper()
	began := time.Now()
	for synctest.Wait(); fmt.Sprint(get()) != fmt.Sprint(want); synctest.Wait() {
		if time.Since(began) > patience {
			expect(t, what, get(), want)
		}
		time.Sleep(50 * time.Millisecond)
	}
	return time.Since(began)
}
