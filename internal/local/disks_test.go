package local_test

import (
	"context"
	"io"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/server"
)

func TestBrokerThatLostItsDiskIsRefilled(t *testing.T) {
	for name, victim := range map[string]int32{"controller": 1, "voter": 2, "observer": 4} {
		t.Run(name, func(t *testing.T) {
			script(t, 4, func(t *testing.T, c *cluster) {
				c.create(on(victim, 3))
				c.write("a", "b")
				c.loseDisk(victim)
				c.restart(victim)
				c.awaitISR(min(victim, 3), max(victim, 3))
				c.expectQuorum(victim, "voters [1 2 3] observers [4]")
				c.kill(3) // Now the refilled node's vote and copy are needed.
				eventually(t, "leader", c.leader, victim)
				expect(t, "records", c.consume(victim), "a b")
			})
		})
	}
}

func TestLastISRMemberThatLostItsDiskEmptiesNoOther(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(4, 3))
		c.write("a", "b")
		c.stop(3)
		c.loseDisk(4)
		c.restart(4)
		time.Sleep(2 * maxLag)
		expect(t, "partition", c.state(), "leader -1 isr []")
		c.restart(3)
		c.await("leader 3 isr [3 4]")
		c.awaitCopies("a b", 3, 4)
		c.awaitLog(mayHaveLost)
	})
}

func TestMajorityThatLostItsDisksWaitsAndSaysSo(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(3, 1, 2))
		c.write("a")
		c.loseDisk(1, 2)
		first, second := c.relaunch(1), c.relaunch(2)
		expectError(t, first(), context.DeadlineExceeded)
		expectError(t, second(), context.DeadlineExceeded)
		c.awaitLog(`"node":1`, "this node is empty, and waits", "a majority of those that kept their data")
		c.awaitLog(`"node":3`, "there is no controller", "1@"+address(1)+",2@"+address(2))
		expect(t, "records", c.consume(3), "a")
	})
}

func TestSecondNodeWithAnIDIsRefusedAndHarmsNothing(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 4))
		before := c.image().Index
		for _, id := range on(1, 2, 4) {
			cfg := c.config(id, voters(1, 2, 3))
			cfg.Listen = address(9)
			_, err := server.Start(t.Context(), cfg)
			expectRefusal(t, err, "is running at "+address(id)+" with another data folder")
		}
		expect(t, "index of the metadata", c.image().Index, before)
		c.write("a")
	})
}

// contents returns every file under a path.
func contents(t *testing.T, disk vfs.FS, path string) map[string]string {
	files := map[string]string{}
	var walk func(string)
	walk = func(path string) {
		if names, err := disk.List(path); err == nil && len(names) > 0 {
			for _, name := range names {
				walk(disk.PathJoin(path, name))
			}
			return
		}
		file, err := disk.Open(path)
		check(t, err)
		defer file.Close()
		data, err := io.ReadAll(file)
		check(t, err)
		files[path] = string(data)
	}
	walk(path)
	return files
}

func TestFolderOfAnotherClusterOrNodeIsRefusedUntouched(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.stop(3)
		for words, node := range map[string]int32{"and the voters run the cluster " + c.image().ClusterID: 3, "belongs to node 7": 7} {
			cfg := c.config(node)
			cfg.DataDir, cfg.Topics = "data/broker-3", []server.Topic{{Name: "theirs"}}
			other, err := server.Start(t.Context(), cfg)
			check(t, err)
			check(t, other.Close())
			before := contents(t, cfg.Host.FS, "data")
			c.setDisk(3, cfg.Host.FS)
			expectRefusal(t, c.relaunch(3)(), words)
			expect(t, "files", contents(t, cfg.Host.FS, "data"), before)
		}
	})
}

// faultyDisk fails each write with the error that it holds.
type faultyDisk struct{ err atomic.Pointer[error] }

// withFaultyDisk restarts a broker on one.
func (c *cluster) withFaultyDisk(id int32) *faultyDisk {
	d := new(faultyDisk)
	c.stop(id)
	c.owner(id).Reconfigure(id, func(cfg *server.Config) {
		cfg.Host.FS = errorfs.Wrap(cfg.Host.FS, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if err := d.err.Load(); err != nil && (op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpCreate) {
				return *err
			}
			return nil
		}))
	})
	c.restart(id)
	return d
}

func TestFollowerWithAFullDiskLeavesTheISRUntilItHasRoom(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		disk := c.withFaultyDisk(3)
		c.create(on(2, 3))
		c.write("a")
		disk.err.Store(new(error(syscall.ENOSPC)))
		expectError(t, c.produce(2, acksAll, "b"), kerr.RequestTimedOut)
		c.await("leader 2 isr [2]")
		c.awaitLog(`"node":3`, "the disk is full")
		c.write("c")
		check(t, c.createVia(2, wiretest.CreateTopic("other", 1)))
		disk.err.Store(nil)
		c.await("leader 2 isr [2 3]")
		expect(t, "log", c.held(3), "a b c")
	})
}

func TestLeaderWhoseDiskFailsStopsAndIsReplaced(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		disk := c.withFaultyDisk(3)
		c.create(on(3, 2))
		c.write("a")
		disk.err.Store(new(error(syscall.EIO)))
		producer := c.dial(3)
		producer.Send(10, produceRequest(acksAll, wiretest.Batch("b")))
		producer.ExpectClosed()
		<-c.owner(3).Failed()
		expectError(t, c.owner(3).Stop(3), syscall.EIO)
		c.await("leader 2 isr [2]")
		expect(t, "records", c.consume(2), "a")
	})
}
