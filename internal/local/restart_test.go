package local_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/server"
)

const mayHaveLost = "t-0 may have lost records"

func TestLastISRMemberThatLosesPowerYieldsToACompleteReplica(t *testing.T) {
	script(t, 5, func(t *testing.T, c *cluster) {
		c.create(on(4, 5, 3), "min.insync.replicas", "2")
		c.stop(3)
		c.write("a", "b")
		c.stop(5)
		expect(t, "partition", c.state(), "leader 4 isr [4]")
		c.cutPower(4)
		c.restart(3, 4)
		expect(t, "log after the power cut", c.held(4), "")
		time.Sleep(2 * maxLag)
		expect(t, "partition without the complete replica", c.state(), "leader -1 isr []")
		c.restart(5)
		c.await("leader 5 isr [3 4 5]")
		c.awaitCopies("a b", 3, 4, 5)
		expect(t, "warned", c.logged(mayHaveLost), false)
	})
}

func TestLastISRMemberThatLosesPowerLeadsWithAWarningIfNoOtherIsComplete(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		c.write("a")
		c.stop(3)
		c.write("b")
		c.cutPower(2)
		c.restart(3)
		c.await("leader -1 isr []")
		c.restart(2)
		c.await("leader 2 isr [2 3]")
		c.awaitLog(mayHaveLost)
		c.write("c")
		c.awaitCopies("c", 2, 3)
	})
}

func TestLongestLogLeadsWhenAllCompleteReplicasCrashed(t *testing.T) {
	script(t, 5, func(t *testing.T, c *cluster) {
		c.create(on(4, 5), "min.insync.replicas", "2")
		c.write("a", "b")
		c.kill(5)
		c.cutPower(4)
		c.restart(4)
		expect(t, "log after the power cut", c.held(4), "")
		time.Sleep(2 * maxLag)
		expect(t, "partition until all have reported", c.state(), "leader -1 isr []")
		c.restart(5)
		c.await("leader 5 isr [4 5]")
		c.awaitCopies("a b", 4, 5)
		c.awaitLog(mayHaveLost)
	})
}

// firewall refuses new connections to one address while it is up.
type firewall struct {
	host.Network
	address string
	down    atomic.Bool
}

func (f *firewall) Dial(ctx context.Context, address string) (net.Conn, error) {
	if address == f.address && !f.down.Load() {
		return nil, syscall.ECONNREFUSED
	}
	return f.Network.Dial(ctx, address)
}

func TestAcknowledgementFromBeforeACrashDoesNotReadmitAFollower(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 4))
		c.cut(4, 2)
		check(t, c.produce(2, acksLeader, "a"))
		c.awaitCopies("a", 4)
		c.cutPower(4)
		wall := &firewall{Network: c.host(4).Network, address: address(2)}
		c.owner(4).Reconfigure(4, func(cfg *server.Config) { cfg.Host.Network = wall })
		c.restart(4)
		expect(t, "log after the power cut", c.held(4), "")

		c.network.Heal() // The leader now hears that the follower has it all.
		time.Sleep(time.Second)
		expect(t, "partition", c.state(), "leader 2 isr [2]")
		wall.down.Store(true)
		c.await("leader 2 isr [2 4]")
		expect(t, "log once it is readmitted", c.held(4), "a")
	})
}

func TestRollingRestartRefusesNoWrite(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 3), "min.insync.replicas", "2")
		var values []string
		write := func() {
			values = append(values, fmt.Sprint(len(values)))
			c.write(values[len(values)-1])
		}
		for _, id := range on(1, 2, 3, 3, 2, 1) {
			write()
			c.stop(id)
			write()
			c.restart(id)
			write()
			c.awaitISR(1, 2, 3)
		}
		c.awaitCopies(strings.Join(values, " "), 1, 2, 3)
		expect(t, "a broker was fenced for its silence", c.logged("gone silent"), false)
	})
}

func TestWholeClusterRestartsWithAllThatItAcknowledged(t *testing.T) {
	for name, stopAll := range map[string]func(*cluster){
		"together":   func(c *cluster) { check(c.t, c.owner(1).Close()); c.cutPower(1, 2, 3) },
		"one by one": func(c *cluster) { c.stop(1); c.stop(2); c.stop(3); c.cutPower(1, 2, 3) },
		"killed":     func(c *cluster) { c.kill(1, 2, 3) },
		"power cut":  func(c *cluster) { c.cutPower(1, 2, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			script(t, 3, func(t *testing.T, c *cluster) {
				for _, id := range c.running() {
					c.stop(id)
					c.owner(id).Reconfigure(id, func(cfg *server.Config) { cfg.Fsync = name == "power cut" })
					c.restart(id)
				}
				c.create(on(1, 2, 3), "min.insync.replicas", "2")
				batch, clusterID := wiretest.Idempotent(7, 0, 0, "b"), c.image().ClusterID
				c.write("a")
				_, err := c.produceBatch(1, acksAll, batch)
				check(t, err)
				check(t, c.commit(c.coordinator(1), 2))

				stopAll(c)
				c.restart(3, 2, 1)
				c.awaitISR(1, 2, 3)
				offset, err := c.produceBatch(c.leader(), acksAll, batch)
				check(t, err)
				expect(t, "offset of a retry", offset, 1)
				c.write("c")
				c.awaitCopies("a b c", 1, 2, 3)
				c.expectCommitted(c.coordinator(1), 2)
				expect(t, "cluster id", c.image().ClusterID, clusterID)
				expect(t, "warned", c.logged(mayHaveLost), name == "killed" || name == "power cut")
			}, oneCoordinator)
		})
	}
}

func TestTwoOfThreeServeAgainAfterAllStoppedCleanly(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 3), "min.insync.replicas", "2")
		c.write("a")
		check(t, c.owner(1).Close())
		c.restart(2, 3)
		c.await("leader 2 isr [2 3]")
		c.write("b")
		expect(t, "records", c.consume(2), "a b")
	})
}

func TestTopicThatWasRecreatedDuringAnAbsenceStartsEmpty(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		c.write("old", "older")
		c.stop(3)
		check(t, c.deleteTopic(1))
		c.create(on(2, 3))
		c.write("new")
		c.restart(3)
		c.await("leader 2 isr [2 3]")
		expect(t, "log", c.held(3), "new")
		expectError(t, c.produce(3, acksAll, "x"), kerr.NotLeaderForPartition)
	})
}
