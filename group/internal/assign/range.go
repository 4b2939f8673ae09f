package assign

import "slices"

// ranges cuts each topic into one run of partitions for each subscriber, in the order of the
// members. So topics of one size are cut alike, which is what a join of their records needs,
// and for that it gives up both stickiness and the balance across topics.
func ranges(g Group) [][]Partition {
	waiting, next := g.subscribers(), make([]int32, len(g.Topics))
	assigned := make([][]Partition, len(g.Members))
	for i, m := range g.Members {
		for _, topic := range g.Subscriptions[m.Subscription] {
			left := g.Topics[topic] - next[topic]
			if left == 0 {
				continue
			}
			for range (left + waiting[topic] - 1) / waiting[topic] {
				assigned[i] = append(assigned[i], Partition{topic, next[topic]})
				next[topic]++
			}
			waiting[topic]--
		}
		slices.SortFunc(assigned[i], compare)
	}
	return assigned
}
