package local_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	transactionalID    = "x"
	transactionTimeout = 30 * time.Second

	oneTransactionCoordinator = "transaction.state.log.num.partitions=1"
)

// transactionCoordinator waits until there is one that runs.
func (c *cluster) transactionCoordinator() (id int32) {
	c.t.Helper()
	eventually(c.t, "a transaction coordinator runs", func() bool {
		req := &kmsg.FindCoordinatorRequest{CoordinatorKey: transactionalID, CoordinatorType: 1}
		id = ask[*kmsg.FindCoordinatorResponse](c, c.running()[0], 3, req).NodeID
		return id > 0 && c.broker(id) != nil
	}, true)
	synctest.Wait()
	return id
}

func (c *cluster) groupCoordinator() (id int32) {
	c.t.Helper()
	eventually(c.t, "a group coordinator runs", func() bool { id = c.coordinator(c.running()[0]); return id > 0 && c.broker(id) != nil }, true)
	return id
}

func (c *cluster) transactor() wiretest.Transactor {
	c.t.Helper()
	req := wiretest.Init(transactionalID, int32(transactionTimeout.Milliseconds()))
	resp := ask[*kmsg.InitProducerIDResponse](c, c.transactionCoordinator(), 5, req)
	check(c.t, kerr.ErrorForCode(resp.ErrorCode))
	return wiretest.Transactor{Name: transactionalID, Producer: protocol.Producer{ID: resp.ProducerID, Epoch: resp.ProducerEpoch}}
}

// begin opens a transaction with one record and the group's offset 5.
func (c *cluster) begin() wiretest.Transactor {
	c.t.Helper()
	p := c.transactor()
	check(c.t, kerr.ErrorForCode(ask[*kmsg.ProduceResponse](c, c.leader(), 12, p.Produce(topic, 0, "a")).Topics[0].Partitions[0].ErrorCode))
	resp := ask[*kmsg.TxnOffsetCommitResponse](c, c.groupCoordinator(), 5, p.Commit(group, topic, 5))
	check(c.t, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
	return p
}

func (c *cluster) end(p wiretest.Transactor, commit bool) error {
	c.t.Helper()
	return kerr.ErrorForCode(ask[*kmsg.EndTxnResponse](c, c.transactionCoordinator(), 5, p.End(commit)).ErrorCode)
}

func (c *cluster) transactionState() string {
	req := &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{transactionalID}}
	described := ask[*kmsg.DescribeTransactionsResponse](c, c.transactionCoordinator(), 0, req).TransactionStates[0]
	if described.ErrorCode != 0 {
		return kerr.TypedErrorForCode(described.ErrorCode).Message
	}
	return described.State
}

// outcome returns what a read_committed consumer of the group finds of the transaction from [cluster.begin].
func (c *cluster) outcome() string {
	fetch := wiretest.Fetch(topic, 0)
	fetch.IsolationLevel = 1
	records, p := "none", ask[*kmsg.FetchResponse](c, c.leader(), 12, fetch).Topics[0].Partitions[0]
	switch {
	case p.ErrorCode != 0 || p.LastStableOffset < p.HighWatermark:
		records = "unstable"
	case len(p.AbortedTransactions) > 0:
		records = "aborted"
	case len(p.RecordBatches) > 0:
		records = "committed"
	}
	req := &kmsg.OffsetFetchRequest{Group: group, RequireStable: true, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}}}
	offsets := ask[*kmsg.OffsetFetchResponse](c, c.groupCoordinator(), 7, req)
	if offsets.ErrorCode != 0 || offsets.Topics[0].Partitions[0].ErrorCode != 0 {
		return records + ", offset unstable"
	}
	return fmt.Sprint(records, ", offset ", offsets.Topics[0].Partitions[0].Offset)
}

func (c *cluster) awaitOutcome(commit bool) {
	c.t.Helper()
	state, outcome := "CompleteAbort", "aborted, offset -1"
	if commit {
		state, outcome = "CompleteCommit", "committed, offset 5"
	}
	eventually(c.t, "state", c.transactionState, state)
	expect(c.t, "outcome", c.outcome(), outcome)
}

// The coordinators are among brokers 1 to 3, and the partition is on two that join afterwards.
func (c *cluster) apartFromCoordinators() {
	c.transactionCoordinator()
	c.groupCoordinator()
	c.ready(c.launch(4, voters(1, 2, 3)), c.launch(5, voters(1, 2, 3)))
	c.create(on(4, 5))
}

