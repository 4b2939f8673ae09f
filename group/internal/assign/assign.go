// Package assign divides partitions among the members of a group. Topics and members
// are positions in lists here, so that a large group costs no hashing.
package assign

import "cmp"

// Partition is one partition of the topic at a position in [Group.Topics].
type Partition struct{ Topic, Index int32 }

// Group is what there is to divide, and among whom.
type Group struct {
	Topics        []int32   // how many partitions each has
	Subscriptions [][]int32 // each lists topics, and none twice
	Members       []Member
}

// Member is one who takes partitions.
type Member struct {
	Subscription int // members that want the same topics should share one

	// Previous is what the last assignment gave it. It may include partitions
	// that it no longer wants, that do not exist, or that another member lists too.
	Previous []Partition
}

// An Assignor returns each member's partitions, in the order of topic and index. Every
// partition of a subscribed topic goes to exactly one of its subscribers.
type Assignor func(Group) [][]Partition

// Named returns the assignor that clients know by that name, or nil.
func Named(name string) Assignor {
	switch name {
	case "uniform":
		return uniform
	case "range":
		return ranges
	}
	return nil
}

// subscribers returns how many members want each topic.
func (g Group) subscribers() []int32 {
	sharing := make([]int32, len(g.Subscriptions))
	for _, m := range g.Members {
		sharing[m.Subscription]++
	}
	counts := make([]int32, len(g.Topics))
	for i, topics := range g.Subscriptions {
		for _, topic := range topics {
			counts[topic] += sharing[i]
		}
	}
	return counts
}

func compare(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}
