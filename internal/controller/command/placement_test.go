package command

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestLeadersTakeTurnsAndReplicasSpanRacks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		racks := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b"}), 1, 6).Draw(t, "racks")
		replicas := rapid.IntRange(1, len(racks)).Draw(t, "replicas")
		c := newCluster(t, racks...)
		for i, partitions := range rapid.SliceOfN(rapid.Int32Range(1, 5), 1, 4).Draw(t, "topics") {
			c.must(create(fmt.Sprint(i), partitions, int16(replicas)))
		}
		led := map[int32]int{}
		for topic := range c.Topics() {
			for _, p := range topic.Partitions {
				led[p.Leader]++
				var used []string
				for _, id := range p.Replicas {
					used = append(used, c.Broker(id).Rack)
				}
				expect(t, "brokers", distinct(p.Replicas), replicas)
				expect(t, "racks", distinct(used), min(replicas, distinct(racks)))
			}
		}
		for _, broker := range c.Brokers() {
			if extra := led[broker.ID] - c.PartitionCount()/len(racks); extra != 0 && extra != 1 {
				t.Fatalf("the brokers lead %v partitions", led)
			}
		}
	})
}

func distinct[T comparable](list []T) int {
	seen := map[T]bool{}
	for _, item := range list {
		seen[item] = true
	}
	return len(seen)
}

func TestEveryBrokerFollowsEveryLeaderEqually(t *testing.T) {
	c := newCluster(t, "", "", "", "")
	c.must(create("t", 4*3, 2))
	var pairs [][2]int32
	for _, p := range c.Topic("t").Partitions {
		pairs = append(pairs, [2]int32(p.Replicas))
	}
	expect(t, "pairs of leader and follower", distinct(pairs), 4*3)
}

func TestFencedBrokersAreALastResort(t *testing.T) {
	c := newCluster(t, "", "")
	c.restart(1, true)
	c.must(create("one", 1, 1))
	c.must(create("two", 1, 2))
	expect(t, "one replica", c.Topic("one").Partitions[0].Replicas, []int32{2})
	expect(t, "two replicas", c.Topic("two").Partitions[0].Replicas, []int32{2, 1})
}
