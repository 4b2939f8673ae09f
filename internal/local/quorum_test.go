package local_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

func TestWithoutAQuorumLeadersCarryOnAndAdminRequestsTimeOut(t *testing.T) {
	for name, survivor := range map[string]int32{"controller survives": 1, "follower survives": 2} {
		t.Run(name, func(t *testing.T) {
			script(t, 4, func(t *testing.T, c *cluster) {
				c.create(on(survivor, 4))
				c.write("a")
				c.kill(3-survivor, 3)
				missing := fmt.Sprintf(`"missing_voters":"%d@%s,3@%s"`, 3-survivor, address(3-survivor), address(3))
				for _, id := range on(survivor, 4) {
					c.awaitLog(fmt.Sprint(`"node":`, id), "there is no controller", missing)
					expectError(t, c.createVia(id, wiretest.CreateTopic("other", 1)), kerr.RequestTimedOut)
				}
				c.write("b")

				// Nobody can take a follower out of the ISR, so nothing more is safe to commit.
				c.cut(survivor, 4)
				check(t, c.produce(survivor, acksLeader, "c"))
				time.Sleep(2 * maxLag)
				expect(t, "records", c.consume(survivor), "a b")

				c.network.Heal()
				c.restart(3)
				check(t, c.createVia(4, wiretest.CreateTopic("another", 1)))
				c.await(fmt.Sprintf("leader %d isr [%d 4]", survivor, survivor))
				expect(t, "records", c.consume(survivor), "a b c")
			})
		})
	}
}

func TestIsolatedControllerChangesNothing(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.isolate(1)
		expectError(t, c.createVia(1, wiretest.CreateTopic("minority", 1)), kerr.RequestTimedOut)
		c.awaitFenced(1)
		check(t, c.createVia(2, wiretest.CreateTopic("majority", 1)))
		c.network.Heal()
		eventually(t, "brokers", func() []int32 { return c.brokersShownBy(2) }, on(1, 2, 3))
		image := c.broker(1).Metadata.Image()
		expect(t, "topics", []bool{image.Topic("minority") != nil, image.Topic("majority") != nil}, []bool{false, true})
	})
}

func TestVoterThatReturnsFromIsolationDeposesNobody(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		before := c.describeQuorum(1)
		c.isolate(3)
		time.Sleep(10 * time.Second)
		c.network.Heal()
		eventually(t, "brokers", func() []int32 { return c.brokersShownBy(1) }, on(1, 2, 3))
		expect(t, "term", c.describeQuorum(3).LeaderEpoch, before.LeaderEpoch)
	})
}

func TestIdleClusterChangesNothingAndLogsNoWarning(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 4))
		before := c.image().Index
		time.Sleep(time.Minute)
		expect(t, "index of the metadata", c.image().Index, before)
		expect(t, "warned", c.logged(`"warn"`), false)
	})
}

func TestMemberThatLagsBehindTheLogGetsASnapshot(t *testing.T) {
	for name, id := range map[string]int32{"voter": 3, "observer": 4} {
		t.Run(name, func(t *testing.T) {
			script(t, 4, func(t *testing.T, c *cluster) {
				c.create(on(id))
				c.stop(id)
				check(t, c.deleteTopic(1))
				// Together these outweigh what the journal keeps before it is replaced with a snapshot.
				bulk := strings.Repeat("0:1,", 8000) + "0:1"
				for i := range 10 {
					check(t, c.createVia(2, wiretest.CreateTopic(fmt.Sprint(i), 1, "leader.replication.throttled.replicas", bulk)))
				}
				for range 2 { // The second start is from the snapshot that it stored.
					c.restart(id)
					image := c.broker(id).Metadata.Image()
					expect(t, "partitions", image.PartitionCount(), 10)
					expect(t, "index", image.Index, c.image().Index)
					c.cutPower(id)
				}
			})
		})
	}
}
