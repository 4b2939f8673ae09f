package server_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

// team is the franz-go consumers of one group, and what they have seen.
type team struct {
	*groupBroker
	changed chan struct{}

	mu sync.Mutex // guards the fields of each consumer
}

// consumer commits each record of orders as it reads it.
type consumer struct {
	*kgo.Client
	owned   []int32
	revoked int // partitions that it has had to give up
	values  []string
}

func newTeam(t *testing.T) *team {
	t.Parallel()
	return &team{groupBroker: startGroupBroker(t, "group.min.session.timeout.ms", "100"), changed: make(chan struct{}, 1)}
}

func (tm *team) update(change func()) {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	change()
	select {
	case tm.changed <- struct{}{}:
	default:
	}
}

func (tm *team) await(what string, holds func() bool) {
	tm.t.Helper()
	deadline := time.After(wiretest.Patience)
	for {
		tm.mu.Lock()
		done := holds()
		tm.mu.Unlock()
		if done {
			return
		}
		select {
		case <-tm.changed:
		case <-deadline:
			tm.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// awaitShares waits until the consumers own these numbers of partitions, in any order.
func (tm *team) awaitShares(consumers []*consumer, want ...int) {
	tm.t.Helper()
	tm.await(fmt.Sprint("the shares are ", want), func() bool {
		var shares []int
		for _, c := range consumers {
			shares = append(shares, len(c.owned))
		}
		slices.Sort(shares)
		return slices.Equal(shares, want)
	})
}

func (tm *team) hire(opts ...kgo.Opt) *consumer {
	c := new(consumer)
	release := func(_ context.Context, _ *kgo.Client, gone map[string][]int32) {
		tm.update(func() {
			c.revoked += len(gone["orders"])
			c.owned = slices.DeleteFunc(c.owned, func(p int32) bool { return slices.Contains(gone["orders"], p) })
		})
	}
	var err error
	c.Client, err = kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(tm.Addr()), kgo.ConsumerGroup(billing), kgo.ConsumeTopics("orders"),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.HeartbeatInterval(20 * time.Millisecond),
		kgo.FetchMaxWait(50 * time.Millisecond), kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
		kgo.OnPartitionsRevoked(release), kgo.OnPartitionsLost(release),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, added map[string][]int32) {
			tm.update(func() { c.owned = append(c.owned, added["orders"]...) })
		}),
	}, opts...)...)
	if err != nil {
		tm.t.Fatal(err)
	}
	var polling sync.WaitGroup
	polling.Go(func() { tm.poll(c) })
	tm.t.Cleanup(func() { c.CloseAllowingRebalance(); polling.Wait() })
	return c
}

func (tm *team) poll(c *consumer) {
	defer c.AllowRebalance()
	for ctx := tm.t.Context(); ctx.Err() == nil; c.AllowRebalance() {
		fetches := c.PollFetches(ctx)
		if fetches.IsClientClosed() {
			return
		}
		for _, r := range fetches.Records() {
			value := string(r.Value)
			if err := c.CommitRecords(ctx, r); err != nil {
				value += ": " + err.Error()
			}
			tm.update(func() { c.values = append(c.values, value) })
		}
	}
}

// produce writes the value to each of the three partitions.
func (tm *team) produce(value string) {
	batch := wiretest.Batch(value)
	for _, p := range wiretest.Do[*kmsg.ProduceResponse](tm.admin, 9, wiretest.Produce("orders", batch, batch, batch)).Topics[0].Partitions {
		wantGroupCode(tm.t, p.ErrorCode, nil)
	}
}

// awaitValues waits until the consumers together have read each value once from each partition.
func (tm *team) awaitValues(consumers []*consumer, values ...string) {
	tm.t.Helper()
	var got []string
	want := slices.Sorted(slices.Values(slices.Repeat(values, 3)))
	tm.await("all records are read", func() bool {
		got = nil
		for _, c := range consumers {
			got = append(got, c.values...)
		}
		return len(got) >= len(want)
	})
	slices.Sort(got)
	wantSame(tm.t, "values read", got, want)
}

// generation returns the generation that a consumer is in.
func (c *consumer) generation() int32 {
	_, generation := c.GroupMetadata()
	return generation
}

func TestIdleFourthConsumerResumesFromTheCommitOfOneThatDies(t *testing.T) {
	tm := newTeam(t)
	var all []*consumer
	for i := range 4 {
		// A static member does not say goodbye, so only its session tells that it has died.
		all = append(all, tm.hire(kgo.InstanceID(fmt.Sprint(i)), kgo.Balancers(kgo.RangeBalancer()), kgo.SessionTimeout(2*time.Second)))
	}
	tm.awaitGroup("Stable", 4)
	tm.awaitShares(all, 0, 1, 1, 1)
	tm.produce("before")
	tm.awaitValues(all, "before")

	// The range assignor deals in the order of the instances, so the last is left out.
	tm.await("the last one idles", func() bool { return len(all[3].owned)+len(all[3].values) == 0 })
	all[0].CloseAllowingRebalance()
	tm.awaitShares(all[1:], 1, 1, 1)
	tm.produce("after")
	tm.awaitValues(all, "before", "after")
}

func TestCooperativeRebalanceTakesOnlyThePartitionThatMoves(t *testing.T) {
	tm := newTeam(t)
	cooperative := kgo.Balancers(kgo.CooperativeStickyBalancer())
	first := tm.hire(cooperative)
	tm.produce("before")
	tm.awaitValues([]*consumer{first}, "before")

	both := []*consumer{first, tm.hire(cooperative)}
	tm.awaitShares(both, 1, 2)
	tm.produce("after")
	tm.awaitValues(both, "before", "after")
	tm.await("one partition has been revoked", func() bool { return first.revoked == 1 })
}

func TestStaticConsumerRestartsWithoutARebalance(t *testing.T) {
	tm := newTeam(t)
	eager := kgo.Balancers(kgo.RangeBalancer())
	steady, restarting := tm.hire(eager, kgo.InstanceID("steady")), tm.hire(eager, kgo.InstanceID("restarting"))
	tm.awaitShares([]*consumer{steady, restarting}, 1, 2)
	tm.produce("before")
	tm.awaitValues([]*consumer{steady, restarting}, "before")
	generation := steady.generation()

	restarting.CloseAllowingRebalance()
	restarted := tm.hire(eager, kgo.InstanceID("restarting"))
	tm.produce("after")
	tm.awaitValues([]*consumer{steady, restarting, restarted}, "before", "after")
	wantSame(t, "generations", []int32{steady.generation(), restarted.generation()}, []int32{generation, generation})
}

func TestStableGroupCarriesOnAcrossABrokerRestart(t *testing.T) {
	tm := newTeam(t)
	eager := kgo.Balancers(kgo.RangeBalancer())
	both := []*consumer{tm.hire(eager), tm.hire(eager)}
	tm.awaitShares(both, 1, 2)
	tm.produce("before")
	tm.awaitValues(both, "before")
	generation := both[0].generation()

	tm.restart()
	tm.produce("after")
	tm.awaitValues(both, "before", "after")
	wantSame(t, "generations", []int32{both[0].generation(), both[1].generation()}, []int32{generation, generation})
}
