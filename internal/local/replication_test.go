package local_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestISRShrinksByLagAndGrowsByCatchingUp(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3, 1))
		c.write("a")
		c.cut(2, 3)
		time.Sleep(2 * maxLag)
		expect(t, "with nothing to copy", c.state(), "leader 2 isr [1 2 3]")
		check(t, c.produce(2, acksLeader, "b"))
		expect(t, "time to shrink", c.await("leader 2 isr [1 2]"), maxLag)
		expect(t, "records", c.consume(2), "a b")
		c.write("c")
		c.network.Heal()
		c.await("leader 2 isr [1 2 3]")
		expect(t, "log of the follower", c.held(3), "a b c")
	})
}

func TestOnlyAcksAllWaitsForFollowers(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		c.write("a")
		expect(t, "log of the follower at the reply", c.held(3), "a")
		c.cut(2, 3)
		c.dial(2).Send(10, produceRequest(acksNone, wiretest.Batch("b")))
		synctest.Wait()
		check(t, c.produce(2, acksLeader, "c"))
		expectError(t, c.produce(2, acksAll, "d"), kerr.RequestTimedOut)
		expect(t, "records below the high watermark", c.consume(2), "a")
		c.network.Heal()
		c.awaitCopies("a b c d", 2, 3)
		expect(t, "records", c.consume(2), "a b c d")
	})
}

func TestWatermarkStandsStillBelowMinInsyncReplicas(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3), "min.insync.replicas", "2")
		c.write("a")
		c.cut(2, 3)
		patient := produceRequest(acksAll, wiretest.Batch("b"))
		patient.TimeoutMillis = int32(2 * maxLag.Milliseconds())
		code := ask[*kmsg.ProduceResponse](c, 2, 10, patient).Topics[0].Partitions[0].ErrorCode
		expectError(t, kerr.ErrorForCode(code), kerr.NotEnoughReplicasAfterAppend)
		expectError(t, c.produce(2, acksAll, "refused"), kerr.NotEnoughReplicas)
		check(t, c.produce(2, acksLeader, "c"))
		expect(t, "records below the high watermark", c.consume(2), "a")
		c.network.Heal()
		c.await("leader 2 isr [2 3]")
		expect(t, "records", c.consume(2), "a b c")
	})
}

func TestFollowerPointsProducersToTheLeader(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		for _, id := range on(1, 3) {
			resp := ask[*kmsg.ProduceResponse](c, id, 10, produceRequest(acksAll, wiretest.Batch("a")))
			expectError(t, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode), kerr.NotLeaderForPartition)
			expect(t, "hint", []int32{resp.Topics[0].Partitions[0].CurrentLeader.LeaderID, resp.Brokers[0].Port}, []int32{2, 9002})
		}
	})
}

func TestFollowerTruncatesToWhereTheEpochsPart(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 4), "unclean.leader.election.enable", "true")
		c.write("a")
		c.kill(4)
		c.await("leader 2 isr [2]")
		c.write("b")
		// The two take turns, so that each log is as long as the other, and has epochs that the other lacks.
		c.kill(2)
		c.restart(4)
		c.await("leader 4 isr [4]")
		c.write("x", "y")
		c.kill(4)
		c.restart(2)
		c.await("leader 2 isr [2]")
		c.write("c")
		c.restart(4)
		c.await("leader 2 isr [2 4]")
		expect(t, "log of the follower", c.held(4), "a b c")
		c.awaitLog(`"node":4`, "dropping committed records")
	})
}

func TestFollowerKeepsWhatIsAboveItsWatermark(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 3, 4))
		c.cut(3, 4)
		c.write("a", "b")
		c.kill(2) // before it has told the followers that b is committed
		c.await("leader 3 isr [3 4]")
		c.kill(3)
		c.restart(2)
		c.await("leader 4 isr [2 4]")
		expect(t, "records", c.consume(4), "a b")
	})
}

func TestLargeBacklogIsCopiedWhole(t *testing.T) {
	script(t, 2, func(t *testing.T, c *cluster) {
		c.create(on(1, 2))
		c.stop(2)
		for _, letter := range "abcdefg" {
			c.write(strings.Repeat(string(letter), 900<<10), string(letter))
		}
		c.restart(2)
		c.await("leader 1 isr [1 2]")
		expect(t, "the logs are equal", c.held(2) == c.held(1), true)
	})
}

