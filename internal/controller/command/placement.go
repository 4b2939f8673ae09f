package command

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// place chooses the replicas of new partitions. Leaders take turns, going on from
// where the last topic left off, so that many small topics spread as one large one does.
func (d *decision) place(partitions, replicas int) ([][]int32, error) {
	brokers := d.image.Brokers()
	ring := alternateRacks(keep(brokers, func(b *metadata.Broker) bool { return !b.Fenced }))
	fenced := keep(brokers, func(b *metadata.Broker) bool { return b.Fenced })
	if replicas > len(brokers) || len(ring) == 0 {
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor,
			"the replication factor %d cannot be reached with %d registered brokers, of which %d are running",
			replicas, len(brokers), len(ring))
	}
	if err := d.checkRoom(partitions); err != nil {
		return nil, err
	}
	assignment := make([][]int32, partitions)
	for i := range assignment {
		assignment[i] = chooseReplicas(ring, d.image.PartitionCount()+i, replicas)
		for _, broker := range fenced[:replicas-len(assignment[i])] {
			assignment[i] = append(assignment[i], broker.ID)
		}
	}
	return assignment, nil
}

// alternateRacks orders brokers so that neighbours are in different racks where possible.
func alternateRacks(brokers []*metadata.Broker) []*metadata.Broker {
	racks := map[string][]*metadata.Broker{}
	for _, broker := range brokers {
		racks[broker.Rack] = append(racks[broker.Rack], broker)
	}
	var ring []*metadata.Broker
	for depth := 0; len(ring) < len(brokers); depth++ {
		for _, name := range slices.Sorted(maps.Keys(racks)) {
			if depth < len(racks[name]) {
				ring = append(ring, racks[name][depth])
			}
		}
	}
	return ring
}

// chooseReplicas picks up to count brokers for the partition whose turn it is.
func chooseReplicas(ring []*metadata.Broker, turn, count int) []int32 {
	leader := turn % len(ring)
	others := slices.Concat(ring[leader+1:], ring[:leader])
	if len(others) > 0 {
		// Each lap begins with another follower, so that all brokers share a failed leader's load.
		lap := turn / len(ring) % len(others)
		others = slices.Concat(others[lap:], others[:lap])
	}
	chosen := []int32{ring[leader].ID}
	inRack := map[string]int{ring[leader].Rack: 1}
	for len(chosen) < count && len(others) > 0 {
		next := slices.MinFunc(others, func(a, b *metadata.Broker) int { return inRack[a.Rack] - inRack[b.Rack] })
		others = without(others, next)
		chosen = append(chosen, next.ID)
		inRack[next.Rack]++
	}
	return chosen
}
