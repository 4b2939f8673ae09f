package assign

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// uniform leaves partitions where they are, gives the others to whoever has the fewest, and
// then evens out until no partition could go to a subscriber that has at least two fewer.
// If all members want the same topics, no balanced assignment moves fewer partitions.
func uniform(g Group) [][]Partition {
	b := newBalancer(g)
	b.fill(g, b.keep(g))
	for b.level() {
		continue // It ends, because each move lowers the sum of the squares of the loads.
	}
	assigned := make([][]Partition, len(b.takers))
	for i := range b.takers {
		assigned[i] = b.takers[i].partitions
		slices.SortFunc(assigned[i], compare)
	}
	return assigned
}

type balancer struct {
	takers []taker
	pools  []pool    // by subscription
	wanted [][]int32 // by topic: the subscriptions that have it, in order
}

// taker is a member with what it has so far.
type taker struct {
	partitions []Partition // those that it had before come first
	member     int
	pool       *pool
	place      int // in the pool
}

func (t *taker) load() int { return len(t.partitions) }

func (t *taker) lighterThan(other *taker) bool {
	return t.load() < other.load() || t.load() == other.load() && t.member < other.member
}

func (t *taker) set(partitions []Partition) {
	t.partitions = partitions
	heap.Fix(t.pool, t.place)
}

func newBalancer(g Group) *balancer {
	b := &balancer{make([]taker, len(g.Members)), make([]pool, len(g.Subscriptions)), make([][]int32, len(g.Topics))}
	for i, m := range g.Members {
		b.takers[i] = taker{member: i, pool: &b.pools[m.Subscription]}
		heap.Push(b.takers[i].pool, &b.takers[i])
	}
	for i, topics := range g.Subscriptions {
		for _, topic := range topics {
			if len(b.pools[i]) > 0 {
				b.wanted[topic] = append(b.wanted[topic], int32(i))
			}
		}
	}
	return b
}

// keep gives members what they may keep, and returns which partitions those are.
func (b *balancer) keep(g Group) (taken [][]bool) {
	taken = make([][]bool, len(g.Topics))
	for topic, count := range g.Topics {
		taken[topic] = make([]bool, count)
	}
	for i, m := range g.Members {
		kept := make([]Partition, 0, len(m.Previous))
		for _, p := range m.Previous {
			_, wants := slices.BinarySearch(b.wanted[p.Topic], int32(m.Subscription))
			if wants && p.Index < g.Topics[p.Topic] && !taken[p.Topic][p.Index] {
				taken[p.Topic][p.Index], kept = true, append(kept, p)
			}
		}
		b.takers[i].set(kept)
	}
	return taken
}

// fill hands out the rest, beginning with the topics that leave the least choice.
func (b *balancer) fill(g Group, taken [][]bool) {
	subscribers := g.subscribers()
	var topics []int32
	for topic, count := range subscribers {
		if count > 0 && slices.Contains(taken[topic], false) {
			topics = append(topics, int32(topic))
		}
	}
	slices.SortStableFunc(topics, func(a, b int32) int { return cmp.Compare(subscribers[a], subscribers[b]) })
	for _, topic := range topics {
		for index := range g.Topics[topic] {
			if !taken[topic][index] {
				to := b.lightest(topic)
				to.set(append(to.partitions, Partition{topic, index}))
			}
		}
	}
}

// level goes down from the highest load, and has each member at that load give one
// partition away. It reports whether any moved.
func (b *balancer) level() (moved bool) {
	byLoad, lowest, highest := map[int][]*taker{}, math.MaxInt, 0
	for i := range b.takers {
		t := &b.takers[i]
		byLoad[t.load()] = append(byLoad[t.load()], t)
		lowest, highest = min(lowest, t.load()), max(highest, t.load())
	}
	for load := highest; load-2 >= lowest; load-- {
		for _, from := range byLoad[load] {
			if from.load() == load && b.shed(from) {
				byLoad[load-1], moved = append(byLoad[load-1], from), true
			}
		}
	}
	return moved
}

// shed moves one partition to a member that has at least two fewer, if there is one.
func (b *balancer) shed(from *taker) bool {
	tried := int32(-1)
	for i, p := range slices.Backward(from.partitions) {
		if p.Topic == tried {
			continue
		}
		if to := b.lightest(p.Topic); to.load() <= from.load()-2 {
			from.set(slices.Delete(from.partitions, i, i+1))
			to.set(append(to.partitions, p))
			return true
		}
		tried = p.Topic
	}
	return false
}

// lightest returns the subscriber of a topic that has the fewest partitions.
func (b *balancer) lightest(topic int32) (best *taker) {
	for _, subscription := range b.wanted[topic] {
		if first := b.pools[subscription][0]; best == nil || first.lighterThan(best) {
			best = first
		}
	}
	return best
}

// pool is the members of one subscription, as a heap with the lightest on top.
type pool []*taker

func (p *pool) Len() int           { return len(*p) }
func (p *pool) Less(i, j int) bool { return (*p)[i].lighterThan((*p)[j]) }
func (p *pool) Pop() any           { panic("nobody leaves a pool") }

func (p *pool) Swap(i, j int) {
	takers := *p
	takers[i], takers[j] = takers[j], takers[i]
	takers[i].place, takers[j].place = i, j
}

func (p *pool) Push(item any) {
	t := item.(*taker)
	t.place, *p = len(*p), append(*p, t)
}