func (c *cluster) deleteRecords(offset int64) error {
	c.t.Helper()
	req := wiretest.DeleteRecords(topic, offset)
	req.TimeoutMillis = timeoutMillis
	return kerr.ErrorForCode(ask[*kmsg.DeleteRecordsResponse](c, c.leader(), 2, req).Topics[0].Partitions[0].ErrorCode)
}

func TestDeleteRecordsWaitsForRunningFollowersAndReachesTheRest(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 3, 4))
		c.write("a")
		c.stop(4)
		c.write("b", "c", "d")
		check(t, c.deleteRecords(2))
		expect(t, "log of the follower at the reply", c.held(3), "c d")
		c.cut(2, 3)
		expectError(t, c.deleteRecords(3), kerr.RequestTimedOut)
		c.network.Heal()
		c.restart(4)
		c.await("leader 2 isr [2 3 4]")
		c.awaitCopies("d", 2, 3, 4)
	})
}

func TestEmptyFollowerCopiesALogThatStartsInsideABatch(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2))
		_, err := c.produceBatch(1, acksAll, wiretest.Batch("a", "b", "c"))
		check(t, err)
		check(t, c.deleteRecords(1))
		c.loseDisk(2)
		c.restart(2)
		c.await("leader 1 isr [1 2]")
		c.write("d")
		c.stop(1)
		start, err := c.listOffset(2, 7, replica.Earliest)
		check(t, err)
		expect(t, "log start", start, 1)
		expect(t, "log", c.held(2), "a b c d")
	})
}

func TestRetentionHoldsOnFollowers(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 3), "retention.ms", "4000")
		c.write("old")
		time.Sleep(3 * time.Second)
		c.write("new")
		c.awaitCopies("new", 1, 2, 3)
	}, "log.retention.check.interval.ms=500")
}

func TestCompactionHoldsOnFollowersOldAndNew(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 3), "cleanup.policy", "compact", "segment.ms", "1000", "min.cleanable.dirty.ratio", "0")
		c.stop(3)
		for _, value := range []string{"a1", "b1", "a2", "c1", "b2", "d1"} {
			time.Sleep(2 * time.Second) // closes the segment
			record := protocol.Record{Timestamp: time.Now().UnixMilli(), Key: []byte(value[:1]), Value: []byte(value)}
			_, err := c.produceBatch(1, acksAll, protocol.NewBatch(protocol.CodecNone, record))
			check(t, err)
		}
		c.awaitCopies("a2 c1 b2 d1", 1, 2)
		c.restart(3)
		c.await("leader 1 isr [1 2 3]")
		expect(t, "copy of a log with gaps", c.held(3), "a2 c1 b2 d1")
	}, "log.cleaner.backoff.ms=500")
}

func TestConsumerReadsFromAnInSyncFollowerInItsRack(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		c.ready(c.launch(1, "broker.rack=north"), c.launch(2, "broker.rack=east"), c.launch(3, "broker.rack=west"))
		c.create(on(2, 3))
		c.write("a")
		synctest.Wait()
		for rack, want := range map[string]int32{"west": 3, "east": -1, "north": -1, "": -1} {
			p := c.fetch(2, rack)
			expect(t, "replica for "+rack, p.PreferredReadReplica, want)
			expect(t, "the leader sent records", len(p.RecordBatches) > 0, want == -1)
		}
		c.cut(3, 2)
		check(t, c.produce(2, acksLeader, "b"))
		c.awaitCopies("a b", 3)
		expect(t, "committed records on the follower", wiretest.Values(c.fetch(3, "west").RecordBatches), []string{"a"})
		c.await("leader 2 isr [2]")
		expect(t, "replica once it is out of sync", c.fetch(2, "west").PreferredReadReplica, -1)
	}, voters(1), "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector")
}

func TestConsumerStaysWithTheLeaderWithoutASelector(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		c.ready(c.launch(1, "broker.rack=east"), c.launch(2, "broker.rack=west"))
		c.create(on(1, 2))
		c.write("a")
		expect(t, "records", wiretest.Values(c.fetch(1, "west").RecordBatches), []string{"a"})
		expectError(t, kerr.ErrorForCode(c.fetch(2, "west").ErrorCode), kerr.NotLeaderForPartition)
	}, voters(1))
}
