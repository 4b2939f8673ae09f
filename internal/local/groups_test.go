package local_test

import (
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	group          = "g"
	oneCoordinator = "offsets.topic.num.partitions=1"
)

func (c *cluster) coordinator(via int32) int32 {
	c.t.Helper()
	defer synctest.Wait()
	return ask[*kmsg.FindCoordinatorResponse](c, via, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: group}).NodeID
}

func (c *cluster) awaitCoordinatorAfter(last int32) int32 {
	c.t.Helper()
	via := last%3 + 1
	eventually(c.t, "the coordinator has moved", func() bool { id := c.coordinator(via); return id != last && id != -1 }, true)
	return c.coordinator(via)
}

func (c *cluster) commit(id int32, offset int64) error {
	c.t.Helper()
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group = group
	req.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset}}}}
	return kerr.ErrorForCode(ask[*kmsg.OffsetCommitResponse](c, id, 8, req).Topics[0].Partitions[0].ErrorCode)
}

func (c *cluster) committed(id int32) (int64, error) {
	c.t.Helper()
	resp := ask[*kmsg.OffsetFetchResponse](c, id, 7, &kmsg.OffsetFetchRequest{Group: group})
	if len(resp.Topics) == 0 {
		return -1, kerr.ErrorForCode(resp.ErrorCode)
	}
	return resp.Topics[0].Partitions[0].Offset, kerr.ErrorForCode(resp.ErrorCode)
}

// expectCommitted lets a coordinator load, but takes its first answer.
func (c *cluster) expectCommitted(id int32, want int64) {
	c.t.Helper()
	var offset int64
	eventually(c.t, "the coordinator answers", func() (err error) { offset, err = c.committed(id); return err }, nil)
	expect(c.t, "committed offset", offset, want)
}

func TestCommitsFollowTheCoordinator(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1))
		id := c.coordinator(2)
		for offset, fail := range []func(int32){c.stop, func(id int32) { c.cutPower(id) }, func(id int32) { c.loseDisk(id) }} {
			check(t, c.commit(id, int64(offset)))
			fail(id)
			next := c.awaitCoordinatorAfter(id)
			c.expectCommitted(next, int64(offset))
			c.restart(id)
			expectError(t, c.commit(id, 99), kerr.NotCoordinator)
			id = next
		}
	}, oneCoordinator)
}

func TestIsolatedCoordinatorAcknowledgesNoCommit(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.create(on(1))
		old := c.coordinator(2)
		check(t, c.commit(old, 1))
		c.isolate(old)
		expectError(t, c.commit(old, 2), kerr.CoordinatorNotAvailable)
		next := c.awaitCoordinatorAfter(old)
		c.expectCommitted(next, 1)
		c.network.Heal()
		eventually[error](t, "the old coordinator", func() error { _, err := c.committed(old); return err }, kerr.NotCoordinator)
	}, oneCoordinator)
}
