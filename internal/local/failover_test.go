package local_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

func TestWritesResumeWithinTwoSecondsOfAKill(t *testing.T) {
	for name, victim := range map[string]int32{"controller": 1, "voter": 2, "observer": 4} {
		t.Run(name, func(t *testing.T) {
			script(t, 4, func(t *testing.T, c *cluster) {
				c.create(on(victim, 3))
				c.write("a")
				c.kill(victim)
				if took := c.await("leader 3 isr [3]"); took > 2*time.Second {
					t.Errorf("the failover took %v", took)
				}
				c.write("b")
				expect(t, "records", c.consume(3), "a b")
				expect(t, "brokers", len(c.brokersShownBy(3)), 3)
			})
		})
	}
}

func TestCleanStopHandsOverWithoutAWait(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 3))
		c.write("a")
		began := time.Now()
		c.stop(1)
		expect(t, "partition", c.state(), "leader 2 isr [2 3]")
		c.write("b")
		check(t, c.createVia(3, wiretest.CreateTopic("other", 1)))
		if took := time.Since(began); took > 100*time.Millisecond {
			t.Errorf("the handover took %v", took)
		}
	})
}

func TestRetryThatCrossesAFailoverKeepsItsOffsetAndStillWaits(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 3, 4))
		c.write("a")
		c.cut(2, 4)
		c.cut(3, 4)
		batch := wiretest.Idempotent(7, 0, 0, "b")
		_, err := c.produceBatch(2, acksAll, batch)
		expectError(t, err, kerr.RequestTimedOut)
		c.kill(2)
		c.await("leader 3 isr [3 4]")
		_, err = c.produceBatch(3, acksAll, batch)
		expectError(t, err, kerr.RequestTimedOut)

		c.network.Heal()
		c.write("c")
		offset, err := c.produceBatch(3, acksAll, batch)
		check(t, err)
		expect(t, "offset", offset, 1)
		c.awaitCopies("a b c", 3, 4)
	})
}

func TestRetryOfATruncatedBatchIsStoredAnew(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		c.isolate(2)
		batch := wiretest.Idempotent(7, 0, 0, "a")
		_, err := c.produceBatch(2, acksAll, batch)
		expectError(t, err, kerr.RequestTimedOut)
		c.await("leader 3 isr [3]")
		c.write("b")
		c.network.Heal()
		c.await("leader 3 isr [2 3]")
		check(t, c.elect(1, preferred))
		synctest.Wait()
		offset, err := c.produceBatch(2, acksAll, batch)
		check(t, err)
		expect(t, "offset", offset, 1)
		expect(t, "records", c.consume(2), "b a")
	})
}

func TestIsolatedLeaderCommitsNothingAndDropsWhatItTook(t *testing.T) {
	for name, isolated := range map[string]int32{"controller": 1, "other": 2} {
		t.Run(name, func(t *testing.T) {
			script(t, 3, func(t *testing.T, c *cluster) {
				c.create(on(isolated, 3, 3-isolated))
				c.write("a")
				c.isolate(isolated)
				waiting, req := c.dial(isolated), produceRequest(acksAll, wiretest.Batch("x"))
				req.TimeoutMillis = int32(patience.Milliseconds())
				waiting.Send(10, req)
				c.await(fmt.Sprintf("leader 3 isr [%d 3]", 3-isolated))
				c.write("b", "c", "d") // The new watermark passes the offset of the waiting record.

				time.Sleep(2 * maxLag) // long enough for it to want to go on alone
				check(t, c.produce(isolated, acksLeader, "y"))
				expectError(t, c.produce(isolated, acksAll, "z"), kerr.RequestTimedOut)
				expect(t, "records on the isolated leader", c.consume(isolated), "a")

				c.network.Heal()
				code := wiretest.Receive[*kmsg.ProduceResponse](waiting, req).Topics[0].Partitions[0].ErrorCode
				expectError(t, kerr.ErrorForCode(code), kerr.NotLeaderForPartition)
				c.await("leader 3 isr [1 2 3]")
				c.awaitCopies("a b c d", 1, 2, 3)
			})
		})
	}
}

func TestNewLeaderReportsNoLatestOffsetUntilItsWatermarkIsCurrent(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		c.create(on(2, 3, 4))
		c.cut(3, 4)
		c.write("a", "b")
		c.kill(2) // before it has told the followers that b is committed
		c.await("leader 3 isr [3 4]")
		for version, want := range map[int16]error{4: kerr.LeaderNotAvailable, 5: kerr.OffsetNotAvailable} {
			_, err := c.listOffset(3, version, replica.Latest)
			expectError(t, err, want)
		}
		_, err := c.listOffset(3, 5, replica.Earliest)
		check(t, err)
		c.network.Heal()
		eventually(t, "latest offset", func() int64 { latest, _ := c.listOffset(3, 5, replica.Latest); return latest }, 2)
	})
}

func TestClientLearnsWhereTheLastLeadersEpochEnded(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(2, 3))
		c.write("a", "b")
		c.stop(2)
		c.write("c")
		endOfFirst := func(seenEpoch int32) (int64, error) {
			p := ask[*kmsg.OffsetForLeaderEpochResponse](c, 3, 4, &kmsg.OffsetForLeaderEpochRequest{
				Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
					Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: seenEpoch}},
				}},
			}).Topics[0].Partitions[0]
			return p.EndOffset, kerr.ErrorForCode(p.ErrorCode)
		}
		for seenEpoch, want := range []error{kerr.FencedLeaderEpoch, nil, kerr.UnknownLeaderEpoch} {
			end, err := endOfFirst(int32(seenEpoch))
			expectError(t, err, want)
			expect(t, "the end is given", end == 2, want == nil)
		}
	})
}

func TestProducerIDsStayUniqueAcrossControllers(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		seen := map[int64]bool{}
		for range 3 {
			for _, id := range c.running() {
				resp := ask[*kmsg.InitProducerIDResponse](c, id, 4, kmsg.NewPtrInitProducerIDRequest())
				check(t, kerr.ErrorForCode(resp.ErrorCode))
				seen[resp.ProducerID] = true
			}
			controller := c.controller(1)
			c.cutPower(controller)
			c.restart(controller)
		}
		expect(t, "distinct ids", len(seen), 9)
	})
}
