package command

import (
	"cmp"
	"math"
	"slices"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// reviser changes the partitions of one topic.
type reviser struct {
	*decision
	topic     *metadata.Topic
	unclean   bool
	minInsync map[int32]int // by broker, since each may have started with another default
}

func (d *decision) reviser(topic *metadata.Topic) reviser {
	settings := d.view().Topic(topic.Config)
	r := reviser{d, topic, settings.UncleanLeaderElection, map[int32]int{}}
	for _, broker := range d.image.Brokers() {
		static := cmp.Or(broker.MinInsync, settings.MinInsyncReplicas)
		r.minInsync[broker.ID] = d.image.View(broker.ID, nil).MinInsyncReplicas(topic.Config, static)
	}
	return r
}

// leastMinInsync returns the size below which the ISR stops the high watermark, whichever replica leads.
func (r reviser) leastMinInsync(replicas []int32) int {
	least := math.MaxInt
	for _, id := range replicas {
		if minimum, registered := r.minInsync[id]; registered {
			least = min(least, minimum)
		}
	}
	return least
}

// revision is the next state of a partition.
type revision struct {
	metadata.Partition
	minInsync int
	unclean   bool // any running replica may lead
	touched   bool // the epoch rises even if nothing else changes
}

// revise edits a partition, finds it a leader if it needs one, and emits it if anything changed.
func (r reviser) revise(index int32, edit func(*revision)) {
	before := r.image.TopicByID(r.topic.ID).Partitions[index]
	p := &revision{Partition: *before, minInsync: r.leastMinInsync(before.Replicas), unclean: r.unclean}
	p.setISR(p.ISR) // If the minimum has fallen, the watermark moves again and leaves the eligible replicas behind.
	edit(p)
	// One that was unregistered will not return, so no election may wait for it.
	p.LastKnown = keep(p.LastKnown, func(id int32) bool { return r.image.Broker(id) != nil })
	p.finishReassignment(r.image.IsLive)
	if !slices.Contains(p.ISR, p.Leader) || !r.image.IsLive(p.Leader) {
		r.elect(index, p)
	}
	// A replica that is removed and added again must start over, even if it or the leader sees both changes as one.
	if p.Leader != before.Leader || len(without(before.Replicas, p.Replicas...)) > 0 {
		p.LeaderEpoch++
	}
	if p.touched || !samePartition(&p.Partition, before) {
		p.Epoch++
		r.emit(metadata.PartitionChange(r.topic.PartitionID(index), &p.Partition))
	}
}

func samePartition(a, b *metadata.Partition) bool {
	return a.LeaderEpoch == b.LeaderEpoch && slices.Equal(a.Replicas, b.Replicas) && slices.Equal(a.ISR, b.ISR) &&
		slices.Equal(a.Eligible, b.Eligible) && slices.Equal(a.LastKnown, b.LastKnown) && slices.Equal(a.LogEnds, b.LogEnds) &&
		slices.Equal(a.Adding, b.Adding) && slices.Equal(a.Removing, b.Removing)
}

// setISR replaces the ISR. Below min.insync.replicas the high watermark stands
// still, so those who leave then stay complete, and remain eligible to lead.
func (p *revision) setISR(isr []int32) {
	if len(isr) >= min(p.minInsync, len(p.Replicas)) {
		p.Eligible, p.LastKnown = nil, nil
	} else {
		p.Eligible, p.LastKnown = without(union(p.Eligible, p.ISR...), isr...), without(p.LastKnown, isr...)
	}
	p.ISR = isr
}

// distrust notes that a replica may have lost records that it once held.
func (p *revision) distrust(broker int32, sameDisk bool) {
	p.setISR(without(p.ISR, broker))
	if slices.Contains(p.Eligible, broker) {
		p.Eligible, p.LastKnown = without(p.Eligible, broker), union(p.LastKnown, broker)
	}
	if !sameDisk && slices.Contains(p.LastKnown, broker) {
		p.LastKnown = p.Replicas // It holds nothing, so any other replica may hold the most.
	}
	p.LogEnds = keep(p.LogEnds, func(end metadata.LogEnd) bool { return end.Broker != broker })
}

// elect chooses the most preferred of the running replicas that hold all that is committed.
// If there is none, it waits for the one that holds the most.
func (r reviser) elect(index int32, p *revision) {
	first := func(among []int32) int32 {
		if i := slices.IndexFunc(p.Replicas, func(id int32) bool { return r.image.IsLive(id) && slices.Contains(among, id) }); i >= 0 {
			return p.Replicas[i]
		}
		return metadata.NoLeader
	}
	if p.Leader = first(p.ISR); p.Leader != metadata.NoLeader {
		return
	}
	if p.Leader = first(p.Eligible); p.Leader != metadata.NoLeader {
		p.setISR(union(p.ISR, p.Leader))
		return
	}
	why := "no replica that held them all stopped cleanly"
	if p.Leader = first(p.longestLogs()); p.Leader == metadata.NoLeader && p.unclean {
		p.Leader, why = first(p.Replicas), "the election was unclean"
	}
	if p.Leader == metadata.NoLeader {
		return
	}
	if len(p.Replicas) > 1 {
		r.warn("%s-%d may have lost records under its new leader %d: %s", r.topic.Name, index, p.Leader, why)
	}
	// From here on the leader's log is the truth, and no other is known to match it.
	p.ISR, p.Eligible, p.LastKnown, p.LogEnds = []int32{p.Leader}, nil, nil, nil
}

// longestLogs returns the last-known replicas with the highest epoch and then the
// longest log, once nothing better can come and all of them have reported.
func (p *revision) longestLogs() (brokers []int32) {
	switch {
	case len(p.ISR) > 0 || len(p.Eligible) > 0 || slices.ContainsFunc(p.LastKnown, p.AwaitsLogEnd):
		return nil
	case len(p.LastKnown) <= 1:
		return p.LastKnown
	}
	compare := func(a, b metadata.LogEnd) int {
		return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Offset, b.Offset))
	}
	best := slices.MaxFunc(p.LogEnds, compare)
	for _, end := range p.LogEnds {
		if compare(end, best) == 0 {
			brokers = append(brokers, end.Broker)
		}
	}
	return brokers
}
