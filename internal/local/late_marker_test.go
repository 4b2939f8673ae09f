package local_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestLateCopyOfAMarkerCannotEndTheNextTransactionOfTheSameEpoch(t *testing.T) {
	script(t, 3, func(t *testing.T, c *cluster) {
		c.apartFromCoordinators()
		p, coordinator := c.transactor(), c.transactionCoordinator()
		write := func(sequence int32) {
			ask[kmsg.Response](c, coordinator, 3, p.Add(topic, 0))
			check(t, kerr.ErrorForCode(ask[*kmsg.ProduceResponse](c, 4, 9, p.Produce(topic, sequence, "a")).Topics[0].Partitions[0].ErrorCode))
		}
		write(0)

		// What the coordinator is about to send, kept back as a network might.
		late, dialer := struct {
			state.Decision
			Heard []int64
		}{Decision: state.Decision{Producer: p.Producer, Marker: protocol.Marker{Commit: true}, Partitions: []state.Partition{{Topic: topic}}}},
			peer.Dialer{Network: c.network.Machine("client")}
		var err error
		late.Heard, err = peer.Call[[]int64](t.Context(), dialer, address(4), "heard", late.Decision)
		check(t, err)
		check(t, kerr.ErrorForCode(ask[*kmsg.EndTxnResponse](c, coordinator, 3, p.End(true)).ErrorCode))
		write(1)

		codes, err := peer.Call[[]int16](t.Context(), dialer, address(4), "markers", late)
		check(t, err)
		expectError(t, kerr.ErrorForCode(codes[0]), kerr.ConcurrentTransactions)
		fetched := ask[*kmsg.FetchResponse](c, 4, 12, wiretest.Fetch(topic, 0)).Topics[0].Partitions[0]
		expect(t, "last stable offset and high watermark", []int64{fetched.LastStableOffset, fetched.HighWatermark}, []int64{2, 3})
	}, oneTransactionCoordinator)
}