func TestDecidedTransactionFinishesAfterAFailure(t *testing.T) {
	for name, fail := range map[string]func(c *cluster, coordinator int32){
		"coordinator stops":          func(c *cluster, id int32) { c.stop(id) },
		"coordinator loses its disk": func(c *cluster, id int32) { c.loseDisk(id) },
		"leader is killed":           func(c *cluster, _ int32) { c.kill(4) },
		"all are killed":             func(c *cluster, _ int32) { c.kill(1, 2, 3, 4, 5); c.network.Heal(); c.restart(1, 2, 3, 4, 5) },
	} {
		for _, commit := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", commit ", commit), func(t *testing.T) {
				script(t, 3, func(t *testing.T, c *cluster) {
					c.apartFromCoordinators()
					p, coordinator := c.begin(), c.transactionCoordinator()
					c.cut(4, 5) // The marker reaches the leader, and cannot be committed.
					check(t, c.end(p, commit))
					expect(t, "state", c.transactionState()[:7], "Prepare")
					expect(t, "records", c.outcome()[:8], "unstable")
					fail(c, coordinator)
					if c.broker(4) != nil {
						c.network.Heal()
					}
					c.awaitOutcome(commit)
					check(t, c.end(p, commit))
				}, oneCoordinator, oneTransactionCoordinator)
			})
		}
	}
}

func TestOpenTransactionGoesOnAfterFailovers(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1, 2, 3))
		p := c.begin()
		for id := int32(1); id <= 3; id++ {
			c.cutPower(id)
			c.awaitFenced(id)
			c.restart(id)
			c.awaitISR(1, 2, 3)
			expect(t, "outcome", c.outcome(), "unstable, offset unstable")
		}
		check(t, c.end(p, true))
		c.awaitOutcome(true)
	}, oneCoordinator, oneTransactionCoordinator)
}

func TestTimeoutOutlastsARestartAndIdleIDsExpire(t *testing.T) {
	script(t, 1, func(t *testing.T, c *cluster) {
		c.create(on(1))
		p := c.begin()
		time.Sleep(transactionTimeout - time.Second)
		c.kill(1)
		c.restart(1)
		expect(t, "outcome", c.outcome(), "unstable, offset unstable")
		time.Sleep(time.Second)
		synctest.Wait()
		expect(t, "outcome", c.outcome(), "aborted, offset -1")
		expectError(t, c.end(p, true), kerr.InvalidTxnState)

		time.Sleep(time.Hour)
		expect(t, "state", c.transactionState(), "TRANSACTIONAL_ID_NOT_FOUND")
		expectError(t, c.end(p, false), kerr.InvalidProducerIDMapping)
		expect(t, "the producer id is new", c.transactor().ID > p.ID, true)
	}, oneCoordinator, oneTransactionCoordinator, "transactional.id.expiration.ms=60000")
}

func TestTransactionEndsThoughItsTopicWasDeleted(t *testing.T) {
	for _, recreated := range []bool{false, true} {
		t.Run(fmt.Sprint("recreated ", recreated), func(t *testing.T) {
			script(t, 3, func(t *testing.T, c *cluster) {
				c.create(on(2, 3))
				p := c.begin()
				check(t, c.deleteTopic(1))
				if synctest.Wait(); recreated {
					c.create(on(3, 1))
				}
				check(t, c.end(p, true))
				expect(t, "state", c.transactionState(), "CompleteCommit")
				c.expectCommitted(c.groupCoordinator(), -1)
				if recreated {
					c.write("b")
					expect(t, "outcome", c.outcome(), "committed, offset -1")
				}
			}, oneCoordinator, oneTransactionCoordinator)
		})
	}
}

func TestTimeoutWaitsForTheCoordinatorsReplicas(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.apartFromCoordinators()
		p, coordinator := c.begin(), c.transactionCoordinator()
		first, second := coordinator%3+1, (coordinator+1)%3+1
		c.stop(first)
		c.stop(second)
		time.Sleep(2 * transactionTimeout)
		expectError(t, c.end(p, true), kerr.CoordinatorNotAvailable)
		c.restart(first, second)
		c.awaitOutcome(false)
	}, oneCoordinator, oneTransactionCoordinator)
}
