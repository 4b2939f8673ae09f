package assign

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// randomGroup has members with stale, missing and doubly listed partitions.
func randomGroup(random *rand.Rand, subscriptions int) Group {
	g := Group{Topics: make([]int32, 1+random.IntN(6)), Subscriptions: make([][]int32, subscriptions)}
	for topic := range g.Topics {
		g.Topics[topic] = 1 + random.Int32N(12)
		for i := range g.Subscriptions {
			if random.IntN(3) > 0 {
				g.Subscriptions[i] = append(g.Subscriptions[i], int32(topic))
			}
		}
	}
	for range 1 + random.IntN(9) {
		m := Member{Subscription: random.IntN(subscriptions)}
		for range random.IntN(15) {
			m.Previous = append(m.Previous, Partition{random.Int32N(int32(len(g.Topics))), random.Int32N(14)})
		}
		g.Members = append(g.Members, m)
	}
	return g
}

func (g Group) wants(member int, topic int32) bool {
	return slices.Contains(g.Subscriptions[g.Members[member].Subscription], topic)
}

// after returns the group once it has those shares.
func (g Group) after(shares [][]Partition) Group {
	g.Members = slices.Clone(g.Members)
	for i := range shares {
		g.Members[i].Previous = shares[i]
	}
	return g
}

func eachGroup(t *testing.T, subscriptions int, check func(Group) string) {
	t.Helper()
	for seed := range uint64(2000) {
		g := randomGroup(rand.New(rand.NewPCG(seed, 0)), subscriptions)
		if fault := check(g); fault != "" {
			t.Fatalf("seed %d: %s, in %+v", seed, fault, g)
		}
	}
}

func TestEveryWantedPartitionGoesToOneSubscriber(t *testing.T) {
	for _, name := range []string{"uniform", "range"} {
		eachGroup(t, 4, func(g Group) string {
			var got, want []Partition
			for i, share := range Named(name)(g) {
				if !slices.IsSortedFunc(share, compare) || slices.ContainsFunc(share, func(p Partition) bool { return !g.wants(i, p.Topic) }) {
					return fmt.Sprintf("%s gives member %d %v", name, i, share)
				}
				got = append(got, share...)
			}
			for topic, subscribers := range g.subscribers() {
				for index := range g.Topics[topic] * min(subscribers, 1) {
					want = append(want, Partition{int32(topic), index})
				}
			}
			slices.SortFunc(got, compare)
			return cmp.Diff(want, got)
		})
	}
}

func TestUniformLeavesNoMoveThatWouldEvenOut(t *testing.T) {
	eachGroup(t, 4, func(g Group) string {
		shares := uniform(g)
		for from := range shares {
			for to := range shares {
				if len(shares[from]) >= len(shares[to])+2 && slices.ContainsFunc(shares[from], func(p Partition) bool { return g.wants(to, p.Topic) }) {
					return fmt.Sprintf("member %d could give to %d in %v", from, to, shares)
				}
			}
		}
		return ""
	})
}

func TestUniformMovesNothingInAnUnchangedGroup(t *testing.T) {
	eachGroup(t, 4, func(g Group) string {
		shares := uniform(g)
		return cmp.Diff(shares, uniform(g.after(shares)))
	})
}

// moved counts the partitions that members lose.
func moved(g Group, shares [][]Partition) (count int) {
	for i, m := range g.Members {
		for _, p := range m.Previous {
			if !slices.Contains(shares[i], p) {
				count++
			}
		}
	}
	return count
}

func TestUniformMovesOnlyTheShareOfOneWhoComesOrGoes(t *testing.T) {
	eachGroup(t, 1, func(g Group) string {
		g = g.after(uniform(g))
		total := len(slices.Concat(uniform(g)...))
		grown, shrunk := g, g
		grown.Members, shrunk.Members = append(slices.Clone(g.Members), Member{}), g.Members[1:]
		return cmp.Diff([]int{total / len(grown.Members), 0}, []int{moved(grown, uniform(grown)), moved(shrunk, uniform(shrunk))})
	})
}

func TestRangeCutsTopicsOfOneSizeAlike(t *testing.T) {
	g := Group{Topics: []int32{4, 4, 1}, Subscriptions: [][]int32{{1, 0}, {0, 1, 2}}, Members: []Member{{}, {}, {Subscription: 1}}}
	want := [][]Partition{{{0, 0}, {0, 1}, {1, 0}, {1, 1}}, {{0, 2}, {1, 2}}, {{0, 3}, {1, 3}, {2, 0}}}
	if diff := cmp.Diff(want, ranges(g)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Each run assigns 10,000 partitions in 100 topics to 1,000 members, of which one is new.
func BenchmarkAssign(b *testing.B) {
	for _, subscriptions := range []int{1, 1000} {
		random := rand.New(rand.NewPCG(1, 0))
		g := Group{Topics: slices.Repeat([]int32{100}, 100), Subscriptions: make([][]int32, subscriptions)}
		for i := range g.Subscriptions {
			for topic := range int32(100) {
				if i == 0 || random.IntN(2) == 0 {
					g.Subscriptions[i] = append(g.Subscriptions[i], topic)
				}
			}
		}
		for i := range 999 {
			g.Members = append(g.Members, Member{Subscription: i % subscriptions})
		}
		g = g.after(uniform(g))
		g.Members = append(g.Members, Member{})
		for _, name := range []string{"uniform", "range"} {
			b.Run(fmt.Sprintf("%s/%d-subscriptions", name, subscriptions), func(b *testing.B) {
				for b.Loop() {
					Named(name)(g)
				}
			})
		}
	}
}
