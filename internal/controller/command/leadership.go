package command

import (
	"slices"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// reviser changes the partitions of one topic.
type reviser struct {
	*decision
	topic    *metadata.Topic
	settings *config.Topic
}

func (d *decision) reviser(topic *metadata.Topic) reviser {
	return reviser{d, topic, d.view().Topic(topic.Config)}
}

// revision is the next state of a partition.
type revision struct {
	metadata.Partition
	minInsync int
}

// revise edits a partition, finds it a leader if it needs one, and emits it if anything changed.
func (r reviser) revise(index int32, edit func(*revision)) {
	before := r.image.TopicByID(r.topic.ID).Partitions[index]
	p := &revision{*before, r.settings.MinInsyncReplicas}
	edit(p)
	if !slices.Contains(p.ISR, p.Leader) {
		r.elect(index, p)
	}
	if p.Leader != before.Leader {
		p.LeaderEpoch++
	}
	if !samePartition(&p.Partition, before) {
		p.Epoch++
		r.emit(metadata.PartitionChange(r.topic.PartitionID(index), &p.Partition))
	}
}

func samePartition(a, b *metadata.Partition) bool {
	return a.LeaderEpoch == b.LeaderEpoch && slices.Equal(a.Replicas, b.Replicas) && slices.Equal(a.ISR, b.ISR) &&
		slices.Equal(a.Eligible, b.Eligible) && slices.Equal(a.LastKnown, b.LastKnown)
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
func (p *revision) distrust(broker int32) {
	if slices.Contains(p.Eligible, broker) {
		p.Eligible, p.LastKnown = without(p.Eligible, broker), union(p.LastKnown, broker)
	}
}

// elect chooses the most preferred of the running replicas that hold all that is committed.
func (r reviser) elect(index int32, p *revision) {
	live := keep(p.Replicas, r.image.IsLive)
	first := func(among []int32) int32 {
		if i := slices.IndexFunc(live, func(id int32) bool { return slices.Contains(among, id) }); i >= 0 {
			return live[i]
		}
		return metadata.NoLeader
	}
	if p.Leader = first(p.ISR); p.Leader != metadata.NoLeader {
		return
	}
	p.Leader = first(p.Eligible)
	if p.Leader == metadata.NoLeader && len(p.Eligible) == 0 && len(p.LastKnown) == 1 {
		p.Leader = first(p.LastKnown)
		if p.Leader != metadata.NoLeader && len(p.Replicas) > 1 {
			r.warn("%s-%d may have lost records: its last complete replica, %d, stopped uncleanly", r.topic.Name, index, p.Leader)
		}
	}
	if p.Leader != metadata.NoLeader {
		p.setISR([]int32{p.Leader})
	}
}
